#include "etude/learn/learner.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "etude/base/statistics.hpp"
#include "etude/learn/prediction_errors.hpp"
#include "etude/learn/runs.hpp"

namespace etude::learn {
namespace {

constexpr int most_samples = 50'000;  ///< in one refit
constexpr int sample_steps = 60'000;  ///< samples times steps, that one new episode may cost
constexpr int most_episodes = 100;    ///< in one refit
constexpr int settled_episodes = 4;   ///< before this many, nothing is a surprise
constexpr int change_episodes = 3;    ///< this many surprises in a row may be a change
constexpr double surprising = 4.0;    ///< times the usual misfit
constexpr double unlike = 30.0;       ///< the same, for an episode to be set aside

int samples_in(std::span<const Trajectory> runs) {
  int samples = 0;
  for (const Trajectory& run : runs) samples += run.steps();
  return samples;
}

/// The samples in one refit, whose time grows with its segments too.
int room_for(int segment) {
  constexpr int most_segments = 6'000;
  return std::min(most_samples, most_segments * segment);
}

/// How many Gauss-Newton steps a refit to this many samples may take.
int affordable_steps(int samples, int arrived) {
  constexpr int most_paying = 8;  // episodes of a batch that add to the budget
  constexpr int step_overhead =
      5'000;  // the factorisations of a step cost as much as these samples
  constexpr int most_steps = 30;
  return std::clamp(sample_steps * std::min(arrived, most_paying) / (samples + step_overhead), 1,
                    most_steps);
}

/// The upper quartile of the latest surprises before the suspects, and at least what noise gives.
double usual_misfit(const Memory& memory) {
  std::vector<double> earlier = memory.surprises;
  if (memory.suspects < 2 * change_episodes) {
    earlier.resize(std::max<std::ptrdiff_t>(std::ssize(earlier) - memory.suspects, 0));
  }
  std::ranges::sort(earlier);
  return earlier.empty() ? 1.0 : std::max(earlier[3 * (earlier.size() - 1) / 4], 1.0);
}

/// Evenly spaced runs of a long list, with at most so many samples.
std::vector<std::size_t> thinned(std::span<const Trajectory> runs, int samples) {
  const std::size_t count =
      std::clamp<std::size_t>(runs.size() * samples / std::max(samples_in(runs), 1),
                              std::min<std::size_t>(runs.size(), 1), runs.size());
  std::vector<std::size_t> kept(count);
  for (std::size_t i = 0; i < count; ++i) kept[i] = (i + 1) * runs.size() / count - 1;
  return kept;
}

}  // namespace

Learner::Learner(Problem problem, Reader reader, Memory memory)
    : fitter_(std::move(problem)), reader_(std::move(reader)), memory_(std::move(memory)) {}

const std::vector<Trajectory>& Learner::runs(int episode) {
  auto found = runs_.find(episode);
  if (found == runs_.end()) {
    found = runs_.emplace(episode, fitter_.runs_in(reader_(episode))).first;
  }
  return found->second;
}

// Many episodes at once are taken in as they would have come, in batches that double.
void Learner::catch_up(int episodes) {
  const Memory before = memory_;
  try {
    while (memory_.seen < episodes) {
      const int known = memory_.seen - memory_.first;
      const int end = std::min(episodes, memory_.seen + std::max(known, settled_episodes));
      const int arrived = end - memory_.seen;
      screen(end);
      if (memory_.suspects >= change_episodes && try_change()) continue;
      refit(arrived);
    }
    if (memory_.fitted != before.fitted) judge(before);
  } catch (...) {
    memory_ = before;
    throw;
  }
}

// Predicts the new episodes before they are fitted.
void Learner::screen(int end) {
  constexpr int most_screened = 32;
  constexpr std::size_t remembered = 12;
  const int begin = std::max(memory_.seen, end - most_screened);
  const bool settled = memory_.seen - memory_.suspects - memory_.first >= settled_episodes;
  memory_.seen = end;
  if (!begun(memory_.knowledge.fit())) return;
  const Fit& fit = memory_.knowledge.fit();
  const double usual = usual_misfit(memory_);
  for (int episode = begin; episode < end; ++episode) {
    const auto pieces = runs_to_fit(runs(episode), memory_.knowledge.scales.segment);
    const PredictionErrors predictions(fitter_.predictor(memory_.knowledge), fit.values, fit.noise,
                                       pieces);
    const double misfit = base::lower_median(predictions.misfits());
    fitter_.compare(pieces, memory_.knowledge);
    memory_.suspects = settled && misfit > surprising * usual ? memory_.suspects + 1 : 0;
    if (settled && misfit > unlike * usual) memory_.set_aside.insert(episode);
    if (memory_.surprises.size() == remembered) memory_.surprises.erase(memory_.surprises.begin());
    memory_.surprises.push_back(misfit);
  }
}

// The machine has changed if the suspects agree with each other far better than with the past.
bool Learner::try_change() {
  constexpr int most_suspects = 8;
  const int count = std::min(memory_.suspects, most_suspects);
  const auto before = [&](int end) {
    std::vector<Trajectory> all;
    const int begin = std::max(memory_.first, end - count);
    for (int episode = begin; episode < end; ++episode) {
      all.insert(all.end(), runs(episode).begin(), runs(episode).end());
    }
    return runs_to_fit(all, memory_.knowledge.scales.segment);
  };
  const auto fitted_to = [this](const std::vector<Trajectory>& data) {
    Knowledge knowledge = fitter_.loosened(memory_.knowledge);
    fitter_.refit(data, 1, knowledge);
    return knowledge;
  };
  const std::vector<Trajectory> recent = before(memory_.seen);
  Fit old = memory_.knowledge.fit();
  const double unchanged =
      tune_noise(fitter_.predictor(memory_.knowledge), memory_.knowledge.scales, recent, 4, old);
  Knowledge changed = fitted_to(recent);
  if (!(changed.fit().held_out < unchanged - 0.5)) return false;

  // A model that is still rough is surprised by new motions too, but then one fit serves both.
  std::vector<Trajectory> both = before(memory_.seen - memory_.suspects);
  const double apart = 0.5 * (changed.fit().held_out + fitted_to(both).fit().held_out);
  both.insert(both.end(), recent.begin(), recent.end());
  const double together = fitted_to(both).fit().held_out;
  if (together < apart + 0.25) return false;
  memory_ = {.knowledge = std::move(changed),
             .seen = memory_.seen,
             .first = memory_.seen - memory_.suspects,
             .fitted = memory_.seen,
             .samples = samples_in(recent)};
  return true;
}

// Half are the latest episodes, and half are spread over the earlier ones.
std::vector<int> Learner::working_set(int end) {
  const int length = std::max(samples_in(runs(end - 1)), 1);
  const int room = std::clamp(most_samples / length, 2 * settled_episodes, most_episodes);
  const int latest = std::max(memory_.first, end - room / 2);
  const int earlier = std::min(latest - memory_.first, room - room / 2);
  std::vector<int> episodes;
  for (int i = 0; i < earlier; ++i) {
    episodes.push_back(memory_.first + (2 * i + 1) * (latest - memory_.first) / (2 * earlier));
  }
  for (int episode = latest; episode < end; ++episode) episodes.push_back(episode);
  return episodes;
}

void Learner::refit(int arrived) {
  const int end = memory_.seen - (memory_.suspects < change_episodes ? memory_.suspects : 0);
  if (end <= memory_.fitted) return;
  // Where a single step is all that an episode affords, refits come twice as often.
  const int parts = affordable_steps(memory_.samples, arrived) > 1 ? 10 : 20;
  const bool grown =
      parts * (end - memory_.fitted) >= std::min(end - memory_.first, 2 * most_episodes);
  if (!grown && 10 * samples_in(runs(end - 1)) < memory_.samples) return;

  const std::vector<int> episodes = working_set(end);
  std::vector<Trajectory> all;
  for (const int episode : episodes) {
    all.insert(all.end(), runs(episode).begin(), runs(episode).end());
  }
  const int segment = segment_of(fitter_.problem(), std::exchange(all, {}));
  std::vector<int> owners;
  for (const int episode : episodes) {
    std::ranges::move(runs_to_fit(runs(episode), segment), std::back_inserter(all));
    owners.resize(all.size(), episode);
  }
  std::erase_if(runs_, [&](auto& e) { return !std::ranges::binary_search(episodes, e.first); });
  const std::vector<std::size_t> kept = thinned(all, room_for(segment));
  std::vector<Trajectory> data;
  for (const std::size_t run : kept) data.push_back(std::move(all[run]));

  memory_.samples = samples_in(data);
  memory_.fitted = end;
  fitter_.refit(data, affordable_steps(memory_.samples, arrived), memory_.knowledge);

  const std::vector<double>& misfits = memory_.knowledge.fit().misfits;
  if (misfits.size() != kept.size()) return;
  const double limit = unlike * std::max(base::lower_median(misfits), 1.0);
  for (const int episode : episodes) memory_.set_aside.erase(episode);
  std::map<int, std::vector<double>> by_episode;
  for (std::size_t i = 0; i < kept.size(); ++i) by_episode[owners[kept[i]]].push_back(misfits[i]);
  for (const auto& [episode, own] : by_episode) {
    if (base::upper_median(own) > limit) memory_.set_aside.insert(episode);
  }
}

// Free runs take several times as long as a refit. They judge where most of the data is new, and
// again for as long as they disagree with the short predictions.
void Learner::judge(const Memory& before) {
  constexpr int least_stretches = 8;  // that are taken from more data than a refit has room for
  std::vector<Trajectory> logs;
  int added = 0;
  for (const int episode : working_set(memory_.fitted)) {
    if (memory_.set_aside.contains(episode)) continue;
    logs.insert(logs.end(), runs(episode).begin(), runs(episode).end());
    if (episode >= before.seen) added += samples_in(runs(episode));
  }
  if (2 * added <= samples_in(logs) && !before.knowledge.overruled) return;
  const int room = room_for(memory_.knowledge.scales.segment);
  const int longest = samples_in(logs) > room ? room / least_stretches : room;
  const std::vector<Trajectory> all = pieces_of(std::exchange(logs, {}), longest);
  for (const std::size_t log : thinned(all, room)) logs.push_back(all[log]);
  fitter_.judge(logs, memory_.knowledge);
}

Structure Learner::structure() const {
  return fitter_.structure(memory_.knowledge, memory_.knowledge.full_in_use);
}

Problem Learner::problem() const {
  return fitted_problem(structure(), memory_.knowledge.fit(), memory_.knowledge.scales);
}

Problem Learner::plain_problem() const {
  return fitted_problem(fitter_.structure(memory_.knowledge, false), memory_.knowledge.plain,
                        memory_.knowledge.scales);
}

std::vector<int> Learner::trusted(int count) const {
  std::vector<int> episodes;
  for (int e = memory_.seen - 1; e >= memory_.first && std::ssize(episodes) < count; --e) {
    if (!memory_.set_aside.contains(e)) episodes.push_back(e);
  }
  std::ranges::reverse(episodes);
  return episodes;
}

}  // namespace etude::learn
