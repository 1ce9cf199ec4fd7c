#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "etude/solve/model_table.hpp"

// One step of the Riccati recursion. With F = [A B], docs/methods/solver.md derives, for each step
// from the last to the first:
//
//   M = H + F' P F            m = g + F' (P d + p)
//   K = -inverse(Muu) Mux     k = -inverse(Muu) mu
//   P = Mxx + Mux' K          p = mx + K' mu
//
// It is written for any `Machine`. One computes, which serves large models (riccati.cpp). Another
// records what is done, which gives small models straight-line code (compile/trace_riccati.cpp).

namespace etude::solve {

/// A processor without vectors takes so many numbers at a time, which saves most of its loops'
/// work.
inline constexpr int scalar_lanes = 4;

struct RiccatiShape {
  FactorLayout layout;
  Pattern jacobian;
  const int* column_starts;  ///< of the Jacobian: for each variable, and one past the last
  Pattern hessian;

  /// The length of a row over all variables, for vectors of up to this many lanes.
  [[nodiscard]] constexpr int variable_width(int lanes) const {
    return (layout.states + layout.controls + lanes - 1) / lanes * lanes;
  }

  /// How many numbers a step needs: M, F'P and its transpose, L D, Y and Z, and two rows.
  [[nodiscard]] constexpr int scratch(int lanes) const {
    const int width = variable_width(lanes);
    return width * (width + 2 * layout.width + layout.controls + 2) +
           2 * layout.controls * layout.width;
  }
};

/// The steps as loops over a RiccatiShape, which is their context. Its layout's width is a multiple
/// of `block_steps`, or of `scalar_lanes` without vectors, and they need `scratch` of that.
void blocked_factorise_step(const void* shape, double** arrays, int count);
void blocked_backward_step(const void* shape, double** arrays, int count);
void blocked_forward_step(const void* shape, double** arrays, int count);

/// A Machine has `lanes` numbers in a `Vector`. It can `get` and `put` a `Scalar`, and `load` and
/// `store` a Vector, at a `Pointer`; make a `scalar` or a `vector` of a constant; `transpose` a
/// tile of `lanes` vectors; and give `exceeds(a, b)`, which is 1 or 0.
template <class Machine>
class RiccatiStep {
  using Scalar = typename Machine::Scalar;
  using Vector = typename Machine::Vector;
  using Pointer = typename Machine::Pointer;
  static constexpr int lanes = Machine::lanes;
  using Tile = std::array<Vector, lanes>;
  static constexpr bool lacks_vectors = !ETUDE_VECTORS && std::is_floating_point_v<Scalar>;

 public:
  RiccatiStep(Machine machine, const RiccatiShape& shape, const Pointer* arrays)
      : machine_(machine),
        shape_(shape),
        arrays_(arrays),
        nx_(shape.layout.states),
        nu_(shape.layout.controls),
        nz_(nx_ + nu_),
        xw_(shape.layout.width),
        zw_(shape.variable_width(lanes)),
        here_(arrays[riccati_factors]),
        gains_(here_ + shape.layout.gains()),
        pivots_(here_ + shape.layout.pivots()),
        rows_(arrays[riccati_scratch]),
        m_(rows_ + 2 * zw_),
        fp_(m_ + zw_ * zw_),
        pf_(fp_ + zw_ * xw_),
        y_(pf_ + xw_ * zw_),
        z_(y_ + nu_ * xw_),
        ld_(z_ + nu_ * xw_) {}

  /// P, K and the factors of Muu; then as `backward`.
  void factorise() const {
    place_hessian();
    add_value_hessian();
    decompose();
    eliminate();
    symmetrise();
    backward();
  }

  /// k and p, from the factorisation at this step and the value function of the next.
  void backward() const {
    const Pointer slope = rows_;
    const Pointer m = rows_ + zw_;
    value_slope(arrays_[riccati_defects], slope);
    for (int j = 0; j < nz_; ++j) {
      Scalar sum = at_step(riccati_gradient, j);
      for (int e = shape_.column_starts[j]; e < shape_.column_starts[j + 1]; ++e) {
        sum = sum + at_step(riccati_jacobian, e) * get(slope + shape_.jacobian.entries[e].row);
      }
      put(m + j, sum);
    }
    for (int j = nz_; j < zw_; ++j) put(m + j, machine_.scalar(0.0));
    combine(here_ + shape_.layout.value_gradient(), &m, nx_, 0, nu_,
            [&](int a) { return std::pair(get(m + nx_ + a), gains_ + a * xw_); });

    const Pointer mu = m + nx_;
    const Pointer k = here_ + shape_.layout.feedforward();
    for (int a = 0; a < nu_; ++a) {
      Scalar sum = get(mu + a);
      for (int b = 0; b < a; ++b) sum = sum - pivot(a, b) * get(mu + b);
      put(mu + a, sum);
    }
    for (int a = nu_ - 1; a >= 0; --a) {
      Scalar sum = -(get(mu + a) * pivot(a, a));
      for (int b = a + 1; b < nu_; ++b) sum = sum - pivot(b, a) * get(k + b);
      put(k + a, sum);
    }
  }

  /// du = K dx + k, dx+ = F dz + d, and the costate changes by P dx+ + p.
  void forward() const {
    const Pointer step = arrays_[riccati_step];
    const Pointer next = rows_;
    const Pointer slope = rows_ + zw_;
    for (int a = 0; a < nu_; ++a) {
      // Two sums, because each step waits for the one before.
      std::array sums{get(here_ + shape_.layout.feedforward() + a), machine_.scalar(0.0)};
      for (int i = 0; i < nx_; ++i) {
        sums = {sums[1], sums[0] + get(gains_ + a * xw_ + i) * at_step(riccati_step, i)};
      }
      put(step + (nx_ + a) * block_steps, sums[0] + sums[1]);
    }
    for (int i = 0; i < nx_; ++i) put(next + i, at_step(riccati_defects, i));
    for (int e = 0; e < shape_.jacobian.size; ++e) {
      const auto [row, column] = shape_.jacobian.entries[e];
      put(next + row,
          get(next + row) + at_step(riccati_jacobian, e) * at_step(riccati_step, column));
    }
    for (int i = 0; i < nx_; ++i) put(arrays_[riccati_next_step] + i * block_steps, get(next + i));
    value_slope(arrays_[riccati_next_step], slope);
    for (int i = 0; i < nx_; ++i) {
      put(arrays_[riccati_costate_step] + i * block_steps, get(slope + i));
    }
  }

 private:
  /// A pivot under this share of its diagonal entry is all round-off, and counts as zero.
  static constexpr double least_pivot = 1e-14;

  [[nodiscard]] Scalar get(Pointer at) const { return machine_.get(at); }
  void put(Pointer at, Scalar value) const { machine_.put(at, value); }
  [[nodiscard]] Scalar at_step(RiccatiArray array, int row) const {
    return get(arrays_[array] + row * block_steps);
  }
  [[nodiscard]] Scalar pivot(int a, int b) const { return get(pivots_ + a * nu_ + b); }
  [[nodiscard]] Pointer next_value() const { return here_ + shape_.layout.size(); }

  template <int Vectors, class Term>
  void combine_panel(Pointer out, const Pointer* base, int offset, int first, int last,
                     const Term& term) const {
    [&]<int... V>(std::integer_sequence<int, V...>) {
      const auto start = [&](int at) {
        return base ? machine_.load(*base + at) : machine_.vector(0.0);
      };
      std::array<Vector, Vectors> sums{start(offset + V * lanes)...};
      for (int e = first; e < last; ++e) {
        const auto [factor, row] = term(e);
        // Matrices that are parameters are mostly zeros, and without vectors the test is cheap.
        if constexpr (lacks_vectors) {
          if (factor == 0.0) continue;
        }
        ((sums[V] = sums[V] + factor * machine_.load(row + (offset + V * lanes))), ...);
      }
      (machine_.store(out + (offset + V * lanes), sums[V]), ...);
    }
    (std::make_integer_sequence<int, Vectors>{});
  }

  /// out = base + the sum of factor * row, over `term(first)` to `term(last - 1)`, in the vectors
  /// that hold the first `length` numbers. Without a base it is zero. Sums stay in registers, and
  /// eight of them hide the latency of additions.
  template <class Term>
  void combine(Pointer out, const Pointer* base, int length, int first, int last,
               const Term& term) const {
    constexpr int most = lacks_vectors ? 3 : 8;  // or as many as fit
    int at = 0;
    const auto left = [&] { return (length - at + lanes - 1) / lanes; };
    for (; left() >= most; at += most * lanes)
      combine_panel<most>(out, base, at, first, last, term);
    [&]<int... Less>(std::integer_sequence<int, Less...>) {
      ((left() == Less + 1 ? combine_panel<Less + 1>(out, base, at, first, last, term) : void()),
       ...);
    }
    (std::make_integer_sequence<int, most - 1>{});
  }

  /// Row j of `F' rows`.
  void multiply(Pointer out, const Pointer* base, int length, int j, Pointer rows,
                int width) const {
    combine(out, base, length, shape_.column_starts[j], shape_.column_starts[j + 1], [&](int e) {
      return std::pair(at_step(riccati_jacobian, e), rows + shape_.jacobian.entries[e].row * width);
    });
  }

  [[nodiscard]] Tile load_tile(Pointer at, int width) const {
    return [&]<int... Row>(std::integer_sequence<int, Row...>) {
      return Tile{machine_.load(at + Row * width)...};
    }
    (std::make_integer_sequence<int, lanes>{});
  }

  void store_tile(Pointer at, int width, const Tile& tile, int rows = lanes) const {
#pragma GCC unroll 8
    for (int i = 0; i < lanes; ++i) {
      if (i < rows) machine_.store(at + i * width, tile[i]);
    }
  }

  void clear(Pointer at, int length) const {
    for (int i = 0; i < length; i += lanes) machine_.store(at + i, machine_.vector(0.0));
  }

  /// M = H, in the tiles on and below the diagonal.
  void place_hessian() const {
    for (int j = 0; j < zw_; ++j) clear(m_ + j * zw_, j + 1);
    for (int e = 0; e < shape_.hessian.size; ++e) {
      const auto [row, column] = shape_.hessian.entries[e];
      Scalar value = at_step(riccati_hessian, e);
      if (row == column) value = value + get(arrays_[riccati_damping] + row);
      put(m_ + row * zw_ + column, value);
      put(m_ + column * zw_ + row, value);
    }
  }

  /// M += F' (F' P)'
  void add_value_hessian() const {
    for (int j = 0; j < nz_; ++j) multiply(fp_ + j * xw_, nullptr, nx_, j, next_value(), xw_);
    clear(fp_ + nz_ * xw_, (zw_ - nz_) * xw_);
    for (int j = 0; j < nz_; j += lanes) {
      for (int i = 0; i < nx_; i += lanes) {
        store_tile(pf_ + i * zw_ + j, zw_, machine_.transpose(load_tile(fp_ + j * xw_ + i, xw_)));
      }
    }
    // The controls' rows come first, so that their factorisation overlaps the rest.
    for (int j = nz_ - 1; j >= 0; --j) {
      const Pointer row = m_ + j * zw_;
      multiply(row, &row, j + 1, j, pf_, zw_);
    }
  }

  /// Muu = L D L', as L below the diagonal of the pivots and 1 / D on it.
  void decompose() const {
    Scalar convex = machine_.scalar(1.0);
    for (int a = 0; a < nu_; ++a) {
      const Pointer muu = m_ + (nx_ + a) * zw_ + nx_;
      for (int b = 0; b <= a; ++b) {
        Scalar sum = get(muu + b);
        for (int c = 0; c < b; ++c) sum = sum - get(ld_ + a * nu_ + c) * pivot(b, c);
        put(ld_ + a * nu_ + b, sum);
        put(pivots_ + a * nu_ + b, b < a ? sum * pivot(b, b) : machine_.scalar(1.0) / sum);
      }
      const Scalar d = get(ld_ + a * nu_ + a);
      convex = convex * machine_.exceeds(d, machine_.scalar(least_pivot) * get(muu + a)) *
               machine_.exceeds(d, machine_.scalar(0.0));
    }
    put(arrays_[riccati_convexity], convex);
  }

  /// With Y = inverse(L) Mux and Z = -inverse(D) Y: Mxx += Z' Y, and K = inverse(L') Z.
  void eliminate() const {
    for (int a = 0; a < nu_; ++a) {
      const Pointer mux = m_ + (nx_ + a) * zw_;
      combine(y_ + a * xw_, &mux, nx_, 0, a,
              [&](int b) { return std::pair(-pivot(a, b), y_ + b * xw_); });
      combine(z_ + a * xw_, nullptr, nx_, a, a + 1,
              [&](int b) { return std::pair(-pivot(b, b), y_ + b * xw_); });
    }
    for (int i = 0; i < nx_; ++i) {
      const Pointer row = m_ + i * zw_;
      combine(row, &row, i + 1, 0, nu_,
              [&](int a) { return std::pair(get(z_ + a * xw_ + i), y_ + a * xw_); });
    }
    for (int a = nu_ - 1; a >= 0; --a) {
      const Pointer z = z_ + a * xw_;
      combine(gains_ + a * xw_, &z, nx_, a + 1, nu_,
              [&](int b) { return std::pair(-pivot(b, a), gains_ + b * xw_); });
    }
  }

  /// P from the tiles of Mxx on and below the diagonal. Exact symmetry keeps round-off from growing
  /// step by step.
  void symmetrise() const {
    for (int i = 0; i < nx_; i += lanes) {
      for (int j = 0; j <= i; j += lanes) {
        Tile tile = load_tile(m_ + i * zw_ + j, zw_);
        const Tile mirrored = machine_.transpose(tile);
        if (j < i) {
          store_tile(here_ + j * xw_ + i, xw_, mirrored);
        } else if (lanes > 1) {
          for (int r = 0; r < lanes; ++r) tile[r] = machine_.scalar(0.5) * (tile[r] + mirrored[r]);
        }
        store_tile(here_ + i * xw_ + j, xw_, tile, nx_ - i);
      }
    }
  }

  /// out = P x + p, for the next step's value function and an `x` in blocks. p comes last, because
  /// it is what each step of the backward sweep waits for.
  void value_slope(Pointer x, Pointer out) const {
    combine(out, nullptr, nx_, 0, nx_,
            [&](int i) { return std::pair(get(x + i * block_steps), next_value() + i * xw_); });
    const Pointer p = next_value() + shape_.layout.value_gradient();
    for (int i = 0; i < nx_; i += lanes) {
      machine_.store(out + i, machine_.load(out + i) + machine_.load(p + i));
    }
  }

  Machine machine_;
  const RiccatiShape shape_;
  const Pointer* arrays_;
  const int nx_, nu_, nz_;
  const int xw_, zw_;  ///< the lengths of rows over states, and over variables
  const Pointer here_, gains_, pivots_;
  const Pointer rows_, m_, fp_, pf_, y_, z_, ld_;
};

}  // namespace etude::solve
