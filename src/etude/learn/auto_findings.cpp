#include "etude/learn/auto_findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "etude/learn/runs.hpp"
#include "etude/learn/score.hpp"
#include "etude/problem/names.hpp"

namespace etude::learn {
namespace {

using Notes = std::vector<std::pair<std::string, std::string>>;

/// Such as "lag (steer, accel); drag (v)".
std::string parts_in_use(const Structure& structure, const Fit& fit) {
  std::vector<std::pair<std::string, std::vector<std::string>>> parts;
  for (int c = structure.own; c < fit.values.size(); ++c) {
    const CoefficientGroup& group = structure.groups[structure.coefficients[c].group];
    if (fit.support[structure.coefficients[c].group] < 1.0 || fit.values[c] == 0.0) continue;
    auto part = std::ranges::find(parts, group.part, [](const auto& p) { return p.first; });
    if (part == parts.end()) part = parts.insert(part, {group.part, {}});
    if (std::ranges::count(part->second, group.subject) == 0) part->second.push_back(group.subject);
  }
  std::vector<std::string> texts;
  for (const auto& [part, subjects] : parts) {
    texts.push_back(fmt::format("{} ({})", part, fmt::join(subjects, ", ")));
  }
  return texts.empty() ? "small corrections" : fmt::format("{}", fmt::join(texts, "; "));
}

void describe_model(const Problem& problem, const Knowledge& knowledge, Notes& notes) {
  const Structure structure = knowledge.structure(problem, knowledge.level == ModelLevel::parts);
  const Vector values = knowledge.values(structure);
  std::vector<std::string> adjusted;
  for (int c = 0; c < structure.own; ++c) {
    const Coefficient& coefficient = structure.coefficients[c];
    if (structure.groups[coefficient.group].part != "adjustment" || values[c] == coefficient.centre)
      continue;
    adjusted.push_back(fmt::format("{} {:.4g} (given as {:.4g})", coefficient.name, values[c],
                                   coefficient.centre));
  }
  if (knowledge.level == ModelLevel::parts) {
    notes.emplace_back("model",
                       "fitted parameters, with " + parts_in_use(structure, knowledge.full));
  } else if (values == structure.each(&Coefficient::centre)) {
    notes.emplace_back("model", "as given: no fit predicts held-out data clearly better");
  } else {
    notes.emplace_back("model", "fitted parameters alone");
  }
  if (!adjusted.empty())
    notes.emplace_back("adjusted", fmt::format("{}", fmt::join(adjusted, ", ")));
}

void describe_errors(const Learner& learner, const Experience& experience,
                     std::span<const int> numbers, Notes& notes) {
  constexpr int most_episodes = 4;
  constexpr int most_steps = 4'000;
  const Problem& problem = experience.problem();
  std::vector<Trajectory> runs;
  for (const int episode : learner.trusted(most_episodes)) {
    for (Trajectory& run : runs_of(problem, experience.log(numbers[episode]))) {
      runs.push_back(std::move(run));
    }
  }
  const int segment = learner.memory().knowledge.scales.segment;
  const std::vector<Trajectory> latest = runs_to_fit(runs, segment, most_steps);
  if (latest.empty()) return;
  const int steps = std::clamp(segments_in_move * segment / 4, 1, latest.back().steps());
  const int stride = std::max(1, steps / 4);
  const Score before = score(problem, problem, latest, steps * problem.dt(), stride);
  const Score after = score(learner.problem(), problem, latest, steps * problem.dt(), stride);
  const std::vector<std::string> names = scored_names(problem);
  std::vector<std::string> errors;
  for (int i = 0; i < before.rms.size(); ++i) {
    if (std::isnan(before.rms[i])) continue;
    errors.push_back(fmt::format("{} {:.2g} -> {:.2g}", names[i], before.rms[i], after.rms[i]));
  }
  notes.emplace_back(
      "prediction error",
      fmt::format("{} (rms {:.3g} s ahead on the latest episodes, as given -> learned)",
                  fmt::join(errors, ", "), after.ahead));
}

void describe_episodes(const Memory& memory, std::span<const int> numbers, Notes& notes) {
  if (memory.first > 0) {
    notes.emplace_back("change", fmt::format("the machine changed at episode {}, so the model is "
                                             "fitted to the episodes from there on",
                                             numbers[memory.first]));
  }
  std::vector<int> aside;
  for (const int episode : memory.set_aside) {
    if (episode < std::ssize(numbers)) aside.push_back(numbers[episode]);
  }
  if (aside.empty()) return;
  notes.emplace_back("set aside", fmt::format("episode{} {}: too unlike the rest to be trusted",
                                              aside.size() > 1 ? "s" : "", fmt::join(aside, ", ")));
}

}  // namespace

std::vector<Findings::Estimate> estimates_of(const Problem& problem, const Structure& plain,
                                             const Knowledge& knowledge) {
  std::vector<Findings::Estimate> estimates;
  for (const Parameter& parameter : problem.parameters) {
    if (parameter.range) estimates.push_back({parameter.name, parameter.value});
  }
  for (const Parameter& delay : problem.delays) {
    if (delay.range) estimates.push_back({problem::delay_name(delay.name), delay.value});
  }
  const Vector values = knowledge.values(plain);
  const Fit& fit = knowledge.fit();
  for (int c = 0; c < fit.low.size(); ++c) {
    const Coefficient& coefficient = plain.coefficients[c];
    const CoefficientGroup& group = plain.groups[coefficient.group];
    // A link's ten inertial numbers are seldom told apart, and mean little one by one.
    if (group.part == "robot" && group.subject != "inertia" && values[c] != coefficient.centre)
      estimates.push_back({coefficient.name});
    const auto estimate = std::ranges::find(estimates, coefficient.name, &Findings::Estimate::name);
    if (estimate == estimates.end()) continue;
    const double value = estimate->value = values[c] + fit.borrowed[c];
    estimate->interval = {std::min({fit.low[c], values[c], value}),
                          std::max({fit.high[c], values[c], value})};
  }
  return estimates;
}

std::vector<std::string> undetermined_in(const Structure& plain, const Fit& fit) {
  std::vector<std::string> names;
  for (int c = 0; c < fit.low.size(); ++c) {
    const Coefficient& coefficient = plain.coefficients[c];
    const CoefficientGroup& group = plain.groups[coefficient.group];
    if (group.optional() || group.subject.empty()) continue;
    if (fit.high[c] - fit.low[c] > coefficient.spread) names.push_back(coefficient.name);
  }
  return names;
}

Findings findings_of(const Learner& learner, const Experience& experience,
                     std::span<const int> numbers) {
  const Knowledge& knowledge = learner.memory().knowledge;
  const Problem& problem = experience.problem();
  const Structure plain = plain_structure(problem);
  Findings findings{estimates_of(problem, plain, knowledge)};
  if (!knowledge.plain.begun()) {
    findings.notes.emplace_back("model", "as given: there is no episode to learn from yet");
    return findings;
  }
  describe_model(problem, knowledge, findings.notes);
  if (const auto names = undetermined_in(plain, knowledge.fit()); !names.empty()) {
    findings.notes.emplace_back(
        "undetermined",
        fmt::format("{}: the data cannot tell; vary the controls more, and apart from any feedback",
                    fmt::join(names, ", ")));
  }
  describe_errors(learner, experience, numbers, findings.notes);
  describe_episodes(learner.memory(), numbers, findings.notes);
  return findings;
}

}  // namespace etude::learn
