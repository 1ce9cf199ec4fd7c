#pragma once

#include "etude/solve/simd.hpp"

// The Riccati recursion, compiled with each model for its sizes and its sparsity. With F = [A B],
// docs/solver.md derives, for each step from the last to the first:
//
//   M = H + F' P F            m = g + F' (P d + p)
//   K = -inverse(Muu) Mux     k = -inverse(Muu) mu
//   P = Mxx + Mux' K          p = mx + K' mu

#define ETUDE_UNROLL _Pragma("GCC unroll 16")
#define ETUDE_LAMBDA __attribute__((always_inline))

namespace etude {

template <int Width>
struct VectorOf {
  using Type [[gnu::vector_size(Width * sizeof(double)), gnu::may_alias, gnu::aligned(8)]] = double;
};
template <>
struct VectorOf<1> {
  using Type = double;
};

template <int Value>
struct Constant {
  constexpr operator int() const { return Value; }  // NOLINT(google-explicit-constructor)
};

/// Calls `body` for First..Last-1: unrolled, with each index a constant, or else in a loop.
template <int First, int Last, bool Unrolled, class Body>
ETUDE_INLINE void each(const Body& body) {
  if constexpr (!Unrolled) {
    _Pragma("GCC unroll 1") for (int index = First; index < Last; ++index) body(index);
  } else if constexpr (First < Last) {
    body(Constant<First>{});
    each<First + 1, Last, true>(body);
  }
}

/// `Shape` gives: `states`, `controls`; `vectorised` and `unrolled`; the Jacobian's `jacobian`
/// entries, their `column_starts`, and which are `ones`; and the Hessian's `hessian` entries.
template <class Shape>
class Riccati {
  static constexpr int nx = Shape::states;
  static constexpr int nu = Shape::controls;
  static constexpr int nz = nx + nu;
  static constexpr int nf = Shape::column_starts[nz];
  static constexpr int nh = sizeof(Shape::hessian) / sizeof(Entry);
  static constexpr bool unrolled = Shape::unrolled;

  // Rows of dense matrices are whole vectors. Wider vectors than four would be mostly padding.
  static constexpr int lanes = !Shape::vectorised ? 1 : simd_width < 4 ? simd_width : 4;
  static constexpr int xv = (nx + lanes - 1) / lanes;
  static constexpr int zv = (nz + lanes - 1) / lanes;
  static constexpr int xw = xv * lanes;
  static constexpr int zw = zv * lanes;
  static constexpr FactorLayout layout{nx, nu, xw};
  using V = typename VectorOf<lanes>::Type;

 public:
  static constexpr RiccatiTable table() { return {layout, sweep<true>, sweep<false>, forward}; }

 private:
  static ETUDE_INLINE V& vector(const double* row, int index) {
    return reinterpret_cast<V*>(const_cast<double*>(row))[index];  // NOLINT: a view of the row
  }

  static ETUDE_INLINE double entry(const double* f, int index) {
    return unrolled && Shape::ones[index] ? 1.0 : f[index * block_steps];
  }

  static ETUDE_INLINE void transpose_tile(const double* from, int from_width, V* to) {
    const V a = vector(from, 0);
    if constexpr (lanes == 1) {
      to[0] = a;
    } else if constexpr (lanes == 2) {
      const V b = vector(from + from_width, 0);
      to[0] = __builtin_shufflevector(a, b, 0, 2);
      to[1] = __builtin_shufflevector(a, b, 1, 3);
    } else {
      const V b = vector(from + from_width, 0);
      const V c = vector(from + 2 * from_width, 0);
      const V d = vector(from + 3 * from_width, 0);
      const V ab_even = __builtin_shufflevector(a, b, 0, 4, 2, 6);
      const V ab_odd = __builtin_shufflevector(a, b, 1, 5, 3, 7);
      const V cd_even = __builtin_shufflevector(c, d, 0, 4, 2, 6);
      const V cd_odd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
      to[0] = __builtin_shufflevector(ab_even, cd_even, 0, 1, 4, 5);
      to[1] = __builtin_shufflevector(ab_odd, cd_odd, 0, 1, 4, 5);
      to[2] = __builtin_shufflevector(ab_even, cd_even, 2, 3, 6, 7);
      to[3] = __builtin_shufflevector(ab_odd, cd_odd, 2, 3, 6, 7);
    }
  }

  /// The first `Count` vectors of row j of `F' rows`, added to that row of `out` or put there.
  template <int Count, bool Add, class Index>
  static ETUDE_INLINE void multiply(const double* f, Index j, const double* rows, int width,
                                    double* out) {
    V sum[Count];
    ETUDE_UNROLL for (int v = 0; v < Count; ++v) sum[v] = Add ? vector(out, v) : -V{};
    const auto add = [&](int e) ETUDE_LAMBDA {
      const double factor = entry(f, e);
      const double* row = rows + Shape::jacobian[e].row * width;
      ETUDE_UNROLL for (int v = 0; v < Count; ++v) sum[v] += factor * vector(row, v);
    };
    in_column(j, add);
    ETUDE_UNROLL for (int v = 0; v < Count; ++v) vector(out, v) = sum[v];
  }

  template <class Index, class Body>
  static ETUDE_INLINE void in_column(Index j, const Body& body) {
    if constexpr (unrolled) {
      constexpr int first = Shape::column_starts[Index{}];
      constexpr int last = Shape::column_starts[Index{} + 1];
      _Pragma("GCC unroll 64") for (int e = first; e < last; ++e) body(e);
    } else {
      for (int e = Shape::column_starts[j]; e < Shape::column_starts[j + 1]; ++e) body(e);
    }
  }

  /// The lower triangle of M = H + F' P F.
  static ETUDE_INLINE void curvature(const double* f, const double* h, const double* damping,
                                     const double* p, double* m) {
    each<0, nz, unrolled>([&](int j) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int v = 0; v <= j / lanes; ++v) vector(m + j * zw, v) = -V{};
    });
    const auto place = [&](int e) ETUDE_LAMBDA {
      const Entry at = Shape::hessian[e];
      const double value = h[e * block_steps];
      m[at.row * zw + at.column] = at.row == at.column ? value + damping[at.row] : value;
    };
    each<0, nh, unrolled>(place);

    alignas(32) double fp[zw * xw];  // F' P
    alignas(32) double pf[xw * zw];
    each<0, nz, unrolled>([&](auto j)
                              ETUDE_LAMBDA { multiply<xv, false>(f, j, p, xw, fp + j * xw); });
    ETUDE_UNROLL for (int v = nz * xv; v < zw * xv; ++v) vector(fp, v) = V{};
    each<0, zv, unrolled>([&](int a) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int b = 0; b < xv; ++b) {
        V tile[lanes];
        transpose_tile(fp + (a * xw + b) * lanes, xw, tile);
        ETUDE_UNROLL for (int i = 0; i < lanes; ++i) vector(pf + (b * lanes + i) * zw, a) = tile[i];
      }
    });
    each<0, zv, true>([&](auto block) ETUDE_LAMBDA {
      constexpr int first = decltype(block){} * lanes;
      each<first, (first + lanes < nz ? first + lanes : nz), unrolled>([&](auto j) ETUDE_LAMBDA {
        multiply<first / lanes + 1, true>(f, j, pf, zw, m + j * zw);
      });
    });
  }

  /// A control takes out the share B'PB / Muu of an error. Raising its weight limits that.
  static ETUDE_INLINE void restrain(const double* h, double patience, double* m) {
    each<0, nh, unrolled>([&](int e) ETUDE_LAMBDA {
      const Entry at = Shape::hessian[e];
      if (at.row != at.column || at.row < nx) return;
      double& diagonal = m[at.row * zw + at.row];
      const double least = patience * (diagonal - h[e * block_steps]);
      diagonal = least > diagonal ? least : diagonal;
    });
  }

  /// Muu = L D L', as L below the diagonal of `pivots` and 1 / D on it.
  static ETUDE_INLINE bool decompose(const double* m, double* pivots) {
    double scaled[nu * nu + 1];  // L D
    bool convex = true;
    each<0, nu, unrolled>([&](int a) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int b = 0; b <= a; ++b) {
        double sum = m[(nx + a) * zw + nx + b];
        ETUDE_UNROLL for (int c = 0; c < b; ++c) sum -= scaled[a * nu + c] * pivots[b * nu + c];
        scaled[a * nu + b] = sum;
        pivots[a * nu + b] = b < a ? sum * pivots[b * nu + b] : 1.0 / sum;
      }
      // A pivot that is all round-off counts as zero.
      convex &= scaled[a * nu + a] > 1e-14 * m[(nx + a) * zw + nx + a] && scaled[a * nu + a] > 0.0;
    });
    return convex;
  }

  /// With Y = inverse(L) Mux and Z = inverse(D) Y: Mxx -= Z' Y, and K = -inverse(L') Z.
  static ETUDE_INLINE void eliminate(double* m, const double* pivots, double* gains) {
    alignas(32) double y[nu * xw + 1];
    alignas(32) double z[nu * xw + 1];
    each<0, nu, unrolled>([&](int a) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int v = 0; v < xv; ++v) {
        V sum = vector(m + (nx + a) * zw, v);
        ETUDE_UNROLL for (int b = 0; b < a; ++b) sum -= pivots[a * nu + b] * vector(y + b * xw, v);
        vector(y + a * xw, v) = sum;
        vector(z + a * xw, v) = sum * pivots[a * nu + a];
      }
    });
    each<0, nx, unrolled>([&](int i) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int v = 0; v <= i / lanes; ++v) {
        V sum = vector(m + i * zw, v);
        ETUDE_UNROLL for (int a = 0; a < nu; ++a) sum -= z[a * xw + i] * vector(y + a * xw, v);
        vector(m + i * zw, v) = sum;
      }
    });
    each<0, nu, unrolled>([&](int from_last) ETUDE_LAMBDA {
      const int a = nu - 1 - from_last;
      ETUDE_UNROLL for (int v = 0; v < xv; ++v) {
        V sum = -vector(z + a * xw, v);
        ETUDE_UNROLL
        for (int b = a + 1; b < nu; ++b) sum -= pivots[b * nu + a] * vector(gains + b * xw, v);
        vector(gains + a * xw, v) = sum;
      }
    });
  }

  /// P from the lower triangle of Mxx. Exact symmetry keeps round-off from growing step by step.
  static ETUDE_INLINE void mirror(const double* m, double* p) {
    each<0, xv, unrolled>([&](int a) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int b = 0; b <= a; ++b) {
        V tile[lanes];
        transpose_tile(m + (a * zw + b) * lanes, zw, tile);
        ETUDE_UNROLL for (int i = 0; i < lanes; ++i) {
          V lower = vector(m + (a * lanes + i) * zw, b);
          if constexpr (lanes == 2) lower = a > b || i == 1 ? lower : V{lower[0], tile[0][1]};
          if constexpr (lanes == 4) lower = a > b ? lower : V{0, 1, 2, 3} <= i ? lower : tile[i];
          if (a * lanes + i < nx) vector(p + (a * lanes + i) * xw, b) = lower;
          if (a > b) vector(p + (b * lanes + i) * xw, a) = tile[i];
        }
      }
    });
  }

  /// out = P x + p, for the value function in `factors`.
  static ETUDE_INLINE void value_slope(const double* factors, const double* x, int stride,
                                       double* out) {
    V sum[xv];
    ETUDE_UNROLL for (int v = 0; v < xv; ++v) sum[v] = -V{};
    each<0, nx, unrolled>([&](int i) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int v = 0; v < xv; ++v) sum[v] +=
          x[i * stride] * vector(factors + i * xw, v);
    });
    // p comes last, because it is what each step of the backward sweep waits for.
    const double* p = factors + layout.value_gradient();
    ETUDE_UNROLL for (int v = 0; v < xv; ++v) vector(out, v) = sum[v] + vector(p, v);
  }

  /// k and p, from the factorisation at this step and the value function of the next.
  static ETUDE_INLINE void slopes(const double* f, const double* g, const double* d,
                                  const double* next, double* __restrict here) {
    alignas(32) double slope[xw];
    alignas(32) double m[zw] = {};
    value_slope(next, d, block_steps, slope);
    each<0, nz, unrolled>([&](auto j) ETUDE_LAMBDA {
      double sum = g[j * block_steps];
      in_column(j, [&](int e) ETUDE_LAMBDA { sum += entry(f, e) * slope[Shape::jacobian[e].row]; });
      m[j] = sum;
    });
    ETUDE_UNROLL for (int v = 0; v < xv; ++v) {
      V sum = vector(m, v);
      ETUDE_UNROLL
      for (int a = 0; a < nu; ++a) sum += m[nx + a] * vector(here + layout.gains() + a * xw, v);
      vector(here + layout.value_gradient(), v) = sum;
    }
    const double* pivots = here + layout.pivots();
    double* k = here + layout.feedforward();
    each<0, nu, unrolled>([&](int a) ETUDE_LAMBDA {
      ETUDE_UNROLL for (int b = 0; b < a; ++b) m[nx + a] -= pivots[a * nu + b] * m[nx + b];
    });
    each<0, nu, unrolled>([&](int from_last) ETUDE_LAMBDA {
      const int a = nu - 1 - from_last;
      double sum = -m[nx + a] * pivots[a * nu + a];
      ETUDE_UNROLL for (int b = a + 1; b < nu; ++b) sum -= pivots[b * nu + a] * k[b];
      k[a] = sum;
    });
  }

  [[gnu::noinline]] static bool factorise_step(const double* __restrict f,
                                               const double* __restrict h,
                                               const double* __restrict damping, double patience,
                                               const double* __restrict next,
                                               double* __restrict here) {
    alignas(32) double m[zw * zw];
    if constexpr (zw > nz) {
      ETUDE_UNROLL for (int v = nz * zv; v < zw * zv; ++v) vector(m, v) = V{};
    }
    curvature(f, h, damping, next, m);
    if (patience > 1.0) restrain(h, patience, m);
    const bool convex = decompose(m, here + layout.pivots());
    eliminate(m, here + layout.pivots(), here + layout.gains());
    mirror(m, here);
    return convex;
  }

  [[gnu::noinline]] static void slopes_step(const double* f, const double* g, const double* d,
                                            double* here) {
    slopes(f, g, d, here + layout.size(), here);
  }

  template <bool Factorise>
  static bool sweep(const RiccatiData& data) {
    for (int k = data.steps - 1; k >= 0; --k) {
      const double* f = column(data.jacobian, nf, k);
      double* here = data.factors + static_cast<long>(k) * layout.size();
      if (Factorise && !factorise_step(f, column(data.hessian, nh, k), data.damping, data.patience,
                                       here + layout.size(), here)) {
        return false;
      }
      slopes_step(f, column(data.gradient, nz, k), column(data.defects, nx, k), here);
    }
    return true;
  }

  /// du = K dx + k, dx+ = F dz + d, and the costate changes by P dx+ + p.
  static void forward(const RiccatiData& data) {
    double z[nz];
    ETUDE_UNROLL for (int i = 0; i < nx; ++i) z[i] = column(data.step, nz, 0)[i * block_steps];
    for (int k = 0; k < data.steps; ++k) {
      const double* here = data.factors + static_cast<long>(k) * layout.size();
      const double* f = column(data.jacobian, nf, k);
      const double* d = column(data.defects, nx, k);
      each<0, nu, unrolled>([&](int a) ETUDE_LAMBDA {
        double sum[2] = {here[layout.feedforward() + a], -0.0};
        ETUDE_UNROLL for (int i = 0; i < nx; ++i) sum[i % 2] +=
            here[layout.gains() + a * xw + i] * z[i];
        z[nx + a] = sum[0] + sum[1];
      });
      double next[nx];
      ETUDE_UNROLL for (int i = 0; i < nx; ++i) next[i] = d[i * block_steps];
      each<0, nz, unrolled>([&](auto j) ETUDE_LAMBDA {
        in_column(j,
                  [&](int e) ETUDE_LAMBDA { next[Shape::jacobian[e].row] += entry(f, e) * z[j]; });
      });
      alignas(32) double slope[xw];
      value_slope(here + layout.size(), next, 1, slope);
      double* step = column(data.step, nz, k);
      double* costate = column(data.costate_step, nx, k);
      ETUDE_UNROLL for (int j = 0; j < nz; ++j) step[j * block_steps] = z[j];
      ETUDE_UNROLL for (int i = 0; i < nx; ++i) costate[i * block_steps] = slope[i];
      ETUDE_UNROLL for (int i = 0; i < nx; ++i) z[i] = next[i];
    }
    double* last = column(data.step, nz, data.steps);
    ETUDE_UNROLL for (int i = 0; i < nx; ++i) last[i * block_steps] = z[i];
  }
};

}  // namespace etude
