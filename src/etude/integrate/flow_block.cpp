#include "etude/integrate/flow_block.hpp"

namespace etude::integrate {
namespace {

/// out[j] (+)= the sum of factor * row[j] over `term(first)` to `term(last - 1)`, for j from
/// `column` on, in as many whole panels as end by `end`. Returns where it stopped.
template <int Panel, bool Add, class Term>
int add_panels(double* out, int column, int end, int first, int last, const Term& term) {
  for (; column + Panel <= end; column += Panel) {
    math::Simd sums[Panel];  // NOLINT(modernize-avoid-c-arrays): std::array drops Simd's attributes
#pragma GCC unroll 8
    for (int j = 0; j < Panel; ++j) {
      sums[j] = Add ? vector_at(out + (column + j) * block_steps) : math::Simd{};
    }
    for (int e = first; e < last; ++e) {
      const auto [factor, source] = term(e);
#pragma GCC unroll 8
      for (int j = 0; j < Panel; ++j) {
        sums[j] += vector_at(factor) * vector_at(source + (column + j) * block_steps);
      }
    }
#pragma GCC unroll 8
    for (int j = 0; j < Panel; ++j) vector_at(out + (column + j) * block_steps) = sums[j];
  }
  return column;
}

template <bool Add, class Term>
void combine(double* out, int columns, int first, int last, const Term& term) {
  int column = add_panels<8, Add>(out, 0, columns, first, last, term);
  column = add_panels<4, Add>(out, column, columns, first, last, term);
  add_panels<1, Add>(out, column, columns, first, last, term);
}

}  // namespace

FlowLayout::FlowLayout(const Chain& chain) {
  const FlowShape& shape = chain.shape;
  const int moving = shape.state_row(shape.states);
  const std::size_t second = shape.order == 2 ? 1 : 0;
  take(shape.rows());
  stage = take(moving + shape.held + 1);
  slope = take(moving);
  sum = take(moving);
  gradients = take(chain.gradients.size);
  hessian = take(chain.hessian.size);
  product = take(second * shape.variables * shape.columns());
  tape = take(second * shape.states * shape.scheme.stages());
  start = take(shape.states);
  adjoints = take(second * 3 * shape.states);
}

void FlowBlock::clear_derivatives() const {
  std::fill(row(0), row(first_state_), 0.0);
  for (int i = shape_.first_column; i < shape_.states; ++i) {
    std::fill_n(row(shape_.jacobian_row(i, i)), block_steps, 1.0);
  }
  std::fill(row(shape_.hessian_row(0, 0)), row(shape_.rows()), 0.0);
}

void FlowBlock::multiply(const Pattern& pattern, std::size_t matrix, int rows, std::size_t out,
                         int lane) const {
  // A strip of S stays in the cache while the matrix streams past it.
  constexpr int strip = 16;
  const int columns = shape_.columns();
  const Entry* const entries = pattern.entries;
  double* const factors = row(matrix) + lane;
  for (int left = 0; left < columns; left += strip) {
    const int width = std::min(strip, columns - left);
    double* const s = row(layout_.stage + left) + lane;
    for (int i = 0, e = 0; i < rows; ++i) {
      double* const target = row(out + i * columns + left) + lane;
      const int first = e;
      while (e < pattern.size && entries[e].column == i && entries[e].row < shape_.states) ++e;
      combine<false>(target, width, first, e, [&](int at) {
        return std::pair(factors + at * block_steps, s + entries[at].row * columns * block_steps);
      });
      for (; e < pattern.size && entries[e].column == i; ++e) {
        const int j = entries[e].row - shape_.first_column - left;
        if (j >= 0 && j < width)
          vector_at(target + j * block_steps) += vector_at(factors + e * block_steps);
      }
    }
  }
}

void FlowBlock::add_hessian(int lane) const {
  multiply(chain_.hessian, layout_.hessian, shape_.variables, layout_.product, lane);
  const int stride = shape_.columns() * block_steps;
  double* const s = row(layout_.stage) + lane;
  double* const product = row(layout_.product) + lane;
  for (int i = 0; i < shape_.columns(); ++i) {
    double* const target = row(shape_.hessian_row(i, 0)) + lane;
    combine<true>(target, i + 1, 0, shape_.states, [&](int state) {
      return std::pair(s + state * stride + i * block_steps, product + state * stride);
    });
    const int variable = i + shape_.first_column;
    for (int j = 0; variable >= shape_.states && j <= i; ++j) {
      vector_at(target + j * block_steps) +=
          vector_at(product + variable * stride + j * block_steps);
    }
  }
}

}  // namespace etude::integrate
