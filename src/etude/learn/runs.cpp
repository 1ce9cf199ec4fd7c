#include "etude/learn/runs.hpp"

#include <algorithm>
#include <iterator>

#include "etude/learn/scales.hpp"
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

}  // namespace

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

std::vector<Trajectory> runs_to_fit(std::span<const Trajectory> logs, int segment) {
  std::vector<Trajectory> runs;
  for (const Trajectory& log : logs) {
    const int piece = std::max(shortest_piece, segments_in_move * segment / 2);
    std::ranges::move(pieces_of({&log, 1}, is_long(log.steps(), segment) ? piece : log.steps()),
                      std::back_inserter(runs));
  }
  return runs;
}

std::vector<Trajectory> pieces_of(std::span<const Trajectory> runs, int steps) {
  std::vector<Trajectory> pieces;
  for (const Trajectory& run : runs) {
    const Eigen::Index count = std::max(1, run.steps() / steps);
    for (Eigen::Index piece = 0; piece < count; ++piece) {
      const Eigen::Index first = piece * run.steps() / count;
      const Eigen::Index size = (piece + 1) * run.steps() / count - first;
      pieces.push_back(steps_of_run(run, first, size));
    }
  }
  return pieces;
}

}  // namespace etude::learn
