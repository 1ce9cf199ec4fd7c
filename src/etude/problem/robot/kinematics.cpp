#include "etude/problem/robot/kinematics.hpp"

#include <fmt/format.h>

namespace etude::robot {

std::string element(const std::string& name, std::size_t index) {
  return fmt::format("{}[{}]", name, index);
}

Kinematics::Kinematics(const Robot& robot, const StateOf& state_of, bool moving)
    : robot_(&robot), motions_(robot.bodies.size()) {
  const auto at = [&](const char* name, int i) { return state_of(element(name, i)); };
  const auto three = [&](const char* name) {
    return Vector3{at(name, 0), at(name, 1), at(name, 2)};
  };
  if (robot.floating) {
    base_.origin = three("base_p");
    const char* const turn = "base_quat";
    base_.rotation = rotation_of({at(turn, 0), at(turn, 1), at(turn, 2), at(turn, 3)});
    if (moving) base_velocity_ = three("base_v");
    if (moving) motions_[0].angular = three("base_w");
  }
  for (int b = 1; b < std::ssize(robot.bodies); ++b) {
    const Body& body = robot.bodies[b];
    const Motion& parent = motions_[body.parent];
    Motion& motion = motions_[b];
    const Scalar position = body.multiplier * at("q", body.joint) + body.offset;
    if (!body.slides) motion.turn = rotation_about_z(position);
    motion.origin = body.placement * Vector3{0.0, 0.0, body.slides ? position : 0.0};
    if (moving) motion.speed = body.multiplier * at("v", body.joint);
    motion.angular = from_parent(b, parent.angular);
    motion.linear = from_parent(b, parent.linear + cross(parent.angular, motion.origin));
    (body.slides ? motion.linear : motion.angular)[2] += motion.speed;
  }
}

// One rotation after the other is sparser than their product, and so are its derivatives.
Vector3 Kinematics::to_parent(int body, const Vector3& vector) const {
  return robot_->bodies[body].placement.rotation * (motions_[body].turn * vector);
}

Vector3 Kinematics::from_parent(int body, const Vector3& vector) const {
  return transposed(motions_[body].turn) *
         (transposed(robot_->bodies[body].placement.rotation) * vector);
}

Vector3 Kinematics::to_base(int body, Vector3 vector) const {
  for (; body > 0; body = robot_->bodies[body].parent) vector = to_parent(body, vector);
  return vector;
}

// NOLINTNEXTLINE(misc-no-recursion): the count of bodies is limited
Vector3 Kinematics::from_base(int body, const Vector3& vector) const {
  return body == 0 ? vector : from_parent(body, from_base(robot_->bodies[body].parent, vector));
}

Vector3 Kinematics::relative_velocity(int body, const Vector3& point) const {
  return to_base(body, motions_[body].linear + cross(motions_[body].angular, point));
}

Vector3 Kinematics::position(int body, Vector3 point) const {
  for (; body > 0; body = robot_->bodies[body].parent)
    point = to_parent(body, point) + motions_[body].origin;
  return base_ * point;
}

Matrix3 Kinematics::rotation(const Frame& frame) const {
  Matrix3 axes = transposed(frame.placement.rotation);
  for (Vector3& axis : axes) axis = base_.rotation * to_base(frame.body, axis);
  return transposed(axes);
}

Vector3 Kinematics::velocity(const Frame& frame) const {
  return base_.rotation * relative_velocity(frame.body, frame.placement.origin) + base_velocity_;
}

Vector3 Kinematics::angular_velocity(const Frame& frame) const {
  return base_.rotation * to_base(frame.body, motions_[frame.body].angular);
}

Vector3 Kinematics::centre_of_mass(const std::vector<Inertia>& inertias) const {
  std::vector<Inertia> sums = inertias;
  if (!robot_->floating) sums[0] = {};
  for (auto b = static_cast<int>(sums.size()) - 1; b > 0; --b) {
    Inertia& parent = sums[robot_->bodies[b].parent];
    parent.mass += sums[b].mass;
    parent.moment =
        parent.moment + to_parent(b, sums[b].moment) + sums[b].mass * motions_[b].origin;
  }
  return base_ * ((1.0 / sums[0].mass) * sums[0].moment);
}

}  // namespace etude::robot
