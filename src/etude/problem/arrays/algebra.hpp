#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "etude/problem/arrays/tensor.hpp"

namespace etude::arrays {

enum class Reduction : std::uint8_t { sum, sum_of_squares, norm_1, norm_2, norm_inf, min, max };

/// NumPy's arithmetic on arrays of formulas. It counts its operations, and refuses too many before
/// it makes them. All throw InputError.
class Algebra {
 public:
  void count(std::size_t operations);

  /// `node`'s operation on each element of the arguments, broadcast together.
  Tensor elementwise(const Expression& node, std::span<const Tensor> arguments);

  Tensor matmul(const Tensor& a, const Tensor& b);
  Tensor dot(const Tensor& a, const Tensor& b);

  /// Along the last axis. Of two plane vectors, it is the one component out of their plane.
  Tensor cross(const Tensor& a, const Tensor& b);

  /// Along one axis, or else over all elements.
  Tensor reduced(Reduction reduction, const Tensor& array, std::optional<int> axis);

 private:
  std::size_t operations_ = 0;
};

}  // namespace etude::arrays
