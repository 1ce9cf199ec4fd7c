#include "etude/learn/score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/base/threads.hpp"
#include "etude/learn/replay.hpp"
#include "etude/learn/smooth.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/plan/outputs.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"

namespace etude::learn {
namespace {

/// The end of a prediction over so many steps from every `stride`th sample.
Trajectory window_ends(const Model& model, const Trajectory& log, int steps, int stride) {
  const Trajectory smoothed = smooth(model, log);
  const int count = (log.steps() - steps) / stride + 1;
  Trajectory ends{Vector(count), Matrix(count, smoothed.states.cols()),
                  Matrix(count, log.controls.cols()), Matrix(count, log.signals.cols())};
  parallel_ranges(count, [&](std::size_t begin, std::size_t end) {
    Stepper stepper(model.table());
    Matrix states(steps + 1, smoothed.states.cols());
    for (auto window = static_cast<int>(begin); window < static_cast<int>(end); ++window) {
      const int last = window * stride + steps;
      states.row(0) = smoothed.states.row(last - steps);
      stepper.roll_out(model.parameters(), mutable_rows_of(states),
                       [&](int k) { return point_of(log, last - steps + k); });
      ends.time[window] = log.time[last];
      ends.states.row(window) = states.row(steps);
      ends.controls.row(window) = log.controls.row(std::min(last, log.steps() - 1));
      ends.signals.row(window) = log.signals.row(last);
    }
  });
  plan::add_outputs(model, ends);
  return ends;
}

/// Sums up the errors of predictions.
class Tally {
 public:
  explicit Tally(const Problem& problem)
      : sensing_(problem),
        visible_(problem::visible_count(problem)),
        squares_(Vector::Zero(visible_ + std::ssize(sensing_.output_noise))),
        counts_(squares_) {}

  /// Compares the predicted rows from `first` on with the log's samples of their times.
  void add(std::size_t number, const Trajectory& log, Trajectory predicted, int first, double dt) {
    for (int row = first; row < predicted.time.size(); ++row) {
      const auto k = static_cast<int>(std::lround((predicted.time[row] - log.time[0]) / dt));
      compare(sensing_.setup().geometry, mutable_rows_of(predicted.states)[row],
              rows_of(log.states)[k], 0);
      if (log.outputs.size() == 0) continue;
      compare({.angles = sensing_.output_angles}, mutable_rows_of(predicted.outputs)[row],
              rows_of(log.outputs)[k], visible_);
    }
    if (predicted.time.size() <= score.predicted.time.size()) return;
    score.example = number;
    score.predicted = {
        predicted.time, predicted.states.leftCols(visible_), {}, {}, predicted.outputs};
  }

  Score finish() {
    score.rms = squares_.cwiseQuotient(counts_).cwiseSqrt();
    return std::move(score);
  }

  Score score;

 private:
  void compare(const math::Geometry& geometry, std::span<double> predicted,
               std::span<const double> measured, Eigen::Index place) {
    reference_.assign(predicted.begin(), predicted.end());
    for (std::size_t i = 0; i < measured.size(); ++i) {
      if (!std::isnan(measured[i])) reference_[i] = measured[i];
    }
    geometry.align(predicted, reference_);
    for (std::size_t i = 0; i < measured.size(); ++i, ++place) {
      if (std::isnan(measured[i])) continue;
      const double error = predicted[i] - measured[i];
      squares_[place] += std::isfinite(error) ? error * error : infinity;
      counts_[place] += 1.0;
    }
  }

  plan::Sensing sensing_;
  Eigen::Index visible_;
  Vector squares_;
  Vector counts_;
  std::vector<double> reference_;
};

int longest_of(std::span<const Trajectory> logs) {
  int longest = 0;
  for (const Trajectory& log : logs) longest = std::max(longest, log.steps());
  return longest;
}

}  // namespace

std::vector<std::string> scored_names(const Problem& problem) {
  return problem::joined({problem::visible_names(problem), problem::output_names(problem)});
}

Score score(Problem model, const Problem& sensed, std::span<const Trajectory> logs, double ahead,
            int stride) {
  const double dt = model.dt();
  if (!(ahead > 0.0)) throw InputError(fmt::format("ahead: {:g} s is not above 0", ahead));
  if (std::round(ahead / dt) > longest_of(logs)) {
    throw InputError(fmt::format("ahead: {:g} s is longer than the longest log ({:g} s)", ahead,
                                 longest_of(logs) * dt));
  }
  const int steps = std::max(1, static_cast<int>(std::round(ahead / dt)));
  for (const std::string& state : problem::visible_names(model)) {
    if (!sensed.measurement_noise.contains(state)) model.measurement_noise.erase(state);
  }
  const Replay replay(model, logs);
  const Problem& logged = replay.model().problem();
  Tally tally(logged);
  tally.score.ahead = steps * dt;
  for (std::size_t number = 0; number < logs.size(); ++number) {
    if (logs[number].steps() < steps) continue;
    const Trajectory log = shaped(logged, logs[number]);
    Trajectory ends = window_ends(replay.model(), log, steps, stride);
    tally.score.windows += ends.time.size();
    tally.add(number, log, std::move(ends), 0, dt);
  }
  return tally.finish();
}

Score score_free_run(const Problem& model, std::span<const Trajectory> logs, double warm_up) {
  const double dt = model.dt();
  const int first = warm_up_steps(warm_up, dt, longest_of(logs));
  const Replay replay(model, logs, first);
  const Problem& logged = replay.model().problem();
  Tally tally(logged);
  tally.score.ahead = (longest_of(logs) - first) * dt;
  tally.score.warm_up = first * dt;
  const Vector start = make_start(model).states;
  for (std::size_t number = 0; number < logs.size(); ++number) {
    if (logs[number].steps() <= first) continue;
    const Trajectory log = shaped(logged, logs[number]);
    tally.add(number, log, replay.run_free(log, start), first + 1, dt);
    ++tally.score.windows;
  }
  return tally.finish();
}

}  // namespace etude::learn
