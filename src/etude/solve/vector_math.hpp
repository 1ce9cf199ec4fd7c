#pragma once

#include "etude/solve/simd.hpp"

// What generated formulas are written in: each function for one number, and for a vector of them.

namespace etude::math {

// glibc's libmvec has all of these for x86-64 from version 2.35 on, under the names of the vector
// function ABI. Whoever links it defines ETUDE_LIBMVEC.
#if !defined(ETUDE_LIBMVEC)
#define ETUDE_VECTOR_FORM(name, arity, parameters, arguments)        \
  inline Simd name parameters {                                      \
    Simd result{};                                                   \
    for (int i = 0; i < simd_width; ++i) result[i] = name arguments; \
    return result;                                                   \
  }
#else
#if defined(__AVX512F__)
#define ETUDE_VECTOR_ABI "_ZGVeN8"
#elif defined(__AVX2__)
#define ETUDE_VECTOR_ABI "_ZGVdN4"
#elif defined(__AVX__)
#define ETUDE_VECTOR_ABI "_ZGVcN4"
#else
#define ETUDE_VECTOR_ABI "_ZGVbN2"
#endif
#define ETUDE_VECTOR_FORM(name, arity, parameters, arguments) \
  [[gnu::const]] Simd name parameters noexcept __asm__(ETUDE_VECTOR_ABI arity "_" #name);
#endif

#define ETUDE_UNARY(name)                                            \
  ETUDE_INLINE double name(double a) { return __builtin_##name(a); } \
  ETUDE_VECTOR_FORM(name, "v", (Simd a), (a[i]))
#define ETUDE_BINARY(name)                                                        \
  ETUDE_INLINE double name(double a, double b) { return __builtin_##name(a, b); } \
  ETUDE_VECTOR_FORM(name, "vv", (Simd a, Simd b), (a[i], b[i]))

ETUDE_UNARY(sin)
ETUDE_UNARY(cos)
ETUDE_UNARY(tan)
ETUDE_UNARY(asin)
ETUDE_UNARY(acos)
ETUDE_UNARY(atan)
ETUDE_UNARY(sinh)
ETUDE_UNARY(cosh)
ETUDE_UNARY(tanh)
ETUDE_UNARY(exp)
ETUDE_UNARY(log)
ETUDE_BINARY(atan2)
ETUDE_BINARY(pow)

using etude::abs;
using etude::sqrt;
ETUDE_INLINE double abs(double a) { return __builtin_fabs(a); }
ETUDE_INLINE double sqrt(double a) { return __builtin_sqrt(a); }
ETUDE_INLINE double floor(double a) { return __builtin_floor(a); }
inline Simd floor(Simd a) {
  for (int i = 0; i < simd_width; ++i) a[i] = floor(a[i]);
  return a;
}

// A condition is a number: 1 or 0.
ETUDE_INLINE double truth(bool holds) { return holds ? 1.0 : 0.0; }
ETUDE_INLINE Simd truth(Mask holds) { return keep(holds, splat(1.0)); }
ETUDE_INLINE double only_if(double condition, double a) { return condition != 0.0 ? a : 0.0; }
ETUDE_INLINE Simd only_if(Simd condition, Simd a) { return keep(condition != 0.0, a); }

/// Where the spline segment that holds `x` begins. `table` is the index, in `parameters`, of the
/// number of segments. They follow it, each as its left knot and four coefficients.
inline double segment(const double* parameters, double table, double x) {
  const auto first = static_cast<long>(table) + 1;
  long low = 0;
  for (auto size = static_cast<long>(parameters[first - 1]); size > 1; size -= size / 2) {
    if (parameters[first + 5 * (low + size / 2)] <= x) low += size / 2;
  }
  return static_cast<double>(first + 5 * low);
}
inline Simd segment(const double* parameters, Simd table, Simd x) {
  for (int i = 0; i < simd_width; ++i) x[i] = segment(parameters, table[i], x[i]);
  return x;
}

ETUDE_INLINE double fetch(const double* parameters, double index) {
  return parameters[static_cast<long>(index)];
}
inline Simd fetch(const double* parameters, Simd index) {
  for (int i = 0; i < simd_width; ++i) index[i] = fetch(parameters, index[i]);
  return index;
}

}  // namespace etude::math
