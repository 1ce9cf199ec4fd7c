#include "etude/solve/riccati.hpp"

#include "etude/math/simd.hpp"

namespace etude::solve {

using namespace math;  // NOLINT(google-build-using-namespace): the solver is written in it
namespace {

#if ETUDE_VECTORS
struct Vectors {
  struct Vector {  // a template's argument would lose the attributes of a plain Simd
    Simd value;
    ETUDE_INLINE Vector operator+(Vector b) const { return {value + b.value}; }
    friend ETUDE_INLINE Vector operator*(double a, Vector b) { return {a * b.value}; }
  };
  static constexpr int lanes = simd_width;
  using Tile = std::array<Vector, lanes>;

  static Vector vector(double value) { return {splat(value)}; }
  static Vector load(const double* at) { return {*reinterpret_cast<const Simd*>(at)}; }
  static void store(double* at, Vector vector) { *reinterpret_cast<Simd*>(at) = vector.value; }

  template <int Distance = 1>
  static ETUDE_INLINE Tile transpose(const Tile& rows) {
    if constexpr (Distance == lanes) {
      return rows;
    } else {
      return transpose<2 * Distance>([&]<int... Row>(std::integer_sequence<int, Row...>) {
        return Tile{Vector{interleave<Distance, (Row & Distance) != 0>(
            rows[Row & ~Distance].value, rows[Row | Distance].value)}...};
      }(std::make_integer_sequence<int, lanes>{}));
    }
  }
};
#else
struct Vectors {
  struct Vector {
    double a, b, c, d;
    ETUDE_INLINE Vector operator+(Vector v) const { return {a + v.a, b + v.b, c + v.c, d + v.d}; }
    friend ETUDE_INLINE Vector operator*(double x, Vector v) {
      return {x * v.a, x * v.b, x * v.c, x * v.d};
    }
  };
  static constexpr int lanes = scalar_lanes;
  using Tile = std::array<Vector, lanes>;

  static Vector vector(double value) { return {value, value, value, value}; }
  static Vector load(const double* at) { return {at[0], at[1], at[2], at[3]}; }
  static void store(double* at, Vector v) { at[0] = v.a, at[1] = v.b, at[2] = v.c, at[3] = v.d; }

  static Tile transpose(const Tile& rows) {
    const auto& [p, q, r, s] = rows;
    return {
        {{p.a, q.a, r.a, s.a}, {p.b, q.b, r.b, s.b}, {p.c, q.c, r.c, s.c}, {p.d, q.d, r.d, s.d}}};
  }
};
#endif

/// The Machine of riccati.hpp that computes.
struct Processor : Vectors {
  using Scalar = double;
  using Pointer = double*;

  static double scalar(double value) { return value; }
  static double get(const double* at) { return *at; }
  static void put(double* at, double value) { *at = value; }
  static double exceeds(double a, double b) { return a > b ? 1.0 : 0.0; }
};

RiccatiStep<Processor> blocked_step(const void* shape, double** arrays) {
  return {{}, *static_cast<const RiccatiShape*>(shape), arrays};
}

/// The arrays of one step after another.
class StepArrays {
 public:
  StepArrays(const RiccatiTable& table, const RiccatiData& data)
      : table_(table), data_(data), factors_size_(table.layout.size()) {
    arrays_[riccati_scratch] = data.scratch;
    arrays_[riccati_damping] = const_cast<double*>(data.damping);  // NOLINT: it is only read
    arrays_[riccati_convexity] = &convexity;
  }

  double** backward(int k) {
    arrays_[riccati_hessian] = column(data_.hessian, table_.hessian_size, k);
    arrays_[riccati_gradient] = column(data_.gradient, variables(), k);
    return common(k);
  }

  double** forward(int k) {
    arrays_[riccati_step] = column(data_.step, variables(), k);
    arrays_[riccati_next_step] = column(data_.step, variables(), k + 1);
    arrays_[riccati_costate_step] = column(data_.costate_step, table_.layout.states, k);
    return common(k);
  }

  double convexity = 0.0;

 private:
  [[nodiscard]] int variables() const { return table_.layout.states + table_.layout.controls; }

  double** common(int k) {
    arrays_[riccati_jacobian] = column(data_.jacobian, data_.jacobian_stride, k);
    arrays_[riccati_defects] = column(data_.defects, table_.layout.states, k);
    arrays_[riccati_factors] = data_.factors + k * factors_size_;
    return arrays_.data();
  }

  const RiccatiTable& table_;
  const RiccatiData& data_;
  long factors_size_;
  std::array<double*, riccati_arrays> arrays_{};
};

}  // namespace

[[gnu::flatten]] void blocked_factorise_step(const void* shape, double** arrays, int /*count*/) {
  blocked_step(shape, arrays).factorise();
}

[[gnu::flatten]] void blocked_backward_step(const void* shape, double** arrays, int /*count*/) {
  blocked_step(shape, arrays).backward();
}

[[gnu::flatten]] void blocked_forward_step(const void* shape, double** arrays, int /*count*/) {
  blocked_step(shape, arrays).forward();
}

}  // namespace etude::solve

namespace etude {

bool RiccatiTable::factorise(const RiccatiData& data) const {
  solve::StepArrays arrays(*this, data);
  for (int k = data.steps - 1; k >= 0; --k) {
    factorise_step(arrays.backward(k), 1);
    if (arrays.convexity == 0.0) return false;
  }
  return true;
}

void RiccatiTable::backward(const RiccatiData& data) const {
  solve::StepArrays arrays(*this, data);
  for (int k = data.steps - 1; k >= 0; --k) backward_step(arrays.backward(k), 1);
}

void RiccatiTable::forward(const RiccatiData& data) const {
  solve::StepArrays arrays(*this, data);
  for (int k = 0; k < data.steps; ++k) forward_step(arrays.forward(k), 1);
}

}  // namespace etude
