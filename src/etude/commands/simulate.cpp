#include "etude/commands/simulate.hpp"

#include <fmt/core.h>

#include <cmath>

#include "etude/base/interrupt.hpp"
#include "etude/commands/violations.hpp"
#include "etude/experience/anchor.hpp"
#include "etude/learn/replay.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/stillness.hpp"

namespace etude::commands {
namespace {

/// Why a rollout is of no use, or else nothing.
std::string rollout_fault(const Problem& problem, const Simulation& result) {
  for (int k = 0; k <= result.trajectory.steps(); ++k) {
    for (int i = 0; const std::string& name : problem.states) {
      if (std::isfinite(result.trajectory.states(k, i++))) continue;
      return fmt::format("'{}' is not finite at step {}", name, k);
    }
  }
  return std::isfinite(result.cost) ? "" : "the cost is not finite";
}

void sum_up(const Problem& problem, const Model& model, const Trajectory& whole,
            Simulation& result) {
  result.cost = cost_of(model, whole).total;
  for (int i = 0; const std::string& name : problem.states)
    result.end.add(name, whole.states(whole.steps(), i++));
}

/// The playback as a log that measures nothing.
Trajectory log_of(const Problem& problem, const plant::Playback& playback) {
  const Eigen::Index rows = playback.controls.rows() + 1;
  return {Vector::LinSpaced(rows, 0.0, static_cast<double>(rows - 1)) * problem.dt(),
          {},
          playback.controls,
          playback.signals};
}

EpisodeResult from_start(const Problem& problem, const Model& model,
                         const plant::Playback& playback) {
  const Trajectory log = learn::shaped(model.problem(), log_of(problem, playback));
  const Start start{playback.start.states, log.signals.row(0)};
  return plant::play_back(model, {playback.number, start, log.controls, log.signals});
}

/// Gives the warm-up's steps, if it can be done.
int checked_steps(const WarmUp& warm_up, double dt, const Plant* plant, std::size_t playbacks) {
  if (plant != nullptr) {
    throw InputError("warm-up: it is for the model, and a plant has its own state");
  }
  if (playbacks != warm_up.logs.size()) {
    throw InputError("warm-up: the log sets the state, so it takes no more than one start");
  }
  int steps = 0;
  for (const Log& log : warm_up.logs) {
    steps = learn::warm_up_steps(warm_up.seconds, dt, log.trajectory.steps());
    const auto is_empty = [&](const Matrix& samples) {
      return samples.size() == 0 || samples.topRows(steps + 1).array().isNaN().all();
    };
    if (!is_empty(log.trajectory.states) || !is_empty(log.trajectory.outputs)) continue;
    throw InputError(fmt::format("{}: measures no state or output within the warm-up of {:g} s",
                                 log.origin, warm_up.seconds));
  }
  return steps;
}

/// The playback, with the measurements of its log.
Trajectory measured_log(const Problem& problem, const plant::Playback& playback, const Log& log) {
  Trajectory result = log_of(problem, playback);
  result.states = log.trajectory.states;
  result.outputs = log.trajectory.outputs;
  return result;
}

EpisodeResult after_warm_up(const learn::Replay& replay, const Trajectory& log,
                            const Start& start) {
  const Model& model = replay.model();
  EpisodeResult result{replay.run_free(learn::shaped(model.problem(), log), start.states),
                       "finished"};
  result.slacks = slacks_of(model, result.trajectory);
  return result;
}

}  // namespace

std::vector<plant::Playback> playbacks_of(const Source& source, std::span<const Log> logs,
                                          GivenStarts given, const SignalSeries& signals) {
  for (const auto& setting : source.settings()) given.names.push_back(setting.first);
  return plant::make_playbacks(source.problem(), logs, given.starts, given.names, signals);
}

void simulate(const Problem& problem, const std::function<Problem()>& learned_problem, Plant* plant,
              std::span<const plant::Playback> playbacks, const std::optional<WarmUp>& warm_up,
              const std::function<void(Simulation)>& take, const Progress& progress) {
  std::optional<learn::Replay> replay;
  std::vector<Trajectory> logs;
  if (warm_up) {
    problem::require_one_step_length(problem, "a warm-up");
    const int steps = checked_steps(*warm_up, problem.dt(), plant, playbacks.size());
    for (const Log& log : warm_up->logs) {
      logs.push_back(measured_log(problem, playbacks[logs.size()], log));
    }
    replay.emplace(learned_problem(), logs, steps);
  }
  const Model model = replay ? replay->model()
                             : Model(plant != nullptr ? problem::with_safe_controls(problem)
                                                      : learn::for_logs(learned_problem()),
                                     {.solver = false});
  for (std::size_t done = 0; done < playbacks.size(); ++done) {
    check_interrupt();
    const plant::Playback& playback = playbacks[done];
    EpisodeResult episode = plant != nullptr ? play_back(model, *plant, playback)
                            : replay         ? after_warm_up(*replay, logs[done], playback.start)
                                             : from_start(problem, model, playback);
    Simulation result{playback.number, std::move(episode.trajectory), episode.outcome};
    if (Trajectory& seen = result.trajectory; seen.time.size() > 0) {
      const bool partial = plant != nullptr && seen.states.hasNaN();
      sum_up(problem, model, partial ? experience::with_every_state(model, seen) : seen, result);
      result.violations = violation_fields(violations_of(episode.slacks));
      if (plant == nullptr) {
        result.message = rollout_fault(problem, result);
        seen.controls = playback.controls;  // as they were logged, and without their shapes
        seen.signals = playback.signals;
      }
      take(std::move(result));
    }
    if (episode.failure) std::rethrow_exception(episode.failure);
    if (progress) progress("simulating", done + 1, playbacks.size());
  }
}

}  // namespace etude::commands
