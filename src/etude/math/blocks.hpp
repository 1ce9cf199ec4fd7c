#pragma once

#include <algorithm>
#include <utility>

#include "etude/math/buffer.hpp"
#include "etude/math/rows.hpp"
#include "etude/math/simd.hpp"

namespace etude::math {

/// The rows at `simd_width` consecutive steps.
class Slice {
 public:
  explicit Slice(double* first) : first_(first) {}
  Simd& operator[](int row) const {
    return *reinterpret_cast<Simd*>(first_ + static_cast<std::ptrdiff_t>(row) * block_steps);
  }

 private:
  double* first_;
};

/// Some rows of numbers for each step, in blocks of steps. Elementwise work is then vectorised
/// across steps, while one step's numbers stay near each other for the Riccati recursion.
class Blocks {
 public:
  /// For `max_steps`: all steps have the same numbers, so that one block serves any count of them.
  static constexpr int alike = -1;

  Blocks(int rows, int max_steps, std::pmr::memory_resource* memory)
      : rows_(rows),
        stride_(max_steps == alike ? 0 : rows),
        lanes_(size(max_steps), narrow_size(max_steps) * sizeof(double), memory) {}

  [[nodiscard]] int rows() const { return rows_; }
  /// The rows from one block to the next.
  [[nodiscard]] int stride() const { return stride_; }
  [[nodiscard]] Lanes* data() const { return lanes_.data(); }
  double& operator()(int step, int row) const {
    return column(data(), stride_, step)[static_cast<std::ptrdiff_t>(row) * block_steps];
  }

  /// `step` is a multiple of `simd_width`.
  Slice operator[](int step) const { return Slice(column(data(), stride_, step)); }

  void swap(Blocks& other) noexcept { lanes_.swap(other.lanes_); }
  void zero(int steps) const { std::fill_n(data(), size(steps), Lanes{}); }
  void copy(const Blocks& from, int steps) const { std::copy_n(from.data(), size(steps), data()); }

  /// Gives a row one value at the first `steps`.
  void fill(int row, int steps, double value) const {
    for (int step = 0; step < steps; step += simd_width) (*this)[step][row] = splat(value);
  }

  /// Fills rows from `first_row` on, with at most `count` of the values' columns.
  void load(Rows values, int steps, int first_row, int count) const {
    for (int step = 0; step < steps; ++step) {
      const auto row = values[step];
      for (int i = 0; i < count; ++i) (*this)(step, first_row + i) = row[i];
    }
  }

  void store(int first_row, MutableRows values) const {
    for (int step = 0; step < values.rows; ++step) {
      const auto row = values[step];
      for (int i = 0; i < values.columns; ++i) row[i] = (*this)(step, first_row + i);
    }
  }

 private:
  /// There is room for a step N, and for reading a vector of any width beyond it.
  [[nodiscard]] std::size_t size(int steps) const {
    if (block_steps == 1) return narrow_size(steps);
    return static_cast<std::size_t>(steps / block_steps + 1) * stride_ + rows_;
  }
  [[nodiscard]] std::size_t narrow_size(int steps) const {
    return static_cast<std::size_t>(steps) * stride_ + rows_;
  }

  int rows_;
  int stride_;
  Buffer<Lanes> lanes_;
};

/// Which of the vector's steps, from `step` on, lie before `end`.
ETUDE_INLINE Mask before(int end, int step) {
  Simd index{};
  for (int lane = 0; lane < simd_width; ++lane) index[lane] = lane;
  return index < static_cast<double>(end - step);
}

/// The vector that begins `Offset` lanes into `a` and runs on into `b`.
template <int Offset>
ETUDE_INLINE Simd window(Simd a, Simd b) {
#if ETUDE_VECTORS
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(a, b, (Lane + Offset)...);
  }
  (std::make_integer_sequence<int, simd_width>{});
#else
  return Offset == 0 ? a : b;
#endif
}

}  // namespace etude::math
