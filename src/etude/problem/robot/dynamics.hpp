#pragma once

#include <optional>
#include <vector>

#include "etude/problem/robot/kinematics.hpp"

// docs/methods/robots.md has the equations.

namespace etude::robot {

/// What acts on a robot beside gravity, and what resists it.
struct Loading {
  std::vector<Inertia> inertias;  ///< of each body
  Scalars armature;               ///< of each joint
  Scalars torques;                ///< at each joint, net of friction
  Scalars touching;               ///< for each contact, 1 or 0
  Scalar stopping_time;           ///< in which a contact takes away its frame's speed
};

struct Response {
  Scalars accelerations;        ///< the rates of `base_v` and `base_w` if it floats, and of `v`
  std::vector<Vector3> forces;  ///< on the robot at each contact, in the world's axes
};

/// Its first derivatives are those of the inverse dynamics, through the factors of the solution.
Response forward_dynamics(const Kinematics& kinematics, const Loading& loading);

/// The torques that hold the joints against gravity, while the base is held. `still` is at rest.
Scalars gravity_torques(const Kinematics& still, const std::vector<Inertia>& inertias);

/// A joint that can move with nothing to resist it, or a negative number for the base. All must be
/// numbers.
std::optional<int> massless_joint(const Kinematics& kinematics, const Loading& loading);

}  // namespace etude::robot
