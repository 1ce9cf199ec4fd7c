#include "etude/learn/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "etude/base/statistics.hpp"

namespace etude::learn {
namespace {

// In one refit, whose time grows with each.
constexpr int most_samples = 50'000;
constexpr int most_segments = 6'000;
constexpr int most_episodes = 100;

constexpr int sample_steps = 60'000;  ///< samples times steps, that one new episode may cost
constexpr int settled_episodes = 4;   ///< before this many, nothing is a change
constexpr int change_episodes = 3;    ///< this many poor ones in a row may be one
constexpr double poor = 4.0;          ///< times the usual misfit
constexpr double unlike = 30.0;       ///< times that of the parameters alone, to be set aside

/// How many Gauss-Newton steps a refit to this many samples may take.
int affordable_steps(int samples, int arrived) {
  constexpr int most_paying = 8;        // episodes of a batch that add to the budget
  constexpr int step_overhead = 5'000;  // samples that cost as much as a step's factorisations
  constexpr int most_steps = 30;
  return std::clamp(sample_steps * std::min(arrived, most_paying) / (samples + step_overhead), 1,
                    most_steps);
}

std::vector<int> episodes_from(int begin, int end) {
  std::vector<int> episodes(end - begin);
  std::iota(episodes.begin(), episodes.end(), begin);
  return episodes;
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

std::vector<Trajectory> Learner::runs_to_fit(std::span<const int> episodes) {
  std::vector<Trajectory> logs;
  for (const int episode : episodes) {
    logs.insert(logs.end(), runs(episode).begin(), runs(episode).end());
  }
  const int segment = segment_of(fitter_.problem(), logs);
  return learn::runs_to_fit(logs, segment, std::min(most_samples, most_segments * segment));
}

// Many episodes at once are searched for a change in batches that double, by their parameters
// alone. Then the fit begins afresh, so that their order does not decide it.
void Learner::catch_up(int episodes) {
  const Memory before = memory_;
  try {
    for (bool batched = false; memory_.seen < episodes; batched = true) {
      const int begin = memory_.seen;
      memory_.seen = std::min(episodes, begin + std::max(begin - memory_.first, settled_episodes));
      const int arrived = memory_.seen - begin;
      const bool last = memory_.seen == episodes;
      if (last && batched) memory_.knowledge = {};
      if (!is_due(arrived)) {
        review(episodes_from(begin, memory_.seen), false);
        if (memory_.suspects < change_episodes) continue;
      }
      refit(episodes - before.seen, last);
      if (memory_.suspects >= change_episodes) try_change();
    }
  } catch (...) {
    memory_ = before;
    throw;
  }
}

// A refit is due when the data has grown by a twentieth.
bool Learner::is_due(int arrived) {
  constexpr int parts = 20;
  const int known = std::min(memory_.seen - memory_.first, 2 * most_episodes);
  return !memory_.knowledge.plain.begun() || parts * (memory_.seen - memory_.fitted) >= known ||
         parts * arrived * steps_in(runs(memory_.seen - 1)) > 2 * memory_.samples;
}

// Half are the latest episodes, and half are spread over the earlier ones.
std::vector<int> Learner::working_set() {
  const int end = memory_.seen;
  const int length = std::max(steps_in(runs(end - 1)), 1);
  const int room = std::clamp(most_samples / length, 2 * settled_episodes, most_episodes);
  const int latest = std::max(memory_.first, end - room / 2);
  const int earlier = std::min(latest - memory_.first, room - room / 2);
  std::vector<int> episodes = episodes_from(latest - earlier, end);
  for (int i = 0; i < earlier; ++i) {
    episodes[i] = memory_.first + (2 * i + 1) * (latest - memory_.first) / (2 * earlier);
  }
  return episodes;
}

void Learner::refit(int arrived, bool with_parts) {
  const std::vector<int> episodes = working_set();
  std::erase_if(runs_, [&](auto& e) { return !std::ranges::binary_search(episodes, e.first); });
  const std::vector<Trajectory> data = runs_to_fit(episodes);
  memory_.samples = steps_in(data);
  memory_.fitted = memory_.seen;
  fitter_.refit(data, affordable_steps(memory_.samples, arrived), with_parts, memory_.knowledge);
  if (memory_.knowledge.plain.begun()) review(episodes, true);
}

// Episodes that were not fitted may be as much worse as held-out ones are. A new motion can fit far
// worse than the rest, but only a bad log is also far worse than no learned part would leave it.
void Learner::review(std::span<const int> episodes, bool fitted) {
  const Knowledge& knowledge = memory_.knowledge;
  const Fit& fit = knowledge.fit();
  const Predictor& predictor = fitter_.predictor(knowledge, knowledge.level == ModelLevel::parts);
  const auto misfit_of = [&](int episode, const Noise& noise) {
    const std::vector<Trajectory> pieces = fitter_.with_starts(
        learn::runs_to_fit(runs(episode), knowledge.scales.segment, most_samples / 10), knowledge);
    return base::lower_median(PredictionErrors(predictor, fit.values, noise, pieces).misfits());
  };
  const Noise rough{knowledge.plain.noise.process, knowledge.plain.noise.measurement,
                    fit.noise.start};
  std::vector<double> misfits;
  for (const int episode : episodes) misfits.push_back(misfit_of(episode, fit.noise));
  const double usual = std::max(fitted ? base::lower_median(misfits) : fit.tempering, 1.0);
  if (fitted) {
    memory_.suspects = 0;
    memory_.lowest.setConstant(std::ssize(fitter_.problem().controls), infinity);
    memory_.highest = -memory_.lowest;
  }
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    const bool explained = misfits[i] <= poor * usual;
    memory_.suspects = explained ? 0 : memory_.suspects + 1;
    memory_.set_aside.erase(episodes[i]);
    if (misfits[i] > unlike * usual && misfit_of(episodes[i], rough) > unlike)
      memory_.set_aside.insert(episodes[i]);
    for (const Trajectory& run : runs(episodes[i])) {
      if (!explained) continue;
      memory_.lowest = memory_.lowest.cwiseMin(run.controls.colwise().minCoeff().transpose());
      memory_.highest = memory_.highest.cwiseMax(run.controls.colwise().maxCoeff().transpose());
    }
  }
}

// The machine has changed if the suspects, and as many episodes before them, each fit a model of
// their own far better than they fit one together. A rough model is poor on new motions too, but
// then one fit serves both.
void Learner::try_change() {
  constexpr int most_suspects = 8;
  constexpr double change_evidence = 0.25;  // in the logarithm of the errors
  const int change = memory_.seen - memory_.suspects;
  const int count = std::min({memory_.suspects, most_suspects, change - memory_.first});
  if (change - memory_.first < settled_episodes) return;
  const auto fitted_to = [this](int begin, int end) {
    Knowledge knowledge = memory_.knowledge;
    knowledge.plain.draws = knowledge.full.draws = {};
    fitter_.refit(runs_to_fit(episodes_from(begin, end)), 1, knowledge.full.begun(), knowledge);
    return knowledge;
  };
  const auto loss = [](const Knowledge& knowledge) {
    const Fit& plain = knowledge.plain;
    return knowledge.full.begun() ? std::min(knowledge.full.held_out, plain.held_out)
                                  : plain.held_out;
  };
  Knowledge changed = fitted_to(change, change + count);
  const double apart = (loss(changed) + loss(fitted_to(change - count, change))) / 2;
  if (!(loss(fitted_to(change - count, change + count)) > apart + change_evidence)) return;
  memory_ = {.knowledge = std::move(changed), .seen = memory_.seen, .first = change};
  refit(memory_.seen - change, true);
}

Problem Learner::problem() const { return learned_model(fitter_.problem(), memory_.knowledge); }

Problem Learner::plain_problem() const {
  return learned_model(fitter_.problem(), memory_.knowledge, false);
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
