#include "etude/problem/robot/clearance.hpp"

#include <algorithm>

namespace etude::robot {
namespace {

/// Of the product of their squared lengths. Nearer to parallel, any nearest pair of points serves.
constexpr double parallel = 1e-12;

/// Keeps a segment whose ends happen to meet from dividing by zero, in m^2.
constexpr double least_square = 1e-30;

// `clip` would be smoothed as a kink, though the distance has none here.
Scalar within_segment(const Scalar& share) {
  if (share.is_number()) return std::clamp(share.number(), 0.0, 1.0);
  const Expression s = share.value();
  const Expression at_most_one(Op::select, {{Op::less, {s, 1.0}}, s, 1.0});
  return Scalar(Expression(Op::select, {{Op::less, {0.0, s}}, at_most_one, 0.0}));
}

bool is_point(const Segment& segment) {
  return std::ranges::all_of(segment.along, [](const Scalar& part) { return part.is(0.0); });
}

Vector3 nearest_on(const Segment& segment, const Vector3& point) {
  if (is_point(segment)) return segment.from;
  const Scalar share =
      dot(point - segment.from, segment.along) / (dot(segment.along, segment.along) + least_square);
  return segment.from + within_segment(share) * segment.along;
}

}  // namespace

// The point of `a` that is nearest to the line of `b` leads to the nearest of `b`, and that back to
// the nearest of `a`.
Scalar distance(const Segment& a, const Segment& b) {
  Vector3 first = a.from;
  if (!is_point(a) && !is_point(b)) {
    const Vector3 normal = cross(a.along, b.along);
    const Scalar floor = parallel * dot(a.along, a.along) * dot(b.along, b.along) + least_square;
    const Scalar share =
        dot(cross(b.from - a.from, b.along), normal) / (dot(normal, normal) + floor);
    first = a.from + within_segment(share) * a.along;
  }
  const Vector3 on_b = nearest_on(b, first);
  return norm(nearest_on(a, on_b) - on_b);
}

}  // namespace etude::robot
