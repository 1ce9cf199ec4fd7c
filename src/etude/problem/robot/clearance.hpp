#pragma once

#include "etude/problem/robot/spatial.hpp"

namespace etude::robot {

/// From a point, along a vector. A point alone has a vector of zeros.
struct Segment {
  Vector3 from;
  Vector3 along = {};
};

/// The least distance between two segments. It has a continuous slope, but where they are parallel
/// or touch.
Scalar distance(const Segment& a, const Segment& b);

}  // namespace etude::robot
