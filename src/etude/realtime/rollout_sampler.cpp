#include "etude/realtime/rollout_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "etude/solve/constraints.hpp"
#include "etude/solve/scaling.hpp"

namespace etude::realtime {
namespace {

/// A control is linear between this many values. More can do more, and take longer to search.
constexpr int knot_count = 3;

// Blocks of rollouts, each of which takes about half an iteration's time. The first have constant
// controls from anywhere in their ranges, and the others vary the best, by less and less.
constexpr int constant_blocks = 8;
constexpr int varied_blocks = 8;
constexpr double first_spread = 0.25;  ///< of a control's range
constexpr double last_spread = 0.03;

template <class Knot>
double between_knots(const Knot& knot, int control, int step, int steps) {
  const double place = (knot_count - 1.0) * step / steps;
  const int before = static_cast<int>(place);
  const int first = control * knot_count + before;
  return knot(first) + (place - before) * (knot(first + 1) - knot(first));
}

}  // namespace

RolloutSampler::RolloutSampler(const Probe& probe, std::pmr::memory_resource* memory)
    : probe_(probe),
      knots_(probe.model.controls * knot_count, last_lane(probe.model), memory),
      best_(knots_.rows(), memory) {}

// A spread of 1 draws constants. A control without two bounds ranges over its size about its guess.
void RolloutSampler::draw(const Task& task, const Sizes& sizes, double spread,
                          std::minstd_rand& random) const {
  const auto uniform = [&] {
    return static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  };
  const int middle = task.steps / 2;
  for (int a = 0, j = probe_.model.states; a < probe_.model.controls; ++a, ++j) {
    double range = solve::width_of(task, j);
    double centre = task.guess_controls.empty() ? 0.0 : task.guess_controls[middle][a];
    if (range < infinity) centre = task.lower[middle][j] + 0.5 * range;
    if (range == infinity) range = 2.0 * sizes.variables[j];
    for (int lane = 0; lane < probe_width; ++lane) {
      const double shift = spread * range * uniform();
      for (int row = a * knot_count; row < (a + 1) * knot_count; ++row) {
        const double value = spread == 1.0 ? centre : best_[row] + spread * range * uniform();
        knots_(lane, row) = solve::within_bounds(task, middle, j, value + shift);
      }
    }
  }
}

// Violations count by their squares over their sizes: the mean along the path, and those at the
// end.
void RolloutSampler::add_stage(const Task& task, const Sizes& sizes, int step,
                               Scores& scores) const {
  const ModelTable& model = probe_.model;
  const bool at_end = step == task.steps;
  const StageTable& stage = at_end ? model.end : model.path;
  const double cost_scale = at_end ? task.terminal_scale : task.running_scale;
  probe_.evaluate(task, stage);
  for (int lane = 0; lane < probe_width; ++lane) {
    Score& score = scores[lane];
    score.cost += cost_scale * probe_.cost(lane, 0);
    for (int i = 0; step > 0 && i < model.states; ++i) {
      const double value = probe_.z(lane, i);
      const double excess =
          (value - solve::within_bounds(task, step, i, value)) / sizes.variables[i];
      score.violation += excess * excess / task.steps;
    }
    for (int row = 0; row < stage.rules; ++row) {
      const RuleInfo& info = stage.rule_info[row];
      if (info.rule < 0 || sizes.rules[info.rule] == 0.0) continue;
      const double slack = probe_.rules(lane, row) - solve::margin_of(task, step, info.rule);
      const double miss = solve::violation(slack, info.equality);
      const double penalty = solve::rule_of(task, info.rule).penalty;
      const double share = info.rule < model.path_rules ? 1.0 / task.steps : 1.0;
      const double relative = miss / sizes.rules[info.rule];
      if (penalty < infinity) score.cost += penalty * miss;
      if (penalty == infinity) score.violation += share * relative * relative;
    }
  }
}

RolloutSampler::Scores RolloutSampler::roll_out(const Task& task, const Sizes& sizes) const {
  const ModelTable& model = probe_.model;
  Scores scores;
  for (int i = 0; i < model.states; ++i) probe_.z.fill(i, probe_width, task.start[i]);
  for (int k = 0; k < task.steps; ++k) {
    probe_.place_all(task, k);
    for (int a = 0; a < model.controls; ++a) {
      for (int lane = 0; lane < probe_width; ++lane) {
        probe_.z(lane, model.states + a) =
            between_knots([&](int row) { return knots_(lane, row); }, a, k, task.steps);
      }
    }
    add_stage(task, sizes, k, scores);
    probe_.advance(task);
    for (int lane = 0; lane < probe_width; lane += math::simd_width) {
      for (int i = 0; i < model.states; ++i) probe_.z[lane][i] = probe_.next[lane][i];
    }
  }
  probe_.place_all(task, task.steps);
  add_stage(task, sizes, task.steps, scores);
  return scores;
}

void RolloutSampler::search(const Task& task, const Sizes& sizes, MutableRows controls) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a solve is repeatable
  Score best{infinity, infinity};
  for (int row = 0; row < knots_.rows(); ++row) {
    best_[row] = task.guess_controls.empty() ? 0.0 : task.guess_controls[0][row / knot_count];
  }
  for (int block = -constant_blocks; block < varied_blocks; ++block) {
    const double progress = static_cast<double>(block) / varied_blocks;
    draw(task, sizes,
         block < 0 ? 1.0 : first_spread * std::pow(last_spread / first_spread, progress), random);
    const Scores scores = roll_out(task, sizes);
    for (int lane = 0; lane < probe_width; ++lane) {
      if (!std::isfinite(scores[lane].cost) || !(scores[lane] < best)) continue;
      best = scores[lane];
      for (int row = 0; row < knots_.rows(); ++row) best_[row] = knots_(lane, row);
    }
  }
  for (int k = 0; k < controls.rows; ++k) {
    for (int a = 0; a < controls.columns; ++a) {
      controls[k][a] = between_knots([&](int row) { return best_[row]; }, a, k, task.steps);
    }
  }
}

}  // namespace etude::realtime
