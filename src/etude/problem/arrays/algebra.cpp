#include "etude/problem/arrays/algebra.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "etude/base/error.hpp"
#include "etude/problem/limits.hpp"

namespace etude::arrays {
namespace {

bool is_literal_zero(const Expression& it) { return it.op() == Op::number && it.number() == 0; }

/// Zeros that were written out are left out, so that a sparse matrix gives short formulas.
Expression inner_product(const Expression* a, const Expression* b, std::size_t b_stride,
                         std::size_t length) {
  std::optional<Expression> sum;
  for (std::size_t i = 0; i < length; ++i) {
    if (is_literal_zero(a[i]) || is_literal_zero(b[i * b_stride])) continue;
    const Expression product = a[i] * b[i * b_stride];
    sum = sum ? *sum + product : product;
  }
  return sum ? *sum : Expression(0.0);
}

Shape without_last(const Shape& shape, int axes) {
  return {shape.begin(), shape.end() - std::min<long>(axes, std::ssize(shape))};
}

Expression reduction_of(Reduction reduction, std::vector<Expression> terms) {
  using enum Reduction;
  if (reduction == norm_2 && terms.size() == 1) reduction = norm_1;
  const Expression two = 2.0;
  for (Expression& term : terms) {
    if (reduction == sum_of_squares || reduction == norm_2) term = {Op::power, {term, two}};
    if (reduction == norm_1 || reduction == norm_inf) term = {Op::abs, {term}};
  }
  Op op = Op::add;
  if (reduction == min) op = Op::min;
  if (reduction == max || reduction == norm_inf) op = Op::max;
  Expression result = terms[0];
  for (const Expression& term : std::span(terms).subspan(1)) result = {op, {result, term}};
  return reduction == norm_2 ? Expression(Op::sqrt, {result}) : result;
}

}  // namespace

void Algebra::count(std::size_t operations) {
  operations_ += operations;
  if (operations_ <= limits::operations) return;
  throw InputError(fmt::format("the arrays take over {} operations", limits::operations));
}

Tensor Algebra::elementwise(const Expression& node, std::span<const Tensor> arguments) {
  Shape shape;
  for (const Tensor& argument : arguments) shape = broadcast_shape(shape, argument.shape());
  const std::size_t size = size_of(shape);
  count(size * arguments.size() / 2 + 1);
  std::vector<Tensor> stretched;
  for (const Tensor& argument : arguments) stretched.push_back(argument.broadcast_to(shape));
  std::vector<Expression> elements;
  elements.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    std::vector<Expression> operands;
    operands.reserve(stretched.size());
    for (const Tensor& argument : stretched) operands.push_back(argument[i]);
    elements.push_back(node.op() == Op::negate
                           ? -operands[0]
                           : Expression(node.op(), std::move(operands), node.name()));
  }
  return {std::move(shape), std::move(elements)};
}

Tensor Algebra::matmul(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.shape().back() != b.shape()[std::max(b.rank() - 2, 0)]) {
    throw InputError(fmt::format("no matrix product of the shapes {} and {}{}",
                                 shape_text(a.shape()), shape_text(b.shape()),
                                 a.rank() == 0 || b.rank() == 0 ? " (a number takes *)" : ""));
  }
  const std::size_t inner = a.shape().back();
  const std::size_t rows = a.rank() > 1 ? a.shape()[a.rank() - 2] : 1;
  const std::size_t columns = b.rank() > 1 ? b.shape().back() : 1;
  Shape shape = broadcast_shape(without_last(a.shape(), 2), without_last(b.shape(), 2));
  const Offsets left = broadcast_offsets(without_last(a.shape(), 2), shape);
  const Offsets right = broadcast_offsets(without_last(b.shape(), 2), shape);
  if (a.rank() > 1) shape.push_back(static_cast<int>(rows));
  if (b.rank() > 1) shape.push_back(static_cast<int>(columns));
  count(2 * size_of(shape) * inner);
  std::vector<Expression> elements;
  for (std::size_t k = 0; k < left.size(); ++k) {
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) {
        elements.push_back(inner_product(&a[(left[k] * rows + i) * inner],
                                         &b[right[k] * inner * columns + j], columns, inner));
      }
    }
  }
  return {std::move(shape), std::move(elements)};
}

Tensor Algebra::dot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return elementwise({Op::multiply, {}}, std::array{a, b});
  if (a.rank() == 1 || b.rank() <= 2) return matmul(a, b);
  Shape rows = a.shape();  // each of which meets every matrix of b
  rows.insert(rows.end() - 1, b.rank() - 1, 1);
  const Tensor product = matmul({rows, a.elements()}, b);
  Shape shape = product.shape();
  shape.erase(shape.end() - 2);
  return {shape, product.elements()};
}

Tensor Algebra::cross(const Tensor& a, const Tensor& b) {
  const int length = a.rank() > 0 ? a.shape().back() : 0;
  if (b.rank() == 0 || b.shape().back() != length || (length != 2 && length != 3)) {
    throw InputError(fmt::format("cross() takes two vectors of 3 or of 2, not the shapes {} and {}",
                                 shape_text(a.shape()), shape_text(b.shape())));
  }
  const Shape shape = broadcast_shape(a.shape(), b.shape());
  count(3 * size_of(shape));
  const Tensor u = a.broadcast_to(shape);
  const Tensor v = b.broadcast_to(shape);
  std::vector<Expression> elements;
  for (std::size_t at = 0; at < u.elements().size(); at += length) {
    for (std::size_t k = length == 2 ? 2 : 0; k < 3; ++k) {
      const std::size_t i = at + (k + 1) % 3;
      const std::size_t j = at + (k + 2) % 3;
      elements.push_back(u[i] * v[j] - u[j] * v[i]);
    }
  }
  return {length == 2 ? without_last(shape, 1) : shape, std::move(elements)};
}

Tensor Algebra::reduced(Reduction reduction, const Tensor& array, std::optional<int> axis) {
  count(2 * array.elements().size());
  if (!axis) return Tensor(reduction_of(reduction, array.elements()));
  if (*axis < -array.rank() || *axis >= array.rank()) {
    throw InputError(fmt::format("the shape {} has no axis {}", shape_text(array.shape()), *axis));
  }
  const int along = *axis < 0 ? *axis + array.rank() : *axis;
  Shape shape = array.shape();
  std::vector<Offsets> axes = axis_offsets(shape);
  const Offsets steps = axes[along];
  axes.erase(axes.begin() + along);
  shape.erase(shape.begin() + along);
  std::vector<Expression> elements;
  for (const std::size_t first : combined_offsets(axes)) {
    std::vector<Expression> terms;
    for (const std::size_t step : steps) terms.push_back(array[first + step]);
    elements.push_back(reduction_of(reduction, std::move(terms)));
  }
  return {std::move(shape), std::move(elements)};
}

}  // namespace etude::arrays
