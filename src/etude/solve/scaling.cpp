#include "etude/solve/scaling.hpp"

#include <array>
#include <cmath>

#include "etude/solve/iterate.hpp"

namespace etude::solve {
namespace {

// A control is sized by what it does within a part of the horizon, in which it may move its most
// sensitive state by some times that state's size: sizes that come from a guess are mostly low.
// Over the examples, halving or doubling either number changes the iterations by under 3%.
constexpr int response_parts = 8;
constexpr double sensitive_sizes = 4.0;

/// A size may exceed the estimate at a solution by this factor. Less costs iterations on problems
/// with idle variables, and more loosens the tolerances.
constexpr double allowed_excess = 1e2;

/// The first steps stand for all, in how far the model is linear. The start alone does not move.
constexpr int sampled_steps = std::max(block_steps, 2);

/// Raises `size` to `candidate`, unless that is negligible, infinite or NaN.
void lift(double& size, double candidate) {
  if (candidate > std::max(size, negligible_size) && candidate < remote_bound) size = candidate;
}

// An effect can take a step for each state to arrive, as it does through a delay.
int response_window(const Iterate& iterate) {
  const int steps = iterate.steps();
  return std::min(steps, std::max(steps / response_parts, iterate.model.states));
}

/// How far the variable's bounds let it go downhill, at the stage's last step.
double room_downhill(const Task& task, const Stage& stage, int variable) {
  const int k = stage.count - 1;
  const double slope = stage.gradient(k, variable);
  const Rows bounds = slope > 0.0 ? task.lower : task.upper;
  if (slope == 0.0 || bounds.empty()) return infinity;
  return std::abs(bounds[stage.first + k][variable] - stage.z(k, variable));
}

}  // namespace

double width_of(const Task& task, int variable) {
  if (task.lower.empty() || task.upper.empty()) return infinity;
  const int step = task.steps / 2;
  const double width = task.upper[step][variable] - task.lower[step][variable];
  return width > 0.0 && width < remote_bound ? width : infinity;
}

Scaling::Scaling(const ModelTable& model, std::pmr::memory_resource* memory)
    : known(model.path.variables, memory),
      assumed(model.path.variables, memory),
      states_(model.states),
      controls_(model.controls),
      shown_(model.path.variables, memory),
      radii_(model.path.variables, memory),
      found_(model.path.variables, memory),
      distances_(model.path.variables, memory),
      limits_(model.path.variables, memory),
      responses_(static_cast<std::size_t>(states_) * controls_, memory),
      scratch_(model.path.variables + 2 * states_, memory),
      multipliers_(std::max({states_, model.path.rules, model.end.rules}), sampled_steps, memory),
      hessian_(std::max(model.path.hessian.size, model.end.hessian.size), sampled_steps, memory) {
  std::ranges::fill(limits_.span(), infinity);
}

void Scaling::forget() const {
  std::ranges::fill(known.span(), 0.0);
  std::ranges::fill(assumed.span(), 0.0);
}

// A state is as large as any term of its next value, since it carries their round-off.
void Scaling::find_magnitudes(const Iterate& iterate) {
  for (int j = 0; j < iterate.variables(); ++j) {
    found_[j] = 0.0;
    lift(found_[j], iterate.magnitude(j));
    shown_[j] = found_[j];
  }
  const Pattern& pattern = iterate.model.dynamics.jacobian;
  for (int e = 0; e < pattern.size; ++e) {
    const auto [row, column] = pattern.entries[e];
    if (row == column || shown_[column] == 0.0) continue;
    lift(found_[row],
         shown_[column] * iterate.largest(iterate.path, iterate.dynamics.jacobian, e, column));
  }
  for (int i = 0; i < states_; ++i) {
    lift(found_[i], iterate.largest(iterate.path, iterate.dynamics.defects, i));
  }
  std::ranges::copy(found_.span(), shown_.data());
}

// Newton's step along one variable: |g| / H for the cost, and |c| / |dc| for a violated rule. Near
// an inflection the first is far too long, and 2 |cost| / |g|, its equal for a square, is taken.
void Scaling::find_distances(const Iterate& iterate, const Stage& stage) {
  for (int j = 0; j < stage.table.variables; ++j) {
    const double slope = iterate.largest(stage, stage.gradient, j, j);
    const double bend = iterate.largest(stage, stage.hessian, stage.diagonal[j], j);
    if (!(slope > 0.0 && bend > 0.0)) continue;
    lift(distances_[j], std::min({slope / bend, 2.0 * std::abs(iterate.cost()) / slope,
                                  room_downhill(iterate.task(), stage, j)}));
  }
  for (const Row& row : iterate.barriers[stage.is_end() ? 1 : 0].rows) {
    const double violation = violation_of(row);
    if (violation == 0.0) continue;
    if (!row.is_rule()) {
      lift(distances_[row.index], violation);
      continue;
    }
    // The variable that needs to move least for its size is the one that is asked to.
    const int first = stage.rule_starts[row.index];
    const int last = stage.rule_starts[row.index + 1];
    const auto variable = [&](int e) { return stage.table.rule_gradients.entries[e].row; };
    const auto slope = [&](int e) { return iterate.largest(stage, stage.rule_gradients, e); };
    double most = 0.0;
    for (int e = first; e < last; ++e) most = std::max(most, slope(e) * found_[variable(e)]);
    for (int e = first; e < last; ++e) {
      if (slope(e) * found_[variable(e)] >= most)
        lift(distances_[variable(e)], violation / slope(e));
    }
  }
}

// The linearised dynamics under a unit step in each control, with the controls in vector lanes.
void Scaling::find_responses(const Iterate& iterate) {
  const Pattern& pattern = iterate.model.dynamics.jacobian;
  const int steps = response_window(iterate);
  Simd* const z = reinterpret_cast<Simd*>(scratch_.data());
  Simd* const next = z + iterate.variables();
  Simd* const most = next + states_;
  for (int first = 0; first < controls_; first += simd_width) {
    const int count = std::min(simd_width, controls_ - first);
    std::fill_n(z, iterate.variables() + 2 * states_, Simd{});
    for (int lane = 0; lane < count; ++lane) z[states_ + first + lane][lane] = 1.0;
    for (int k = 0; k < steps; ++k) {
      for (int e = 0; e < pattern.size; ++e) {
        const auto [row, column] = pattern.entries[e];
        next[row] += iterate.dynamics.jacobian(k, e) * z[column];
      }
      for (int i = 0; i < states_; ++i) {
        z[i] = std::exchange(next[i], Simd{});
        most[i] = max(abs(z[i]), most[i]);
      }
    }
    for (int i = 0; i < states_; ++i) {
      for (int lane = 0; lane < count; ++lane) response(i, first + lane) = most[i][lane];
    }
  }
}

// No variable moves beyond its bounds, nor so far that this alone costs more than all else does,
// nor a state beyond its radius.
void Scaling::find_limits(const Iterate& iterate) {
  double cost = std::abs(iterate.cost());
  for (int j = 0; j < iterate.variables(); ++j) {
    const Stage& path = iterate.path;
    double& bend = limits_[j];
    bend = iterate.steps() * iterate.largest(path, path.hessian, path.diagonal[j], j);
    if (j < states_) bend += std::abs(iterate.end.hessian(0, iterate.end.diagonal[j]));
    cost = std::max(cost, bend * found_[j] * found_[j]);
  }
  for (int j = 0; j < iterate.variables(); ++j) {
    const double affordable = cost > 0.0 ? std::sqrt(cost / limits_[j]) : infinity;
    limits_[j] = std::min({width_of(iterate.task(), j), affordable, radii_[j]});
    for (int i = 0; j >= states_ && i < states_; ++i) {
      limits_[j] = std::min(limits_[j], std::max(radii_[i], shown_[i]) / response(i, j - states_));
    }
  }
}

// A control is at least what moves its most sensitive state by about that state's size. A state
// that is asked to go further than any control then takes it enlarges the control that comes
// nearest.
void Scaling::size_controls() {
  double* const sizes = found_.data() + states_;
  for (int a = 0; a < controls_; ++a) {
    double least = infinity;
    for (int i = 0; i < states_; ++i) {
      if (found_[i] > 0.0) least = std::min(least, found_[i] / response(i, a));
    }
    if (least < infinity) lift(sizes[a], std::min(sensitive_sizes * least, limits_[states_ + a]));
  }
  for (int i = 0; i < states_ && controls_ > 0; ++i) {
    int best = 0;
    for (int a = 1; a < controls_; ++a) {
      if (response(i, a) * sizes[a] > response(i, best) * sizes[best]) best = a;
    }
    if (distances_[i] == 0.0 || response(i, best) == 0.0) continue;
    lift(sizes[best], std::min(distances_[i] / response(i, best), limits_[states_ + best]));
  }
}

void Scaling::size_states(bool unknown_only) {
  for (int i = 0; i < states_; ++i) {
    if (unknown_only && found_[i] > 0.0) continue;
    for (int a = 0; a < controls_; ++a) {
      lift(found_[i], std::min(response(i, a) * found_[states_ + a], limits_[i]));
    }
  }
}

void Scaling::add_bends(const Stage& stage, int count) {
  for (int j = 0; j < stage.table.variables; ++j) {
    for (int k = 0; k < count; ++k) lift(radii_[j], std::abs(hessian_(k, stage.diagonal[j])));
  }
  hessian_.zero(count);
}

// A linear forecast holds only until a variable's square term is as large as the whole equation.
// That is about a radian for an angle.
void Scaling::find_radii(const Iterate& iterate) {
  const double* const parameters = iterate.task().parameters.data();
  Lanes* const weights = multipliers_.data();
  Lanes* const output = hessian_.data();
  const auto bend = [&](const Stage& stage, const Kernel& kernel) {
    const std::array<Lanes, 2> no_cost{};
    const std::array<const Lanes*, 5> inputs{stage.z.data(), stage.context.data(), weights, nullptr,
                                             no_cost.data()};
    const int count = std::min(stage.count, sampled_steps);
    kernel(parameters, count, inputs.data(), &output);
    for (int i = 0; i < states_ && !stage.is_end(); ++i) {  // a given start does not move
      if (!iterate.is_free(i)) hessian_(0, stage.diagonal[i]) = 0.0;
    }
    add_bends(stage, count);
  };
  std::ranges::fill(radii_.span(), 0.0);
  hessian_.zero(sampled_steps);
  for (int i = 0; i < states_; ++i) {
    multipliers_.fill(i, sampled_steps,
                      found_[i] > 0.0 ? response_window(iterate) / found_[i] : 0.0);
  }
  if (iterate.dynamics.curved()) bend(iterate.path, iterate.model.dynamics.curvature);
  for (const Stage* stage : {&iterate.path, &iterate.end}) {
    if (!stage->table.curvature) continue;
    multipliers_.zero(sampled_steps);
    for (const Row& row : iterate.barriers[stage->is_end() ? 1 : 0].rows) {
      const double violation = row.is_rule() ? violation_of(row) : 0.0;
      if (violation > 0.0) multipliers_.fill(row.index, sampled_steps, 1.0 / violation);
    }
    bend(*stage, stage->table.curvature);
  }
  for (double& radius : radii_.span()) radius = 1.0 / std::sqrt(radius);
}

void Scaling::forecast(const Iterate& iterate) {
  for (int j = 0; j < iterate.variables(); ++j) {
    distances_[j] = std::min({distances_[j], width_of(iterate.task(), j), radii_[j]});
    found_[j] = shown_[j];
    lift(found_[j], distances_[j]);
  }
  find_limits(iterate);
  size_controls();
  size_states(false);
}

void Scaling::estimate(const Iterate& iterate) {
  std::ranges::fill(distances_.span(), 0.0);
  std::ranges::fill(radii_.span(), infinity);
  find_magnitudes(iterate);
  find_distances(iterate, iterate.path);
  find_distances(iterate, iterate.end);
  find_responses(iterate);
  forecast(iterate);
  if (iterate.model.has_one_minimum()) return;  // nothing bends
  find_radii(iterate);
  forecast(iterate);
}

void Scaling::raise(const Iterate& iterate) {
  estimate(iterate);
  for (int j = 0; j < iterate.variables(); ++j) {
    lift(known[j], found_[j]);
    found_[j] = known[j];
  }
  for (int j = iterate.variables() - 1; j >= 0; --j) {  // the controls come first
    if (j == states_ - 1) size_states(true);
    if (found_[j] == 0.0) lift(found_[j], limits_[j]);
    assumed[j] = found_[j];
  }
  assume(iterate);
}

void Scaling::assume(const Iterate& iterate) const {
  for (int j = 0; j < iterate.variables(); ++j) {
    if (assumed[j] == 0.0) lift(assumed[j], width_of(iterate.task(), j));
    if (assumed[j] == 0.0) assumed[j] = 1.0;
  }
}

bool Scaling::lower(const Iterate& iterate) {
  const auto is_idle = [&](int j) { return known[j] > allowed_excess * iterate.magnitude(j); };
  bool any = false;
  for (int j = 0; j < iterate.variables(); ++j) any = any || is_idle(j);
  if (!any) return false;
  estimate(iterate);
  any = false;
  for (int j = 0; j < iterate.variables(); ++j) {
    if (found_[j] == 0.0 || known[j] <= allowed_excess * found_[j]) continue;
    known[j] = allowed_excess * found_[j];
    any = true;
  }
  return any;
}

}  // namespace etude::solve
