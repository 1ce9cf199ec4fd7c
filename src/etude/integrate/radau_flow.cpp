#include "etude/integrate/radau_flow.hpp"

namespace etude::integrate {
namespace {

using math::Simd;
using math::simd_width;

constexpr int stages = Radau::stages;

/// Newton's method ends at a correction of this share of each state. What is left is far below the
/// solver's tolerance, which needs a smooth function.
constexpr double newton_tolerance = 1e-10;
constexpr int most_newton_steps = 40;

/// A factorisation costs about as much as three steps, so it is kept while each gains this factor.
constexpr double slowest_contraction = 0.05;

bool is_zero(Simd a) { return math::max_of(math::abs(a)) == 0.0; }

}  // namespace

RadauLayout::RadauLayout(const Chain& chain)
    : FlowLayout(chain), unknowns(stages * chain.shape.states) {
  const FlowShape& shape = chain.shape;
  for (int e = 0; e < chain.gradients.size; ++e) {
    const auto [variable, state] = chain.gradients.entries[e];
    if (variable >= shape.states) continue;
    below = std::max(below, stages * (state - variable));
    above = std::max(above, stages * (variable - state));
  }
  pitch = std::min(below + above, unknowns);
  matrix = take((pitch + 1) * unknowns);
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

// Each lane halves its steps while its corrections do not shrink.
void RadauFlow::solve_stages(int first_stage) {
  std::fill_n(row(arrays_.changes), arrays_.unknowns * block_steps, 0.0);
  Lanes last{};
  Lanes damping{};
  std::ranges::fill(damping.at, 1.0);
  for (int step = 0; step < most_newton_steps; ++step) {
    find_residuals(first_stage, !has_matrix_);
    has_matrix_ = true;
    bool converged = true;
    for (int lane = 0; lane < count_; lane += simd_width) {
      Simd& length = vector_at(damping.at + lane);
      const Simd size = correct(lane, length);
      const Simd open = math::keep(size > newton_tolerance, size);
      const Simd before = std::exchange(vector_at(last.at + lane), size);
      converged = converged && is_zero(open);
      if (step == 0) continue;
      if (!is_zero(math::keep(open > slowest_contraction * before, open))) has_matrix_ = false;
      if (step > 1) length = open < before ? math::min(2 * length, math::splat(1.0)) : length / 2;
    }
    if (converged) return;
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
          sum += radau.inverse[s][j] * vector_at(of_stage(arrays_.changes, i, j) + lane);
        vector_at(of_stage(arrays_.correction, i, s) + lane) =
            vector_at(slope + i * block_steps + lane) - sum * (1.0 * shape_.scheme.substeps);
      }
    }
  }
  for (int lane = 0; with_matrix && lane < count_; lane += simd_width) factorise(lane);
}

// Gives the correction's size beside each state's. The largest change stands in, scaled down, for
// the size of a state that is all round-off.
Simd RadauFlow::correct(int lane, Simd damping) const {
  solve(lane, 1, [&](int unknown) { return row(arrays_.correction + unknown) + lane; });
  Simd largest = math::splat(1e-290);
  for (int unknown = 0; unknown < arrays_.unknowns; ++unknown) {
    Simd& change = vector_at(row(arrays_.changes + unknown) + lane);
    change += damping * vector_at(row(arrays_.correction + unknown) + lane);
    largest = math::max(largest, math::abs(change));
  }
  Simd size{};
  for (int i = 0; i < shape_.states; ++i) {
    Simd scale = math::abs(vector_at(row(first_state_ + i) + lane)) + 1e-5 * largest;
    Simd sum{};
    for (int s = 0; s < stages; ++s) {
      scale += math::abs(vector_at(of_stage(arrays_.changes, i, s) + lane));
      sum += math::abs(vector_at(of_stage(arrays_.correction, i, s) + lane));
    }
    size = math::max(sum / scale, size);
  }
  return size;
}

// M = L U without pivoting, which lanes cannot share: the principal minors of `inverse` are
// positive, and a decaying mode only adds to them. It keeps -L, -U and the pivots' reciprocals.
void RadauFlow::factorise(int lane) const {
  const int size = arrays_.unknowns;
  const auto at = [&](int i, int j) -> Simd& { return vector_at(entry(i, j) + lane); };
  for (int i = 0; i < size; ++i) {
    for (int j = std::max(0, i - arrays_.below); j < std::min(size, i + arrays_.above + 1); ++j)
      at(i, j) = Simd{};
    for (int j = 0; j < stages; ++j)
      at(i, i - i % stages + j) -= radau.inverse[i % stages][j] * shape_.scheme.substeps;
  }
  for (int e = 0; e < chain_.gradients.size; ++e) {
    const auto [variable, state] = chain_.gradients.entries[e];
    for (int s = 0; variable < shape_.states && s < stages; ++s)
      at(stages * state + s, stages * variable + s) += vector_at(row(gradients_of(s) + e) + lane);
  }
  for (int k = 0; k < size; ++k) {
    const Simd reciprocal = at(k, k) = -1.0 / at(k, k);
    int end = std::min(size, k + arrays_.above + 1);
    while (end > k + 1 && is_zero(at(k, end - 1))) --end;
    for (int i = k + 1; i < std::min(size, k + arrays_.below + 1); ++i) {
      const Simd factor = at(i, k) *= reciprocal;
      if (is_zero(factor)) continue;
      double* const target = entry(i, 0) + lane;
      double* const source = entry(k, 0) + lane;
      for (int j = (k + 1) * block_steps; j < end * block_steps; j += block_steps)
        vector_at(target + j) += factor * vector_at(source + j);
    }
  }
}

template <class RowOf>
void RadauFlow::solve(int lane, int columns, const RowOf& row_of) const {
  const int size = arrays_.unknowns;
  const auto add_terms = [&](int i, int first, int last) {
    double* const factors = entry(i, 0) + lane;
    combine<true>(row_of(i), columns, first, last,
                  [&](int j) { return std::pair(factors + j * block_steps, row_of(j)); });
  };
  for (int i = 0; i < size; ++i) add_terms(i, std::max(0, i - arrays_.below), i);
  for (int i = size - 1; i >= 0; --i) {
    add_terms(i, i + 1, std::min(size, i + arrays_.above + 1));
    for (int j = 0; j < columns; ++j)
      vector_at(row_of(i) + j * block_steps) *= vector_at(entry(i, i) + lane);
  }
}

void RadauFlow::solve_transposed(int lane) const {
  const int size = arrays_.unknowns;
  const auto at = [&](int i, int j) { return vector_at(entry(i, j) + lane); };
  const auto y = [&](int i) -> Simd& { return vector_at(row(arrays_.correction + i) + lane); };
  for (int i = 0; i < size; ++i) {
    const Simd known = y(i) *= at(i, i);
    for (int j = i + 1; j < std::min(size, i + arrays_.above + 1); ++j) y(j) += at(i, j) * known;
  }
  for (int i = size - 1; i >= 0; --i) {
    const Simd known = y(i);
    for (int j = std::max(0, i - arrays_.below); j < i; ++j) y(j) += at(i, j) * known;
  }
}

void RadauFlow::factorise_on_tape(int first_stage) {
  for (int s = 0; s < stages; ++s) {
    copy_states(tape(first_stage + s), point());
    set_clock(first_stage + s);
    call(chain_.jacobian, nullptr,
         {rows_at(row(layout_.slope + first_state_)), rows_at(row(gradients_of(s)))});
  }
  for (int lane = 0; lane < count_; lane += simd_width) factorise(lane);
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
      solve_transposed(lane);
      for (int i = 0; i < shape_.states; ++i) {
        Simd sum{};
        for (int s = 0; s < stages; ++s) {
          const Simd mu = vector_at(of_stage(arrays_.correction, i, s) + lane);
          vector_at(row(arrays_.weights + (first + s) * shape_.states + i) + lane) = mu;
          for (const double factor : radau.inverse[s]) sum += factor * mu;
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
    solve(lane, columns, [&](int unknown) { return changes_of(unknown) + lane; });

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
