#pragma once

#include <string>

#include "etude/problem/robot/robot.hpp"

namespace etude::robot {

/// The size of a contact's force: the robot's weight, as on Earth.
double weight_of(const Robot& robot);

/// Whether a formula depends on the forces at a robot's contacts. Those are a whole step's, since
/// they stop a frame within it.
bool holds_contact_forces(const Problem& problem, const Expression& formula);

/// Whether a path constraint is one that `[robot]` gave a contact.
bool is_friction_cone(const Problem& problem, const std::string& constraint);

}  // namespace etude::robot
