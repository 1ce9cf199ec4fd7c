#pragma once

#include <span>

#include "etude/problem/robot/robot.hpp"

// Both throw InputError.

namespace etude::robot {

/// Each body that moves must have an inertia that some distribution of mass has.
void check_inertias(const Robot& robot);

/// Something must resist each joint.
void check_masses(const Robot& robot, std::span<const double> armature);

}  // namespace etude::robot
