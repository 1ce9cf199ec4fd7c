#pragma once

#include <array>
#include <vector>

#include "etude/problem/robot/scalar.hpp"

// The geometry and the inertia of rigid bodies.

namespace etude::robot {

using Scalars = std::vector<Scalar>;
using Vector3 = std::array<Scalar, 3>;
using Matrix3 = std::array<Vector3, 3>;  ///< by rows

Vector3 operator+(const Vector3& a, const Vector3& b);
Vector3 operator-(const Vector3& a, const Vector3& b);
Vector3 operator*(const Scalar& a, const Vector3& b);
Scalar dot(const Vector3& a, const Vector3& b);
Vector3 cross(const Vector3& a, const Vector3& b);
Scalar norm(const Vector3& a);
Vector3 unit(int axis);

Matrix3 identity();
Matrix3 transposed(const Matrix3& a);
Matrix3 operator+(const Matrix3& a, const Matrix3& b);
Matrix3 operator*(const Scalar& a, const Matrix3& b);
Vector3 operator*(const Matrix3& a, const Vector3& b);
Matrix3 operator*(const Matrix3& a, const Matrix3& b);

/// `a s a'` for a symmetric `s`.
Matrix3 congruent(const Matrix3& a, const Matrix3& s);

/// The matrix of `cross(a, x)`.
Matrix3 cross_matrix(const Vector3& a);

Matrix3 rotation_about_z(const Scalar& angle);

/// Of (w, x, y, z), whatever its length.
Matrix3 rotation_of(const std::array<Scalar, 4>& quaternion);

/// A frame within another.
struct Placement {
  Matrix3 rotation = identity();
  Vector3 origin = {};
};

Vector3 operator*(const Placement& frame, const Vector3& point);
Placement operator*(const Placement& outer, const Placement& inner);

/// About the origin of a frame, in its axes.
struct Inertia {
  Scalar mass = {};
  Vector3 moment = {};  ///< the mass times its centre
  Matrix3 rotational = {};
};

Inertia operator+(const Inertia& a, const Inertia& b);

/// The same body, as the frame that holds `frame` sees it.
Inertia operator*(const Placement& frame, const Inertia& inertia);

/// The rotational inertia about the centre of mass. The body must have a mass.
Matrix3 about_centre(const Inertia& inertia);

}  // namespace etude::robot
