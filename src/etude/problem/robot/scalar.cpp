#include "etude/problem/robot/scalar.hpp"

#include "etude/problem/evaluate.hpp"
#include "etude/problem/tangents.hpp"

// NOLINTBEGIN(misc-no-recursion): a tangent holds nothing, so its own arithmetic ends there
namespace etude::robot {
namespace {

Scalar scaled(const Scalar& factor, const Scalar& change) {
  if (change.is(0.0) || factor.is_number()) return Scalar(factor.number()) * change;
  return Scalar(problem::scaled_change(factor.value(), change.value()));
}

}  // namespace

Scalar::Scalar(const Expression& formula) : number_(formula.number()) {
  if (formula.op() != Op::number) formula_ = formula;
}

Scalar Scalar::held() const { return is_number() ? *this : Scalar(value(), 0.0); }

Scalar Scalar::tangent() const {
  if (tangent_) return Scalar(*tangent_);
  return is_number() ? Scalar() : *this;
}

Scalar operator-(const Scalar& a) {
  if (a.is_number()) return -a.number_;
  return a.tangent_ ? Scalar(-a.value(), -a.tangent()) : Scalar(-a.value());
}

Scalar operator+(const Scalar& a, const Scalar& b) {
  if (a.is_number() && b.is_number()) return a.number_ + b.number_;
  if (a.is(0.0) || b.is(0.0)) return a.is(0.0) ? b : a;
  const Expression sum = a.value() + b.value();
  return a.tangent_ || b.tangent_ ? Scalar(sum, a.tangent() + b.tangent()) : Scalar(sum);
}

Scalar operator-(const Scalar& a, const Scalar& b) {
  if (a.is_number() && b.is_number()) return a.number_ - b.number_;
  if (a.is(0.0) || b.is(0.0)) return a.is(0.0) ? -b : a;
  const Expression rest = a.value() - b.value();
  return a.tangent_ || b.tangent_ ? Scalar(rest, a.tangent() - b.tangent()) : Scalar(rest);
}

Scalar operator*(const Scalar& a, const Scalar& b) {
  if (a.is_number() && b.is_number()) return a.number_ * b.number_;
  if (a.is(0.0) || b.is(0.0)) return 0.0;
  if (a.is(1.0) || b.is(1.0)) return a.is(1.0) ? b : a;
  if (a.is(-1.0) || b.is(-1.0)) return a.is(-1.0) ? -b : -a;
  const Expression product = a.value() * b.value();
  if (!a.tangent_ && !b.tangent_) return Scalar(product);
  return {product, scaled(a, b.tangent()) + scaled(b, a.tangent())};
}

Scalar apply(Op op, const Scalar& a) {
  if (a.is_number()) return problem::apply_operation(op, a.number(), 0.0, 0.0);
  return Scalar(Expression(op, {a.value()}));
}

Scalar apply(Op op, const Scalar& a, const Scalar& b) {
  if (a.is_number() && b.is_number())
    return problem::apply_operation(op, a.number(), b.number(), 0.0);
  return Scalar(Expression(op, {a.value(), b.value()}));
}

}  // namespace etude::robot
// NOLINTEND(misc-no-recursion)
