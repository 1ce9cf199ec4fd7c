#pragma once

#include <cstdint>
#include <type_traits>

#include "etude/math/target.hpp"

// Vectors of one lane, for processors without vector instructions. They behave as the compilers'
// own, which GCC would keep on the stack there, at four times the instructions.

namespace etude::math::single_lane {

/// All ones where a comparison holds, or the bits of a number.
struct Mask {
  using Word = std::conditional_t<single_precision, std::int32_t, std::int64_t>;

  explicit operator bool() const { return word != 0; }
  Word& operator[](int /*lane*/) { return word; }
  Word operator[](int /*lane*/) const { return word; }
  Mask operator~() const { return {~word}; }
  Mask operator&(Mask other) const { return {word & other.word}; }
  Mask operator|(Mask other) const { return {word | other.word}; }
  Mask operator^(Mask other) const { return {word ^ other.word}; }
  Mask operator-(Word number) const { return {word - number}; }
  void operator+=(Mask other) { word += other.word; }
  void operator&=(Mask other) { word &= other.word; }

  Word word;
};

struct [[gnu::may_alias]] Simd {
  Simd() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a vector takes a number too
  Simd(double number) : value(number) {}

  double& operator[](int /*lane*/) { return value; }
  double operator[](int /*lane*/) const { return value; }
  Simd operator-() const { return -value; }
  void operator+=(Simd other) { value += other.value; }
  void operator-=(Simd other) { value -= other.value; }
  void operator*=(Simd other) { value *= other.value; }
  void operator/=(Simd other) { value /= other.value; }

  double value;
};

inline Simd operator+(Simd a, Simd b) { return a.value + b.value; }
inline Simd operator-(Simd a, Simd b) { return a.value - b.value; }
inline Simd operator*(Simd a, Simd b) { return a.value * b.value; }
inline Simd operator/(Simd a, Simd b) { return a.value / b.value; }

inline Mask operator<(Simd a, Simd b) { return {a.value < b.value ? -1 : 0}; }
inline Mask operator<=(Simd a, Simd b) { return {a.value <= b.value ? -1 : 0}; }
inline Mask operator==(Simd a, Simd b) { return {a.value == b.value ? -1 : 0}; }
inline Mask operator!=(Simd a, Simd b) { return ~(a == b); }
inline Mask operator>(Simd a, Simd b) { return b < a; }
inline Mask operator>=(Simd a, Simd b) { return b <= a; }

}  // namespace etude::math::single_lane
