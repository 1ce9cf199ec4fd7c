#include "etude/learn/runs.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/statistics.hpp"
#include "etude/problem/logs.hpp"
#include "etude/trajectory/resample.hpp"

namespace etude::learn {
namespace {

constexpr int shortest_piece = 200;  ///< steps: each cut loses the estimate of the hidden states

Trajectory steps_of_run(const Trajectory& run, Eigen::Index first, Eigen::Index size) {
  const auto rows = [&](const Matrix& all) {
    return all.size() > 0 ? Matrix(all.middleRows(first, size + 1)) : Matrix(size + 1, 0);
  };
  return {run.time.segment(first, size + 1), rows(run.states), run.controls.middleRows(first, size),
          rows(run.signals), rows(run.outputs)};
}

/// Evenly spaced runs of a list, as many as have about so many steps, and at least `least`.
std::vector<Trajectory> thinned(std::span<const Trajectory> runs, int steps, std::size_t least) {
  const std::size_t count = std::min(
      std::max<std::size_t>(runs.size() * steps / std::max(steps_in(runs), 1), least), runs.size());
  std::vector<Trajectory> kept(count);
  for (std::size_t i = 0; i < count; ++i) kept[i] = runs[(i + 1) * runs.size() / count - 1];
  return kept;
}

// Runs are weighed against the median one. Any model fits a machine at rest, so if most runs did,
// those that move would pass for bad logs.
void thin_rests(std::vector<Trajectory>& runs) {
  const auto rests = std::ranges::count_if(runs, is_at_rest);
  const auto room = (std::ssize(runs) - rests) / 2;
  if (rests <= room || rests == std::ssize(runs)) return;
  std::vector<Trajectory> kept;
  for (std::ptrdiff_t rest = 0; Trajectory & run : runs) {
    if (!is_at_rest(run) || ++rest * room % rests < room) kept.push_back(std::move(run));
  }
  runs = std::move(kept);
}

bool repeat_one_move(std::span<const Trajectory> runs, const Scales& scales) {
  constexpr double same_move = 0.15;  // the rms distance, in spreads
  std::vector<double> distances;
  for (std::size_t run = 1; run < runs.size(); ++run) {
    const Eigen::Index rows = std::min(runs[run].states.rows(), runs[run - 1].states.rows());
    const Matrix apart = (runs[run].states.topRows(rows) - runs[run - 1].states.topRows(rows)) *
                         scales.spread.cwiseInverse().asDiagonal();
    distances.push_back(apart.array().isNaN().select(0.0, apart).norm() / std::sqrt(rows));
  }
  return base::lower_median(distances) < same_move;
}

}  // namespace

int steps_in(std::span<const Trajectory> runs) {
  int steps = 0;
  for (const Trajectory& run : runs) steps += run.steps();
  return steps;
}

std::vector<Trajectory> sample_of(std::span<const Trajectory> runs, int steps) {
  std::vector<Trajectory> sample = thinned(runs, steps, Dataset::most_folds);
  if (steps_in(sample) <= steps) return sample;
  for (Trajectory& run : sample) run = first_steps(run, steps / static_cast<int>(sample.size()));
  return sample;
}

Trajectory first_steps(const Trajectory& run, int steps) {
  return steps_of_run(run, 0, std::min(steps, run.steps()));
}

std::vector<Trajectory> runs_of(const Problem& problem, const Trajectory& log) {
  Trajectory whole = trajectory::resample(layout_of(problem), log, problem.dt());
  if (whole.steps() < 1) return {};
  whole.signals.conservativeResize(whole.time.size(), std::ssize(problem.signals));
  return {std::move(whole)};
}

bool is_long(int steps, int segment) {
  constexpr int least_moves = 3;
  return steps >= std::max(2 * shortest_piece, least_moves * segments_in_move * segment);
}

// A fold has two pieces, so that they are long enough for slow errors to add up.
std::vector<Trajectory> runs_to_fit(std::span<const Trajectory> logs, int segment, int most_steps) {
  const int piece = std::max({shortest_piece, segments_in_move * segment / 2,
                              std::min(steps_in(logs), most_steps) / (2 * Dataset::most_folds)});
  std::vector<Trajectory> runs;
  for (const Trajectory& log : logs) {
    const Eigen::Index count = is_long(log.steps(), segment) ? std::max(log.steps() / piece, 1) : 1;
    for (Eigen::Index i = 0; i < count; ++i) {
      const Eigen::Index first = i * log.steps() / count;
      runs.push_back(steps_of_run(log, first, (i + 1) * log.steps() / count - first));
    }
  }
  // Where most logs are cut from a motion, the others pass a start only by chance.
  const auto began = [](const Trajectory& log) { return log.time[0]; };
  if (2 * std::ranges::count(logs, under_way, began) > std::ssize(logs)) {
    for (Trajectory& run : runs) run.time[0] = std::max(run.time[0], under_way);
  }
  thin_rests(runs);
  return thinned(runs, most_steps, 1);
}

Dataset::Dataset(std::vector<Trajectory> fitted, const Scales& scales)
    : runs(std::move(fitted)), one_move(repeat_one_move(runs, scales)), doubtful(runs.size()) {}

bool Dataset::are_episodes() const {
  return 2 * std::ranges::count(runs, 0.0, [](const Trajectory& run) { return run.time[0]; }) >
         size();
}

}  // namespace etude::learn
