#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "etude/problem/arrays/shape.hpp"
#include "etude/problem/expression.hpp"

// Arrays of formulas, and NumPy's ways to arrange them. All throw InputError.

namespace etude::arrays {

/// An immutable array of formulas. Copies share the elements.
class Tensor {
 public:
  explicit Tensor(Expression scalar) : Tensor({}, {std::move(scalar)}) {}
  Tensor(Shape shape, std::vector<Expression> elements)
      : shape_(std::move(shape)),
        elements_(std::make_shared<const std::vector<Expression>>(std::move(elements))) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int rank() const { return static_cast<int>(shape_.size()); }
  [[nodiscard]] const std::vector<Expression>& elements() const { return *elements_; }
  [[nodiscard]] const Expression& operator[](std::size_t at) const { return (*elements_)[at]; }

  /// The elements at `offsets`, in that shape.
  [[nodiscard]] Tensor picked(Shape shape, const Offsets& offsets) const;

  [[nodiscard]] Tensor broadcast_to(const Shape& shape) const {
    return shape == shape_ ? *this : picked(shape, broadcast_offsets(shape_, shape));
  }

 private:
  Shape shape_;
  std::shared_ptr<const std::vector<Expression>> elements_;
};

struct Slice {
  std::optional<int> start;
  std::optional<int> stop;
  std::optional<int> step;
};

struct NewAxis {};

using Subscript = std::variant<int, Slice, NewAxis, std::vector<int>>;

/// `array[subscripts]`, of which one may be a list.
Tensor indexed(const Tensor& array, std::span<const Subscript> subscripts);

/// `[items]`
Tensor stacked(std::span<const Tensor> items);

Tensor transposed(const Tensor& array);

/// The matrix with this diagonal, or the diagonal of this matrix.
Tensor diagonal(const Tensor& array);

}  // namespace etude::arrays
