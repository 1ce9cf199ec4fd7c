#include "etude/problem/robot/spatial.hpp"

namespace etude::robot {
namespace {

template <class Entry>
Matrix3 symmetric(const Entry& entry) {
  Matrix3 result;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j <= i; ++j) result[i][j] = result[j][i] = entry(i, j);
  }
  return result;
}

}  // namespace

Vector3 operator+(const Vector3& a, const Vector3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

Vector3 operator-(const Vector3& a, const Vector3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

Vector3 operator*(const Scalar& a, const Vector3& b) { return {a * b[0], a * b[1], a * b[2]}; }

Scalar dot(const Vector3& a, const Vector3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Scalar norm(const Vector3& a) { return apply(Op::sqrt, dot(a, a)); }

Vector3 unit(int axis) {
  Vector3 result;
  result[axis] = 1.0;
  return result;
}

Matrix3 identity() { return {unit(0), unit(1), unit(2)}; }

Matrix3 transposed(const Matrix3& a) {
  Matrix3 result;
  for (int i = 0; i < 3; ++i) result[i] = {a[0][i], a[1][i], a[2][i]};
  return result;
}

Matrix3 operator+(const Matrix3& a, const Matrix3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

Matrix3 operator*(const Scalar& a, const Matrix3& b) { return {a * b[0], a * b[1], a * b[2]}; }

Vector3 operator*(const Matrix3& a, const Vector3& b) {
  return {dot(a[0], b), dot(a[1], b), dot(a[2], b)};
}

Matrix3 operator*(const Matrix3& a, const Matrix3& b) {
  const Matrix3 columns = transposed(b);
  return {columns * a[0], columns * a[1], columns * a[2]};
}

Matrix3 congruent(const Matrix3& a, const Matrix3& s) {
  const Matrix3 half = a * s;
  return symmetric([&](int i, int j) { return dot(half[i], a[j]); });
}

Matrix3 cross_matrix(const Vector3& a) {
  return {Vector3{0.0, -a[2], a[1]}, Vector3{a[2], 0.0, -a[0]}, Vector3{-a[1], a[0], 0.0}};
}

Matrix3 rotation_about_z(const Scalar& angle) {
  const Scalar c = apply(Op::cos, angle);
  const Scalar s = apply(Op::sin, angle);
  return {Vector3{c, -s, 0.0}, Vector3{s, c, 0.0}, unit(2)};
}

// R = 1 + 2 (w [u] + [u]^2) / (w^2 + u'u), where [u] is the matrix of cross(u, x)
Matrix3 rotation_of(const std::array<Scalar, 4>& quaternion) {
  const auto& [w, x, y, z] = quaternion;
  const Matrix3 turn = cross_matrix({x, y, z});
  const Scalar factor = 2.0 / (w * w + x * x + y * y + z * z);
  return identity() + factor * (w * turn + turn * turn);
}

Vector3 operator*(const Placement& frame, const Vector3& point) {
  return frame.rotation * point + frame.origin;
}

Placement operator*(const Placement& outer, const Placement& inner) {
  return {outer.rotation * inner.rotation, outer * inner.origin};
}

Inertia operator+(const Inertia& a, const Inertia& b) {
  const Matrix3 rotational =
      symmetric([&](int i, int j) { return a.rotational[i][j] + b.rotational[i][j]; });
  return {a.mass + b.mass, a.moment + b.moment, rotational};
}

// With the moment h turned, and g = h + m p / 2, the parallel axes add 2 (p'g) 1 - p g' - g p'.
Inertia operator*(const Placement& frame, const Inertia& inertia) {
  const Vector3& p = frame.origin;
  const Vector3 h = frame.rotation * inertia.moment;
  const Vector3 g = h + (0.5 * inertia.mass) * p;
  const Matrix3 turned = congruent(frame.rotation, inertia.rotational);
  const Matrix3 rotational = symmetric([&](int i, int j) {
    if (i != j) return turned[i][j] - p[i] * g[j] - g[i] * p[j];
    const int a = (i + 1) % 3;
    const int b = (i + 2) % 3;
    return turned[i][i] + (2.0 * p[a]) * g[a] + (2.0 * p[b]) * g[b];
  });
  return {inertia.mass, h + inertia.mass * p, rotational};
}

Matrix3 about_centre(const Inertia& inertia) {
  return (Placement{.origin = (-1.0 / inertia.mass) * inertia.moment} * inertia).rotational;
}

}  // namespace etude::robot
