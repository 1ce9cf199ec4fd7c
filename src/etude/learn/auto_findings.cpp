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

std::vector<Findings::Estimate> estimates_of(const Problem& problem, const Structure& structure,
                                             const Fit& fit) {
  std::vector<Findings::Estimate> estimates;
  for (const Parameter& parameter : problem.parameters) {
    if (parameter.range) estimates.push_back({parameter.name, parameter.value});
  }
  for (const Parameter& delay : problem.delays) {
    if (delay.range) estimates.push_back({problem::delay_name(delay.name), delay.value});
  }
  for (int c = 0; c < fit.low.size(); ++c) {
    const double value = fit.predicting()[c];
    const std::string& name = structure.coefficients[c].name;
    *std::ranges::find(estimates, name, &Findings::Estimate::name) = {
        name, value, Range{std::min(fit.low[c], value), std::max(fit.high[c], value)}};
  }
  return estimates;
}

/// The fit in use, with intervals that also hold those of single steps, where it has parameters
/// alone.
Fit with_wider_intervals(const Learner& learner, const Experience& experience,
                         std::span<const int> numbers) {
  constexpr int most_samples = 4'000;  // more would narrow the intervals, and slow every report
  const Knowledge& knowledge = learner.memory().knowledge;
  Fit fit = knowledge.fit();
  if (fit.low.size() == 0 || knowledge.full_in_use) return fit;
  Fitter fitter(experience.problem());
  std::vector<Trajectory> logs;
  std::vector<int> episodes = learner.trusted(learner.memory().seen);
  for (int room = most_samples; room > 0 && !episodes.empty(); episodes.pop_back()) {
    for (const Trajectory& log : fitter.runs_in(experience.log(numbers[episodes.back()]))) {
      logs.push_back(first_steps(log, room));
      room -= log.steps();
    }
  }
  if (logs.empty()) return fit;
  const Fit other = fitter.one_step_fit(runs_to_fit(logs, knowledge.scales.segment), knowledge);
  fit.low = fit.low.cwiseMin(other.low);
  fit.high = fit.high.cwiseMax(other.high);
  return fit;
}

/// The parameters of which the data rule out less than half of the range.
void describe_undetermined(const Structure& structure, const Fit& fit, Notes& notes) {
  std::vector<std::string> names;
  for (int c = 0; c < fit.low.size(); ++c) {
    const Coefficient& coefficient = structure.coefficients[c];
    if (fit.high[c] - fit.low[c] > coefficient.spread) names.push_back(coefficient.name);
  }
  if (names.empty()) return;
  notes.emplace_back(
      "undetermined",
      fmt::format("{}: the data cannot tell; vary the controls more, and apart from any feedback",
                  fmt::join(names, ", ")));
}

/// Such as "lag (steer, accel); drag (v)".
std::string parts_in_use(const Structure& structure, const Fit& fit) {
  std::vector<std::pair<std::string, std::vector<std::string>>> parts;
  for (int g = 0; g < fit.use.size(); ++g) {
    const CoefficientGroup& group = structure.groups[g];
    if (group.part.empty() || group.level < ModelLevel::mechanisms) continue;
    if (!fit.anchored && (group.level > fit.level || fit.use[g] < 0.5)) continue;
    auto part = std::ranges::find(parts, group.part, [](const auto& p) { return p.first; });
    if (part == parts.end()) part = parts.insert(part, {group.part, {}});
    if (std::ranges::count(part->second, group.subject) == 0) part->second.push_back(group.subject);
  }
  std::vector<std::string> texts;
  for (const auto& [part, subjects] : parts) {
    texts.push_back(fmt::format("{} ({})", part, fmt::join(subjects, ", ")));
  }
  return fmt::format("{}", fmt::join(texts, "; "));
}

void describe_model(const Structure& structure, const Knowledge& knowledge, Notes& notes) {
  const Fit& fit = knowledge.fit();
  std::vector<std::string> adjusted;
  for (int c = structure.count(ModelLevel::declared); c < structure.count(ModelLevel::adjusted);
       ++c) {
    const Coefficient& coefficient = structure.coefficients[c];
    const double value = fit.predicting()[c];
    if (structure.groups[coefficient.group].subject.empty() ||
        std::abs(value - coefficient.centre) < 2e-3 * coefficient.spread) {
      continue;
    }
    adjusted.push_back(
        fmt::format("{} {:.4g} (given as {:.4g})", coefficient.name, value, coefficient.centre));
  }
  if (knowledge.full_in_use) {
    notes.emplace_back("model", "fitted parameters, with " + parts_in_use(structure, fit));
  } else if (fit.predicting() == fit.centres && !fit.anchored) {
    notes.emplace_back("model", "as given: no fit predicts held-out data clearly better");
  } else {
    notes.emplace_back("model", "fitted parameters alone");
  }
  if (!adjusted.empty())
    notes.emplace_back("adjusted", fmt::format("{}", fmt::join(adjusted, ", ")));
}

void describe_errors(const Learner& learner, const Experience& experience,
                     std::span<const int> numbers, Notes& notes) {
  constexpr std::size_t most_runs = 8;
  const Problem& problem = experience.problem();
  std::vector<Trajectory> runs;
  for (const int episode : learner.trusted(most_runs / 2)) {
    for (Trajectory& run : runs_of(problem, experience.log(numbers[episode]))) {
      runs.push_back(std::move(run));
    }
  }
  const int segment = learner.memory().knowledge.scales.segment;
  runs = runs_to_fit(runs, segment);
  if (runs.empty()) return;
  const auto latest = std::span(runs).last(std::min(runs.size(), most_runs));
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

Findings findings_of(const Learner& learner, const Experience& experience,
                     std::span<const int> numbers) {
  const Knowledge& knowledge = learner.memory().knowledge;
  const Structure structure = learner.structure();
  const Fit fit = with_wider_intervals(learner, experience, numbers);
  Findings findings{estimates_of(experience.problem(), structure, fit)};
  if (!begun(knowledge.fit())) {
    findings.notes.emplace_back("model", "as given: there is no episode to learn from yet");
    return findings;
  }
  describe_model(structure, knowledge, findings.notes);
  describe_undetermined(structure, fit, findings.notes);
  describe_errors(learner, experience, numbers, findings.notes);
  describe_episodes(learner.memory(), numbers, findings.notes);
  return findings;
}

}  // namespace etude::learn
