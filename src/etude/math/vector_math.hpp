#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "etude/math/simd.hpp"

// What an exported model's formulas are written in: each function for one number, and for a vector
// of them.

namespace etude::math {

// glibc's libmvec has all of these for x86-64 from version 2.35 on, under the names of the vector
// function ABI. Whoever links it defines ETUDE_LIBMVEC.
#if !ETUDE_VECTORS || !defined(ETUDE_LIBMVEC)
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

#define ETUDE_UNARY(name)                                     \
  ETUDE_INLINE double name(double a) { return std::name(a); } \
  ETUDE_VECTOR_FORM(name, "v", (Simd a), (a[i]))
#define ETUDE_BINARY(name)                                                 \
  ETUDE_INLINE double name(double a, double b) { return std::name(a, b); } \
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

#undef ETUDE_UNARY
#undef ETUDE_BINARY
#undef ETUDE_VECTOR_FORM

ETUDE_INLINE double sin_cos(double a, double* results) {
  results[1] = cos(a);
  return sin(a);
}
ETUDE_INLINE Simd sin_cos(Simd a, Simd* results) {
  results[1] = cos(a);
  return sin(a);
}

ETUDE_INLINE double sqrt(double a) { return std::sqrt(a); }
ETUDE_INLINE double floor(double a) { return std::floor(a); }
ETUDE_INLINE double round(double a) { return std::nearbyint(a); }
inline Simd floor(Simd a) {
  for (int i = 0; i < simd_width; ++i) a[i] = floor(a[i]);
  return a;
}
inline Simd round(Simd a) {
  for (int i = 0; i < simd_width; ++i) a[i] = round(a[i]);
  return a;
}

// A mask is a number with all its bits set, or none.
using Bits = std::conditional_t<single_precision, std::int32_t, std::int64_t>;
ETUDE_INLINE Bits bits(double a) { return __builtin_bit_cast(Bits, a); }
ETUDE_INLINE double mask(bool holds) { return __builtin_bit_cast(double, Bits{holds ? -1 : 0}); }

/// A NaN or a mask, from its 64 bits.
ETUDE_INLINE double not_a_number(std::uint64_t pattern) {
  return __builtin_bit_cast(double, static_cast<Bits>(pattern >> (single_precision ? 32U : 0U)));
}
inline constexpr double endless = std::numeric_limits<double>::infinity();

ETUDE_INLINE Simd mask(Mask holds) { return from_bits(holds); }
ETUDE_INLINE double keep(double where, double a) {
  return __builtin_bit_cast(double, bits(where) & bits(a));
}
ETUDE_INLINE Simd keep(Simd where, Simd a) { return keep(bits(where), a); }
ETUDE_INLINE double drop(double where, double a) {
  return __builtin_bit_cast(double, ~bits(where) & bits(a));
}
ETUDE_INLINE Simd drop(Simd where, Simd a) { return keep(~bits(where), a); }

/// How many numbers a spline's segment has: its left knot and four coefficients.
inline constexpr int segment_size = 5;

/// The segment that holds `x`. `table` is the index, in `parameters`, of the number of segments,
/// and they follow it.
inline const double* find_segment(const double* parameters, double table, double x) {
  const double* const first = parameters + static_cast<long>(table) + 1;
  long low = 0;
  for (auto size = static_cast<long>(first[-1]); size > 1; size -= size / 2) {
    if (first[segment_size * (low + size / 2)] <= x) low += size / 2;
  }
  return first + segment_size * low;
}

inline double segment(const double* parameters, double table, double x, double* results) {
  const double* const found = find_segment(parameters, table, x);
  for (int j = 0; j < segment_size; ++j) results[j] = found[j];
  return results[0];
}

inline Simd segment(const double* parameters, Simd table, Simd x, Simd* results) {
  for (int i = 0; i < simd_width; ++i) {
    const double* const found = find_segment(parameters, table[i], x[i]);
    for (int j = 0; j < segment_size; ++j) results[j][i] = found[j];
  }
  return results[0];
}

}  // namespace etude::math
