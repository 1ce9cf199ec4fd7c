#include "etude/integrate/radau_flow.hpp"

#include <limits>

namespace etude::integrate {
namespace {

using math::Simd;
using math::simd_width;

constexpr int stages = Radau::stages;

/// Newton's method ends within this share of each state. That is far below the
/// solver's tolerance, which needs a smooth function.
constexpr double newton_tolerance = by_precision(1e-10, 1e-5);
constexpr int most_newton_steps = 40;

/// A factorisation costs about as much as two steps, so it is held while each gains this factor.
constexpr double slowest_contraction = 0.1;

}  // namespace

RadauLayout::RadauLayout(const Chain& chain)
    : FlowLayout(chain), unknowns(stages * chain.shape.states) {
  const FlowShape& shape = chain.shape;
  matrix = take(static_cast<std::size_t>(stages) * stages * chain.factors.size);
  changes = take(unknowns);
  correction = take(unknowns);
  stage_gradients = take(static_cast<std::size_t>(stages) * chain.gradients.size);
  stage_jacobians = take(static_cast<std::size_t>(unknowns) * shape.columns());
  weights = take(shape.order == 2 ? shape.states * shape.scheme.stages() : 0);
}

void RadauFlow::begin(int count, const Lanes* const* inputs) {
  count_ = count;
  has_matrix_ = false;
  double* const numbers = point();
  Lanes* const output = rows_at(numbers);
  chain_.arguments(parameters_, count, inputs, &output);
  // Lanes that are not in use repeat the first, so that they are as sparse and converge as soon.
  for (std::ptrdiff_t i = shape_.states + shape_.held - 1; i >= 0; --i) {
    const double first = numbers[i * shape_.lanes];
    const int used = shape_.lanes == 1 ? 0 : count;
    std::fill(numbers + i * block_steps + used, numbers + (i + 1) * block_steps, first);
  }
  count_ = (count + simd_width - 1) / simd_width * simd_width;
  copy_states(numbers, row(layout_.start));
}

void RadauFlow::move(bool record) {
  double* const x = row(first_state_);
  copy_states(row(layout_.start), x);
  for (int first = 0; first < shape_.scheme.stages(); first += stages) {
    solve_stages(first);
    for (int s = record ? 0 : stages - 1; s < stages; ++s) {
      go_to_stage(first, s);
      if (record) copy_states(point(), tape(first + s));
    }
    copy_states(point(), x);
  }
  for (std::ptrdiff_t i = 0; shape_.lanes == 1 && i < shape_.states; ++i) x[i] = x[i * block_steps];
}

void RadauFlow::go_to_stage(int first_stage, int stage) const {
  for (int i = 0; i < shape_.states; ++i) {
    for (int lane = 0; lane < count_; lane += simd_width) {
      vector_at(point() + i * block_steps + lane) =
          vector_at(row(first_state_ + i) + lane) +
          vector_at(of_stage(arrays_.changes, i, stage) + lane);
    }
  }
  set_clock(first_stage + stage);
}

void RadauFlow::solve_stages(int first_stage) {
  if (!solve_with_held_matrix(first_stage)) solve_with_damping(first_stage);
}

bool RadauFlow::solve_with_held_matrix(int first_stage) {
  std::fill_n(row(arrays_.changes), arrays_.unknowns * block_steps, 0.0);
  Lanes last{};
  for (int step = 0;; ++step) {
    find_residuals(first_stage, !std::exchange(has_matrix_, true));
    bool converged = true;
    for (int lane = 0; lane < count_; lane += simd_width) {
      const Simd size = correct(lane, math::splat(1.0)).relative;
      const Simd before = std::exchange(vector_at(last.at + lane), size);
      const Simd slow = math::keep(size > slowest_contraction * before, size);
      if (step > 0 && math::max_of(slow) > newton_tolerance) return false;
      // What is left after this correction is smaller by as much again.
      const Simd left = size < slowest_contraction * before ? 2 * size * size / before : size;
      converged = converged && !(math::max_of(left) > newton_tolerance);
    }
    if (converged) return true;
  }
}

// Each lane halves its steps while its corrections do not shrink. One that finds no root is NaN.
void RadauFlow::solve_with_damping(int first_stage) {
  std::fill_n(row(arrays_.changes), arrays_.unknowns * block_steps, 0.0);
  Lanes last{};
  Lanes damping{};
  std::ranges::fill(damping.at, 1.0);
  for (int step = 0, converged = 0; converged < count_ && step <= most_newton_steps; ++step) {
    find_residuals(first_stage, true);
    converged = 0;
    for (int lane = 0; lane < count_; lane += simd_width) {
      Simd& length = vector_at(damping.at + lane);
      const auto [relative, absolute] = correct(lane, length);
      const Simd before = std::exchange(vector_at(last.at + lane), absolute);
      // Newton's method converges quadratically, so the correction after this one would be nothing.
      if (!(math::max_of(relative * relative) > 1e-4 * newton_tolerance)) converged += simd_width;
      const auto shrinks = (absolute < before) | (relative < 1e-3);
      if (step > 0) length = shrinks ? math::min(2 * length, math::splat(1.0)) : length / 2;
      if (step < most_newton_steps) continue;
      vector_at(of_stage(arrays_.changes, 0, stages - 1) + lane) +=
          math::keep(relative > 1e-6, math::splat(std::numeric_limits<double>::quiet_NaN()));
    }
  }
}

void RadauFlow::find_residuals(int first_stage, bool with_matrix) {
  double* const slope = row(layout_.slope + first_state_);
  for (int s = 0; s < stages; ++s) {
    go_to_stage(first_stage, s);
    call(with_matrix ? chain_.jacobian : chain_.rates, nullptr,
         {rows_at(slope), rows_at(row(gradients_of(s)))});
    for (int i = 0; i < shape_.states; ++i) {
      for (int lane = 0; lane < count_; lane += simd_width) {
        Simd sum{};
        for (int j = 0; j < stages; ++j)
          sum += Radau::inverse[s][j] * vector_at(of_stage(arrays_.changes, i, j) + lane);
        vector_at(of_stage(arrays_.correction, i, s) + lane) =
            vector_at(slope + i * block_steps + lane) - sum * (1.0 * shape_.scheme.substeps);
      }
    }
  }
  if (with_matrix) factorise();
}

// The largest change stands in, scaled down, for the size of a state that is all round-off.
RadauFlow::Size RadauFlow::correct(int lane, Simd damping) const {
  matrix(lane).solve(math::Slice(row(arrays_.correction) + lane), 1);
  Simd largest = math::splat(1e-290);
  for (int unknown = 0; unknown < arrays_.unknowns; ++unknown) {
    Simd& change = vector_at(row(arrays_.changes + unknown) + lane);
    change += damping * vector_at(row(arrays_.correction + unknown) + lane);
    largest = math::max(largest, math::abs(change));
  }
  Size size{};
  for (int i = 0; i < shape_.states; ++i) {
    Simd scale = math::abs(vector_at(row(first_state_ + i) + lane)) + 1e-5 * largest;
    Simd sum{};
    for (int s = 0; s < stages; ++s) {
      scale += math::abs(vector_at(of_stage(arrays_.changes, i, s) + lane));
      sum += math::abs(vector_at(of_stage(arrays_.correction, i, s) + lane));
    }
    size = {math::max(sum / scale, size.relative), size.absolute + sum};
  }
  return size;
}

void RadauFlow::factorise() const {
  for (int lane = 0; lane < count_; lane += simd_width)
    matrix(lane).factorise(math::Slice(row(gradients_of(0)) + lane));
}

void RadauFlow::factorise_on_tape(int first_stage) {
  for (int s = 0; s < stages; ++s) {
    copy_states(tape(first_stage + s), point());
    set_clock(first_stage + s);
    call(chain_.jacobian, nullptr,
         {rows_at(row(layout_.slope + first_state_)), rows_at(row(gradients_of(s)))});
  }
  factorise();
}

// Before a substep, lambda = sum(inverse[s][j] mu[s]) / h.
void RadauFlow::weigh_stages(const Lanes* const* inputs) {
  double* const lambda = row(layout_.adjoints);
  Lanes* const output = rows_at(lambda);
  chain_.weights(parameters_, count_, inputs, &output);
  for (int first = shape_.scheme.stages() - stages; first >= 0; first -= stages) {
    factorise_on_tape(first);
    std::fill_n(row(arrays_.correction), arrays_.unknowns * block_steps, 0.0);
    for (int i = 0; i < shape_.states; ++i)
      std::copy_n(lambda + i * block_steps, count_, of_stage(arrays_.correction, i, stages - 1));
    for (int lane = 0; lane < count_; lane += simd_width) {
      matrix(lane).solve_transposed(math::Slice(row(arrays_.correction) + lane));
      for (int i = 0; i < shape_.states; ++i) {
        Simd sum{};
        for (int s = 0; s < stages; ++s) {
          const Simd mu = vector_at(of_stage(arrays_.correction, i, s) + lane);
          vector_at(row(arrays_.weights + (first + s) * shape_.states + i) + lane) = mu;
          for (const double factor : Radau::inverse[s]) sum += factor * mu;
        }
        vector_at(lambda + i * block_steps + lane) = sum * (1.0 * shape_.scheme.substeps);
      }
    }
  }
}

void RadauFlow::differentiate() {
  clear_derivatives();
  if (shape_.order < 2) copy_states(row(layout_.start), row(first_state_));
  for (int first = 0; first < shape_.scheme.stages(); first += stages) {
    if (shape_.order == 2) {
      factorise_on_tape(first);
    } else {
      solve_stages(first);
      find_residuals(first, true);
      copy_states(point(), row(first_state_));
    }
    carry_jacobian(first);
  }
}

void RadauFlow::carry_jacobian(int first_stage) const {
  const int columns = shape_.columns();
  const auto changes_of = [&](int unknown) {
    return row(arrays_.stage_jacobians + static_cast<std::size_t>(unknown) * columns);
  };
  std::copy(row(0), row(first_state_), row(layout_.stage));
  for (int s = 0; s < stages; ++s) {
    for (int lane = 0; lane < count_; lane += simd_width)
      multiply(chain_.gradients, gradients_of(s), shape_.states, layout_.slope, lane);
    for (int i = 0; i < shape_.states; ++i) {
      std::copy_n(row(layout_.slope + shape_.jacobian_row(i, 0)), columns * block_steps,
                  changes_of(stages * i + s));
    }
  }
  for (int lane = 0; lane < count_; lane += simd_width)
    matrix(lane).solve(math::Slice(changes_of(0) + lane), columns);

  for (int s = shape_.order == 2 ? 0 : stages - 1; s < stages; ++s) {
    for (int i = 0; i < shape_.states; ++i) {
      const int first_row = shape_.jacobian_row(i, 0);
      std::transform(row(first_row), row(first_row + columns), changes_of(stages * i + s),
                     row(layout_.stage + first_row), [](double a, double b) { return a + b; });
    }
    if (shape_.order < 2) continue;
    copy_states(tape(first_stage + s), point());
    set_clock(first_stage + s);
    call(chain_.derivatives, row(arrays_.weights + (first_stage + s) * shape_.states),
         {rows_at(row(layout_.slope + first_state_)), rows_at(row(layout_.gradients)),
          rows_at(row(layout_.hessian))});
    for (int lane = 0; lane < count_; lane += simd_width) add_hessian(lane);
  }
  std::copy(row(layout_.stage), row(layout_.stage + first_state_), row(0));
}

}  // namespace etude::integrate
