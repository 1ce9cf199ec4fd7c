#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "etude/math/lanes.hpp"
#include "etude/math/single_lane.hpp"

// Vectors of the machine's own width, in the compilers' portable notation.

#define ETUDE_INLINE inline __attribute__((always_inline))

namespace etude::math {

#if !ETUDE_VECTORS
inline constexpr int simd_width = 1;
#elif defined(__AVX512F__)
inline constexpr int simd_width = 8;
#elif defined(__AVX__)
inline constexpr int simd_width = 4;
#else
inline constexpr int simd_width = 2;  // SSE2 or NEON
#endif

#if ETUDE_VECTORS
using Simd [[gnu::vector_size(simd_width * sizeof(double)), gnu::may_alias]] = double;
#else
using single_lane::Simd;
#endif
using Mask = decltype(Simd{} < Simd{});

ETUDE_INLINE Simd splat(double value) { return value - Simd{}; }
ETUDE_INLINE Simd min(Simd a, Simd b) { return a < b ? a : b; }
ETUDE_INLINE Simd max(Simd a, Simd b) { return a > b ? a : b; }
ETUDE_INLINE Mask bits(Simd a) { return __builtin_bit_cast(Mask, a); }
ETUDE_INLINE Simd from_bits(Mask a) { return __builtin_bit_cast(Simd, a); }

ETUDE_INLINE Simd abs(Simd a) {
  if constexpr (simd_width == 1) return splat(std::abs(a[0]));
  return from_bits(bits(a) & ~bits(splat(-0.0)));
}

/// Each lane's bits, shifted right with zeros coming in.
ETUDE_INLINE Mask shifted(Mask a, int count) {
  using Word = std::conditional_t<single_precision, std::uint32_t, std::uint64_t>;
#if ETUDE_VECTORS
  using Words [[gnu::vector_size(sizeof(Mask))]] = Word;
#else
  using Words = Word;
#endif
  return __builtin_bit_cast(Mask, __builtin_bit_cast(Words, a) >> count);
}

/// `a` where the mask is set and zero elsewhere, even where `a` is NaN.
ETUDE_INLINE Simd keep(Mask mask, Simd a) {
#if !ETUDE_VECTORS
  return mask ? a : Simd{};
#elif defined(__SSE2__) && !defined(__SSE4_1__) && !defined(__clang__)
  return __builtin_ia32_andpd(from_bits(mask), a);  // GCC 12 crashes on the portable form
#else
  return from_bits(mask & bits(a));
#endif
}

ETUDE_INLINE Simd sqrt(Simd a) {
#if !ETUDE_VECTORS || defined(__AVX512F__) || !defined(__SSE2__) || defined(__clang__)
  for (int lane = 0; lane < simd_width; ++lane) a[lane] = std::sqrt(a[lane]);
  return a;
#elif defined(__AVX__)
  return __builtin_ia32_sqrtpd256(a);
#else
  return __builtin_ia32_sqrtpd(a);
#endif
}

ETUDE_INLINE double sum_of(Simd a) {
  double sum = 0.0;
  for (int lane = 0; lane < simd_width; ++lane) sum += a[lane];
  return sum;
}

ETUDE_INLINE double max_of(Simd a) {
  double most = a[0];
  for (int lane = 1; lane < simd_width; ++lane) most = a[lane] > most ? a[lane] : most;
  return most;
}

/// In groups of `Distance` lanes: the first group of `a`, then of `b`, then the third of each, and
/// so on; with `Odd`, the second and the fourth. Transposing a tile takes one round for each power
/// of two.
template <int Distance, bool Odd, class Vector>
ETUDE_INLINE Vector interleave(Vector a, Vector b) {
  constexpr int lanes = sizeof(Vector) / sizeof(double);
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(
        a, b, ((Lane & Distance) != 0 ? lanes : 0) + (Lane & ~Distance) + (Odd ? Distance : 0)...);
  }
  (std::make_integer_sequence<int, lanes>{});
}

/// Where `step` lies in the first row of an array of blocks. Its next row is `block_steps` on.
ETUDE_INLINE double* column(const Lanes* blocks, int rows, int step) {
  const auto k = static_cast<unsigned long>(step);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): one function for readers and writers
  return const_cast<double*>(blocks[k / block_steps * rows].at) + k % block_steps;
}

}  // namespace etude::math
