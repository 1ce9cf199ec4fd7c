#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "etude/integrate/chain.hpp"
#include "etude/math/simd.hpp"

namespace etude::integrate {

inline Lanes* rows_at(double* numbers) { return reinterpret_cast<Lanes*>(numbers); }
inline math::Simd& vector_at(double* numbers) { return *reinterpret_cast<math::Simd*>(numbers); }

/// Where each array that all methods have begins in the scratch, in rows.
struct FlowLayout {
  explicit FlowLayout(const Chain& chain);
  std::size_t take(std::size_t rows) { return std::exchange(size, size + rows); }

  std::size_t size = 0;
  std::size_t stage, slope, sum, gradients, hessian, product, tape, start, adjoints;
};

/// What explicit and implicit methods share of the flow of one block of steps. With S = dx/dv for
/// the flow's columns v, their vectors hold S and then x, and S moves at df/dx S + df/dv.
class FlowBlock {
 protected:
  FlowBlock(const Chain& chain, double* scratch, const double* parameters, int lanes)
      : chain_(chain),
        shape_(chain.shape),
        layout_(chain),
        scratch_(scratch),
        parameters_(parameters),
        lanes_(lanes),
        first_state_(shape_.state_row(0)) {}

  [[nodiscard]] double* row(std::size_t index) const { return scratch_ + index * lanes_; }
  [[nodiscard]] double* point() const { return row(layout_.stage + first_state_); }
  [[nodiscard]] double* tape(std::size_t stage) const {
    return row(layout_.tape + stage * shape_.states);
  }
  void copy_states(const double* from, double* to) const {
    std::copy_n(from, shape_.states * lanes_, to);
  }

  void set_clock(int stage) const {
    std::fill_n(point() + (shape_.states + shape_.held) * lanes_, lanes_,
                shape_.scheme.elapsed(stage));
  }

  void call(const Kernel& kernel, double* mu, const std::array<Lanes*, 3>& outputs) const {
    const std::array<const Lanes*, 2> inputs{rows_at(point()), rows_at(mu)};
    kernel(parameters_, count_, inputs.data(), outputs.data());
  }

  /// Gives S and the Hessian their values at the start.
  void clear_derivatives() const;

  /// out = matrix' Z, where Z = d(x, w)/dv at this stage: S, and below it rows of the identity.
  void multiply(const Pattern& pattern, std::size_t matrix, int rows, std::size_t out,
                int lane) const;

  /// Adds Z' (the Hessian of mu' f) Z to the lower triangle of the flow's Hessian.
  void add_hessian(int lane) const;

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  const Chain& chain_;
  const FlowShape shape_;
  const FlowLayout layout_;
  double* const scratch_;
  const double* const parameters_;
  const int lanes_;  ///< the numbers in a row of the scratch
  const int first_state_;
  int count_ = 0;
  // NOLINTEND(*-non-private-member-variables-in-classes)
};

}  // namespace etude::integrate
