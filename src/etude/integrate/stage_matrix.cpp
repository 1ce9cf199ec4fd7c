#include "etude/integrate/stage_matrix.hpp"

namespace etude::integrate {
namespace {

using math::Simd;
using math::Slice;

struct Triple {
  Simd a, b, c;
};

ETUDE_INLINE Triple read(Slice rows, int first, int stride = 1) {
  return {rows[first], rows[first + stride], rows[first + 2 * stride]};
}

ETUDE_INLINE void write(Slice rows, int first, int stride, const Triple& v) {
  rows[first] = v.a;
  rows[first + stride] = v.b;
  rows[first + 2 * stride] = v.c;
}

/// m v, or with `Transposed`, m' v.
template <bool Transposed = false>
ETUDE_INLINE Triple times(Slice m, const Triple& v) {
  constexpr int down = Transposed ? 1 : 3;
  constexpr int along = Transposed ? 3 : 1;
  const auto row = [&](int i) {
    return m[i * down] * v.a + m[i * down + along] * v.b + m[i * down + 2 * along] * v.c;
  };
  return {row(0), row(1), row(2)};
}

ETUDE_INLINE Triple operator-(const Triple& u, const Triple& v) {
  return {u.a - v.a, u.b - v.b, u.c - v.c};
}

ETUDE_INLINE Triple cross(const Triple& u, const Triple& v) {
  return {u.b * v.c - u.c * v.b, u.c * v.a - u.a * v.c, u.a * v.b - u.b * v.a};
}

void invert(Slice m) {
  const Triple top = read(m, 0);
  const Triple middle = read(m, 3);
  const Triple bottom = read(m, 6);
  const Triple first = cross(middle, bottom);
  const Simd scale = 1.0 / (top.a * first.a + top.b * first.b + top.c * first.c);
  for (int j = 0; const Triple& column : {first, cross(bottom, top), cross(top, middle)})
    write(m, j++, 3, {scale * column.a, scale * column.b, scale * column.c});
}

}  // namespace

void StageMatrix::assemble(Slice gradients) const {
  const Entry* const entries = chain_->factors.entries;
  const FlowShape& shape = chain_->shape;
  for (int e = 0; e < chain_->factors.size; ++e) {
    const double scale = entries[e].row == entries[e].column ? shape.scheme.substeps : 0.0;
    for (int i = 0; i < stages * stages; ++i)
      block(e)[i] = math::splat(scale * Radau::inverse[i / stages][i % stages]);
  }
  const int size = chain_->gradients.size;
  for (int g = 0; g < size; ++g) {
    const auto [variable, state] = chain_->gradients.entries[g];
    if (variable >= shape.states) continue;
    int e = chain_->factor_rows.entries[state].row;
    while (entries[e].column != variable) ++e;
    for (int s = 0; s < stages; ++s) block(e)[s * (stages + 1)] -= gradients[s * size + g];
  }
}

void StageMatrix::factorise(Slice gradients) const {
  assemble(gradients);
  const Entry* const entries = chain_->factors.entries;
  const int size = chain_->factors.size;
  for (int e = 0; e < size; ++e) {
    const auto [state, pivot] = entries[e];
    const int diagonal = chain_->factor_rows.entries[pivot].column;
    if (diagonal == e) invert(block(e));
    if (diagonal >= e) continue;
    for (int i = 0; i < stages * stages; i += stages)
      write(block(e), i, 1, times<true>(block(diagonal), read(block(e), i)));
    for (int upper = diagonal + 1, target = e; entries[upper].row == pivot; ++upper) {
      while (entries[target].column != entries[upper].column) ++target;
      for (int i = 0; i < stages * stages; i += stages)
        write(block(target), i, 1,
              read(block(target), i) - times<true>(block(upper), read(block(e), i)));
    }
  }
}

void StageMatrix::solve(Slice vectors, int columns) const {
  const Entry* const entries = chain_->factors.entries;
  const auto apply = [&](int e, bool subtracts) {
    const int to = entries[e].row * stages * columns;
    const int from = entries[e].column * stages * columns;
    for (int j = 0; j < columns; ++j) {
      const Triple product = times(block(e), read(vectors, from + j, columns));
      write(vectors, to + j, columns,
            subtracts ? read(vectors, to + j, columns) - product : product);
    }
  };
  const auto diagonal_of = [&](int e) {
    return chain_->factor_rows.entries[entries[e].row].column;
  };
  for (int e = 0; e < chain_->factors.size; ++e) {
    if (e < diagonal_of(e)) apply(e, true);
  }
  for (int e = chain_->factors.size - 1; e >= 0; --e) {
    if (e >= diagonal_of(e)) apply(e, e > diagonal_of(e));
  }
}

void StageMatrix::solve_transposed(Slice vector) const {
  const Entry* const entries = chain_->factors.entries;
  const auto apply = [&](int e, bool subtracts) {
    const int to = entries[e].column * stages;
    const Triple product = times<true>(block(e), read(vector, entries[e].row * stages));
    write(vector, to, 1, subtracts ? read(vector, to) - product : product);
  };
  const auto diagonal_of = [&](int e) {
    return chain_->factor_rows.entries[entries[e].row].column;
  };
  for (int e = 0; e < chain_->factors.size; ++e) {
    if (e >= diagonal_of(e)) apply(e, e > diagonal_of(e));
  }
  for (int e = chain_->factors.size - 1; e >= 0; --e) {
    if (e < diagonal_of(e)) apply(e, true);
  }
}

}  // namespace etude::integrate
