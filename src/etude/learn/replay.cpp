#include "etude/learn/replay.hpp"

#include <fmt/core.h>

#include <cmath>

#include "etude/base/error.hpp"
#include "etude/learn/fitter.hpp"
#include "etude/learn/runs.hpp"
#include "etude/learn/smooth.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/plan/outputs.hpp"
#include "etude/plan/simulate.hpp"

namespace etude::learn {
namespace {

/// The problem with the noise that makes the first steps of the logs likeliest.
Problem with_likeliest_noise(const Problem& problem, std::span<const Trajectory> logs, int steps) {
  constexpr int rounds = 12;  // a variance that should be 0 about halves in each
  if (steps < shortest_segment || !problem.process_noise.empty()) return problem;
  const Fitter fitter(problem);
  std::vector<Trajectory> runs;
  for (const Trajectory& log : logs) {
    for (const Trajectory& run : fitter.runs_in(log)) runs.push_back(first_steps(run, steps));
  }
  Knowledge knowledge{.scales = measure_scales(problem, runs), .refinement = problem.refinement};
  const Predictor predictor(Structure{problem});
  knowledge.scales.segment = predictor.segment_steps();
  Fit fit = first_fit(predictor, knowledge.scales);
  tune_noise(predictor, knowledge.scales, fitter.with_starts(runs, knowledge), rounds, fit);
  return with_noise(problem, fit.noise, knowledge.scales);
}

}  // namespace

Replay::Replay(const Problem& problem, std::span<const Trajectory> logs, int warm_up)
    : model_(for_logs(with_likeliest_noise(refined_for(problem, logs), logs, warm_up)),
             {.solver = false}),
      warm_up_(warm_up) {}

Trajectory Replay::run_free(Trajectory log, const Vector& start) const {
  Trajectory measured = first_steps(log, warm_up_);
  measured.controls = log.controls.topRows(warm_up_ + 1);  // an output may read its own row's
  log.states =
      smoothed_states(model_, measured, model_.complete({start, log.signals.row(0)}).states);
  log.states.conservativeResize(log.time.size(), Eigen::NoChange);
  Stepper(model_.table())
      .roll_out(model_.parameters(), mutable_rows_of(log.states).from(warm_up_),
                [&](int k) { return point_of(log, warm_up_ + k); });
  plan::add_outputs(model_, log);
  return log;
}

int warm_up_steps(double seconds, double dt, int steps) {
  constexpr double rounding = 1e-3;  // of a step
  if (!(seconds >= 0.0)) throw InputError(fmt::format("warm-up: {:g} s is below 0", seconds));
  const double whole = std::floor(seconds / dt + rounding);
  if (whole >= steps) {
    throw InputError(
        fmt::format("warm-up: {:g} s leaves nothing of a log of {:g} s", seconds, steps * dt));
  }
  return static_cast<int>(whole);
}

}  // namespace etude::learn
