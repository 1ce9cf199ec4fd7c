#include "etude/solve/newton.hpp"

#include <cmath>

#include "etude/math/cholesky.hpp"
#include "etude/math/features.hpp"

namespace etude::solve {
namespace {

/// Damping the states as much as the controls would pile up in the costates, step after step.
constexpr double state_damping_share = 1e-3;

/// The rows' weights rest on the cost's gradient, but on no less than this share of its curvature,
/// so that they stay stiff near a plan that costs nothing.
constexpr double least_row_unit = 1e-3;

}  // namespace

Newton::Newton(Iterate& iterate, int max_steps, std::pmr::memory_resource* memory)
    : iterate_(iterate),
      step_size_(layout().size()),
      factors_((max_steps + 1) * step_size_, memory),
      memo_(iterate, max_steps, memory),
      scratch_(iterate.model.riccati.scratch, memory),
      damping_(iterate.variables(), memory),
      kinks_{SecantDamping(iterate.path, iterate.model.has_one_minimum() ? 0 : max_steps, memory),
             SecantDamping(iterate.end, 1, memory)},
      corrected_defects_(iterate.model.states, max_steps, memory),
      step_jacobian_(iterate.dynamics.jacobian.stride(), Blocks::alike, memory),
      step_hessian_(iterate.model.path.hessian.size, Blocks::alike, memory),
      start_factor_(static_cast<std::size_t>(iterate.model.states) * iterate.model.states, memory) {
}

bool Newton::damps_kinks() const { return features::local_minima && damps_kinks_; }

void Newton::damp_kinks(bool on) {
  damps_kinks_ = on && !iterate_.model.has_one_minimum();
  if (!damps_kinks()) return;
  for (const SecantDamping& kinks : kinks_) kinks.reset();
}

void Newton::update_kinks(double alpha) const {
  if (!damps_kinks()) return;
  for (const SecantDamping& kinks : kinks_) {
    kinks.update(alpha, iterate_.scale.data(), iterate_.scales.gradient);
  }
}

void Newton::assemble(bool exact) {
  if (damps_kinks()) {
    for (const SecantDamping& kinks : kinks_) kinks.apply();
  }
  if (exact) iterate_.dynamics.add_curvature();
  for (Stage* stage : {&iterate_.path, &iterate_.end}) {
    // Without its curvature, a smoothed kink is as sharp as it was.
    if (exact || stage->kinks.is_smoothed()) stage->add_curvature();
  }
  const CostScales& scales = iterate_.scales;
  const double unit = std::max(scales.gradient, least_row_unit * scales.curvature);
  for (Barrier& barrier : iterate_.barriers) barrier.add_to_hessian(unit, scales.gap);
}

void Newton::set_right_side(double mu, bool corrector) {
  for (Stage* stage : {&iterate_.path, &iterate_.end}) {
    stage->right_side.copy(stage->residual, stage->count);
  }
  for (Barrier& barrier : iterate_.barriers) barrier.add_to_right_side(mu, corrector);
}

RiccatiData Newton::data(const Blocks& defects) const {
  return {.steps = iterate_.steps(),
          .jacobian = iterate_.dynamics.jacobian.data(),
          .jacobian_stride = iterate_.dynamics.jacobian.stride(),
          .hessian = iterate_.path.hessian.data(),
          .damping = damping_.data(),
          .gradient = iterate_.path.right_side.data(),
          .defects = defects.data(),
          .factors = factors_.data(),
          .step = iterate_.path.step.data(),
          .costate_step = iterate_.dynamics.costate_step.data(),
          .scratch = scratch_.data()};
}

void Newton::set_end_gradient() const {
  double* const gradient = factors(iterate_.steps()) + layout().value_gradient();
  for (int i = 0; i < layout().states; ++i) gradient[i] = iterate_.end.right_side(0, i);
}

void Newton::start_recursion(double regularisation) {
  const double unit = regularisation * iterate_.scales.cost / iterate_.steps();
  for (int j = 0; j < iterate_.variables(); ++j) {
    const bool chosen = j >= layout().states || iterate_.is_free(j);
    damping_[j] =
        (chosen ? 1.0 : state_damping_share) * unit / (iterate_.scale[j] * iterate_.scale[j]);
  }
  double* const last = factors(iterate_.steps());
  std::fill_n(last, layout().gains(), 0.0);
  const Pattern& pattern = iterate_.end.table.hessian;
  for (int e = 0; e < pattern.size; ++e) {
    const auto [row, column] = pattern.entries[e];
    const double value = iterate_.end.hessian(0, e) + (row == column ? damping_[row] : 0.0);
    last[row * layout().width + column] = value;
    last[column * layout().width + row] = value;
  }
  set_end_gradient();
}

bool Newton::factorise(double regularisation) {
  if (regularisation == 0.0 && memo_.repeats()) {
    sweep(iterate_.dynamics.defects);
    return factorise_free_start();
  }
  start_recursion(regularisation);
  const bool convex = iterate_.model.riccati.factorise(data(iterate_.dynamics.defects));
  if (!convex || regularisation != 0.0) memo_.forget();
  return convex && factorise_free_start();
}

// A control with the column b of the Jacobian and the weight r takes out the share
// b'Pb / (r + b'Pb) of an error. P is known only once the later steps are factorised.
bool Newton::factorise_detuned(double regularisation, double response_steps) {
  memo_.forget();
  start_recursion(regularisation);
  const Blocks& jacobian = iterate_.dynamics.jacobian;
  const Pattern& pattern = iterate_.model.dynamics.jacobian;
  const std::span entries(pattern.entries, pattern.size);
  RiccatiData one = data(iterate_.dynamics.defects);
  one.steps = 1;
  if (jacobian.stride() > 0) one.jacobian = step_jacobian_.data();
  one.hessian = step_hessian_.data();
  for (int k = iterate_.steps() - 1; k >= 0; --k) {
    for (int e = 0; e < step_jacobian_.rows(); ++e) step_jacobian_(0, e) = jacobian(k, e);
    for (int e = 0; e < step_hessian_.rows(); ++e)
      step_hessian_(0, e) = iterate_.path.hessian(k, e);
    for (int j = layout().states; j < iterate_.variables(); ++j) {
      const auto column = std::ranges::equal_range(entries, j, {}, &Entry::column);
      double effect = damping_[j];  // and b'Pb
      for (const Entry& a : column) {
        const double* const value = factors(k + 1) + std::ptrdiff_t{a.row} * layout().width;
        for (const Entry& b : column) {
          effect += jacobian(k, static_cast<int>(&a - pattern.entries)) * value[b.row] *
                    jacobian(k, static_cast<int>(&b - pattern.entries));
        }
      }
      double& weight = step_hessian_(0, iterate_.path.diagonal[j]);
      weight = std::max(weight, (response_steps - 1.0) * effect);
    }
    one.factors = factors(k);
    if (!iterate_.model.riccati.factorise(one)) return false;
  }
  return factorise_free_start();
}

double Newton::share(int step, int control) const {
  const Pattern& pattern = iterate_.model.dynamics.jacobian;
  double sum = 0.0;
  for (int e = 0; e < pattern.size; ++e) {
    const auto [row, column] = pattern.entries[e];
    if (column != layout().states + control) continue;
    sum -= gains(step, control)[row] * iterate_.dynamics.jacobian(step, e);
  }
  return sum;
}

void Newton::sweep(const Blocks& defects) {
  set_end_gradient();
  iterate_.model.riccati.backward(data(defects));
}

bool Newton::factorise_free_start() {
  if (!features::free_states) return true;
  const auto free = iterate_.task().free_states;
  const std::size_t n = free.size();
  for (std::size_t a = 0; a < n; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      start_factor_[a * n + b] = factors(0)[free[a] * layout().width + free[b]];
    }
  }
  return factorise_cholesky(start_factor_.data(), n);
}

// The free states minimise the value at step 0, given the others.
void Newton::choose_free_start() const {
  const auto free = iterate_.task().free_states;
  const std::size_t n = free.size();
  const Blocks& step = iterate_.path.step;
  for (std::size_t a = 0; a < n; ++a) {
    double sum = -factors(0)[layout().value_gradient() + free[a]];
    for (int i = 0; i < layout().states; ++i) {
      if (!iterate_.is_free(i)) sum -= factors(0)[free[a] * layout().width + i] * step(0, i);
    }
    step(0, free[a]) = sum;
  }
  solve_cholesky(start_factor_.data(), n,
                 [&](std::size_t a) -> double& { return step(0, free[a]); });
}

void Newton::forward(const Blocks& defects, std::span<const double> start_change) {
  const Blocks& step = iterate_.path.step;
  for (int i = 0; i < layout().states; ++i)
    step(0, i) = start_change.empty() ? 0.0 : start_change[i];
  if (features::free_states) choose_free_start();
  iterate_.model.riccati.forward(data(defects));
  for (int i = 0; i < layout().states; ++i) iterate_.end.step(0, i) = step(iterate_.steps(), i);
}

SlackStep Newton::correct(double alpha, bool again, bool closes_room) {
  const Dynamics& dynamics = iterate_.dynamics;
  const Blocks& earlier = again ? corrected_defects_ : dynamics.defects;
  for (int k = 0; k < iterate_.steps(); k += simd_width) {
    for (int i = 0; i < layout().states; ++i) {
      corrected_defects_[k][i] = alpha * earlier[k][i] + dynamics.trial_defects[k][i];
    }
  }
  for (Barrier& barrier : iterate_.barriers) barrier.correct(alpha, closes_room);
  sweep(corrected_defects_);
  return direction(corrected_defects_);
}

SlackStep Newton::direction(const Blocks& defects) {
  forward(defects);
  SlackStep slacks;
  for (Barrier& barrier : iterate_.barriers) barrier.follow(slacks);
  return slacks;
}

}  // namespace etude::solve
