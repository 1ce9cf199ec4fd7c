#include "etude/control/closed_loop.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "etude/plan/planner.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/episode.hpp"

namespace etude {
namespace {

void count_step(const Pilot& pilot, const Reply& reply, ClosedLoopEpisode& episode) {
  episode.seconds.push_back(pilot.seconds());
  episode.iterations += reply.iterations;
  episode.relaxed_steps += reply.kind == Reply::Kind::relaxed ? 1 : 0;
  episode.unconverged_steps += reply.solver != Status::converged ? 1 : 0;
  episode.failed_steps += reply.has_failed() ? 1 : 0;
  for (std::string& name : pilot.design().relaxed(reply)) episode.relaxed.insert(std::move(name));
  for (std::string& name : pilot.design().breached(reply)) episode.breached.insert(std::move(name));
}

/// `estimates` has a row for each sample that the controller saw, which the last is not.
void fill_gaps(Matrix& states, const std::vector<double>& estimates) {
  const Eigen::Index known = std::ssize(estimates);
  for (Eigen::Index i = 0; i < states.size() && known > 0; ++i) {
    if (std::isnan(states.data()[i])) {
      states.data()[i] = i < known ? estimates[i] : states.data()[i - states.cols()];
    }
  }
}

/// `start` with every state, and the free ones as the best plan has them.
Start with_free_states(const Pilot& pilot, const Start& start) {
  const Model& model = pilot.design().model();
  Start chosen = model.complete(start);
  if (model.problem().free.empty()) return chosen;
  const Matrix signals =
      pilot.signals().sample(chosen, model.problem().dt(), model.problem().steps);
  const Plan plan = Planner(model).solve(chosen, {.signals = rows_of(signals)});
  if (!plan.summary.usable) throw Error("free: no usable plan chooses the start: " + plan.message);
  chosen.states = plan.trajectory.states.row(0);
  return chosen;
}

}  // namespace

double ClosedLoopEpisode::mean_seconds() const {
  if (seconds.empty()) return 0.0;
  return std::accumulate(seconds.begin(), seconds.end(), 0.0) / static_cast<double>(seconds.size());
}

double ClosedLoopEpisode::seconds_at(double share) const {
  if (seconds.empty()) return 0.0;
  std::vector<double> sorted = seconds;
  const auto rank = std::lround(std::ceil(share * static_cast<double>(seconds.size() - 1)));
  std::ranges::nth_element(sorted, sorted.begin() + rank);
  return sorted[rank];
}

ClosedLoopEpisode run_closed_loop(Pilot& pilot, Plant& plant, const Start& start,
                                  const ClosedLoopOptions& options) {
  ClosedLoopEpisode episode;
  pilot.finish("finished");
  pilot.set_origin(options.origin);
  pilot.set_live(!plant.waits());
  const int earlier_overruns = pilot.overruns();
  const Model& model = pilot.user_model();
  const std::size_t visible = pilot.problem().states.size();
  const bool exact = std::ranges::all_of(pilot.problem().measurement_noise,
                                         [](const auto& noise) { return noise.second < infinity; });
  std::vector<double> estimates;
  design::MarginLog margins;
  const auto decide = [&](int step, const Observation& seen) -> Decision {
    const Reply& reply = pilot.step({.time = step * pilot.problem().dt(),
                                     .states = span_of(seen.states),
                                     .signals = one_row(span_of(seen.signals)),
                                     .outputs = span_of(seen.outputs)});
    count_step(pilot, reply, episode);
    margins.add(reply);
    const auto estimate = pilot.controller().estimate();
    if (!exact) estimates.insert(estimates.end(), estimate.begin(), estimate.begin() + visible);
    return {reply.controls, estimate};
  };
  Start first = with_free_states(pilot, start);
  first.states.conservativeResize(std::ssize(pilot.problem().states));
  pilot.warm_up(first);
  EpisodeResult result =
      run_episode(model, plant, model.complete(first), decide,
                  {.steps = options.steps, .number = options.number, .signals = &pilot.signals()});
  episode.outcome = result.outcome;
  episode.failure = result.failure;
  episode.trajectory = result.trajectory;
  episode.slacks = std::move(result.slacks);
  margins.attach(pilot.design(), episode.slacks);
  episode.overruns = pilot.overruns() - earlier_overruns;
  fill_gaps(episode.trajectory.states, estimates);
  if (result.trajectory.time.size() > 0)
    episode.cost = cost_of(pilot.design().model(), episode.trajectory).total;
  try {
    pilot.record(result.trajectory, options.origin, result.outcome);
  } catch (const Error&) {
    if (!episode.failure) episode.failure = std::current_exception();
  }
  return episode;
}

}  // namespace etude
