#pragma once

#include <functional>
#include <string>
#include <vector>

#include "etude/problem/robot/robot.hpp"

namespace etude::robot {

/// Where a robot's bodies are and how they move. It views the robot.
class Kinematics {
 public:
  /// Gives an element of a state, such as `q[0]` or `base_quat[3]`.
  using StateOf = std::function<Scalar(const std::string&)>;

  /// Without `moving`, it is at rest, and asks for no speed.
  Kinematics(const Robot& robot, const StateOf& state_of, bool moving = true);

  /// A body against its parent. Its vectors are in its own axes.
  struct Motion {
    Matrix3 turn = identity();  ///< of its joint
    Vector3 origin = {};        ///< in its parent
    Scalar speed = {};          ///< of its joint
    Vector3 angular = {};       ///< its velocity
    Vector3 linear = {};        ///< that of its origin, less that of the base's origin
  };

  [[nodiscard]] const Robot& robot() const { return *robot_; }
  [[nodiscard]] const Motion& operator[](int body) const { return motions_[body]; }
  [[nodiscard]] const Matrix3& base_rotation() const { return base_.rotation; }
  [[nodiscard]] const Vector3& base_velocity() const { return base_velocity_; }

  // A vector in other axes.
  [[nodiscard]] Vector3 to_parent(int body, const Vector3& vector) const;
  [[nodiscard]] Vector3 from_parent(int body, const Vector3& vector) const;
  [[nodiscard]] Vector3 to_base(int body, Vector3 vector) const;
  [[nodiscard]] Vector3 from_base(int body, const Vector3& vector) const;

  /// Of a point of a body, in the base's axes, less the velocity of the base's origin.
  [[nodiscard]] Vector3 relative_velocity(int body, const Vector3& point) const;

  // In the world.
  [[nodiscard]] Vector3 position(int body, Vector3 point) const;
  [[nodiscard]] Matrix3 rotation(const Frame& frame) const;
  [[nodiscard]] Vector3 velocity(const Frame& frame) const;
  [[nodiscard]] Vector3 angular_velocity(const Frame& frame) const;

  /// Of the bodies that move. There is an inertia for each body.
  [[nodiscard]] Vector3 centre_of_mass(const std::vector<Inertia>& inertias) const;

 private:
  const Robot* robot_;
  Placement base_;
  Vector3 base_velocity_;
  std::vector<Motion> motions_;
};

/// `name[index]`
std::string element(const std::string& name, std::size_t index);

}  // namespace etude::robot
