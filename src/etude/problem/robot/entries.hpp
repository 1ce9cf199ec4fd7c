#pragma once

#include <string>

#include "etude/problem/robot/declaration.hpp"

// The entries of other tables that a `[robot]` stands for.

namespace etude::robot {

/// An entry without a `file` is the URDF's, and gives way to every other.
void put(Declaration& declaration, const std::string& section, const std::string& key,
         document::Value value, const std::string& file = {});

/// States, controls, dynamics, bounds, and a start within them.
void add_motion(Declaration& declaration);

/// A signal that is 1, if `text` is a name that the file does not declare.
void add_signal(Declaration& declaration, const document::Document& file, const std::string& text);

void add_friction_cones(Declaration& declaration);

/// What declares the torques at the joints, where they are not `tau`.
std::string torque_key(const Robot& robot);
inline constexpr const char* torque_name = "joint_torque";

}  // namespace etude::robot
