#pragma once

#include <optional>

#include "etude/problem/expression.hpp"

namespace etude::robot {

/// A number or a formula. Its arithmetic works numbers out and drops zeros, so that one recursion
/// gives values, or formulas as sparse as the robot is.
class Scalar {
 public:
  Scalar(double number = 0.0) : number_(number) {}  // NOLINT(google-explicit-constructor)
  explicit Scalar(const Expression& formula);

  [[nodiscard]] bool is_number() const { return !formula_; }
  [[nodiscard]] bool is(double number) const { return is_number() && number_ == number; }
  [[nodiscard]] double number() const { return number_; }
  [[nodiscard]] Expression value() const { return formula_ ? *formula_ : Expression(number_); }

  /// The same value, taken as a constant by the `tangent` of the sums and products that hold it.
  [[nodiscard]] Scalar held() const;

  /// See problem/tangents.hpp.
  [[nodiscard]] Scalar tangent() const;

  friend Scalar operator-(const Scalar& a);
  friend Scalar operator+(const Scalar& a, const Scalar& b);
  friend Scalar operator-(const Scalar& a, const Scalar& b);
  friend Scalar operator*(const Scalar& a, const Scalar& b);

  Scalar& operator+=(const Scalar& other) { return *this = *this + other; }
  Scalar& operator-=(const Scalar& other) { return *this = *this - other; }

 private:
  Scalar(const Expression& formula, const Scalar& tangent)
      : formula_(formula), tangent_(tangent.value()) {}

  double number_ = 0.0;
  std::optional<Expression> formula_;
  std::optional<Expression> tangent_;  ///< only if something in the formula is held
};

/// Any other operation. Nothing in its arguments may be held.
Scalar apply(Op op, const Scalar& a);
Scalar apply(Op op, const Scalar& a, const Scalar& b);

inline Scalar operator/(const Scalar& a, const Scalar& b) { return apply(Op::divide, a, b); }

}  // namespace etude::robot
