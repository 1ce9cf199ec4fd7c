#include "etude/problem/robot/dynamics.hpp"

#include <cmath>

#include "etude/problem/robot/ldl.hpp"
#include "etude/problem/tangents.hpp"

namespace etude::robot {
namespace {

/// A contact's frame gives way by this share of the acceleration that its force would give the
/// whole robot. That shares the load among contacts that say the same, such as a sole's corners.
constexpr double contact_compliance = 1e-7;

/// About a body's origin, in its axes.
struct Wrench {
  Vector3 force = {};
  Vector3 torque = {};
};

/// The equations of motion, as `matrix * z + residual(0) = 0`. The unknowns z are each contact's
/// force; if the base floats, its linear acceleration less gravity, and its angular one; and the
/// joints' accelerations. Their vectors are in the base's axes.
class MotionEquations {
 public:
  MotionEquations(const Kinematics& kinematics, const Loading& loading)
      : at_(kinematics),
        robot_(kinematics.robot()),
        loading_(loading),
        base_(3 * static_cast<int>(loading.touching.size())),
        joints_(base_ + (robot_.floating ? 6 : 0)),
        gravity_(transposed(at_.base_rotation()) * robot_.gravity) {
    for (int b = 0; b < std::ssize(robot_.bodies); ++b) {
      const Vector3& w = at_[b].angular;
      centripetal_.push_back(cross_matrix(w) * cross_matrix(w));
      gyroscopic_.push_back(cross(w, loading.inertias[b].rotational * w));
    }
  }

  [[nodiscard]] int size() const { return joints_ + static_cast<int>(robot_.joints.size()); }
  [[nodiscard]] int base() const { return base_; }
  [[nodiscard]] int joints() const { return joints_; }
  [[nodiscard]] const Vector3& gravity() const { return gravity_; }

  static Vector3 three(const Scalars& z, int first) {
    return {z[first], z[first + 1], z[first + 2]};
  }

  /// Newton and Euler's recursion, which gives the inverse dynamics.
  [[nodiscard]] Scalars residual(const Scalars& z) const {
    const std::vector<Acceleration> accelerations = accelerations_at(z);
    std::vector<Wrench> wrenches;
    for (std::size_t b = 0; b < accelerations.size(); ++b) {
      const auto& [mass, moment, rotational] = loading_.inertias[b];
      const auto& [linear, angular, gradient] = accelerations[b];
      const Vector3 torque = rotational * angular + gyroscopic_[b] + cross(moment, linear);
      wrenches.push_back({mass * linear + gradient * moment, torque});
    }
    Scalars rows(size());
    for (int c = 0; c < std::ssize(loading_.touching); ++c) {
      const Frame& frame = robot_.frame(robot_.contacts[c]);
      const Wrench push = contact_wrench(c, three(z, 3 * c));
      wrenches[frame.body].force = wrenches[frame.body].force + push.force;
      wrenches[frame.body].torque = wrenches[frame.body].torque + push.torque;
      const Vector3 slip = slip_of(frame, accelerations[frame.body]);
      for (int i = 0; i < 3; ++i)
        rows[3 * c + i] = -(loading_.touching[c] * slip[i] + looseness(c) * z[3 * c + i]);
    }
    for (auto b = static_cast<int>(wrenches.size()) - 1; b >= 0; --b) {
      project(b, wrenches[b], [&](int row, const Scalar& share) { rows[row] += share; });
      if (b == 0) break;
      const Wrench passed = on_parent(b, wrenches[b]);
      Wrench& parent = wrenches[robot_.bodies[b].parent];
      parent.force = parent.force + passed.force;
      parent.torque = parent.torque + passed.torque;
    }
    for (int j = 0; j < std::ssize(robot_.joints); ++j)
      rows[joints_ + j] += loading_.armature[j] * z[joints_ + j] - loading_.torques[j];
    return rows;
  }

  /// By composite rigid bodies.
  [[nodiscard]] Ldl matrix() const {
    Ldl matrix(size());
    std::vector<Inertia> composites = loading_.inertias;
    for (auto b = static_cast<int>(composites.size()) - 1; b > 0; --b) {
      const Body& body = robot_.bodies[b];
      const int column = joints_ + body.joint;
      const Wrench wrench = unit_wrench(composites[b], body.slides, 2);
      project(b, wrench, [&](int row, const Scalar& share) {
        matrix(row, column) += body.multiplier * share;
      });
      // An ancestor that the same joint drives adds to both sides of the diagonal.
      carry_down(body.parent, on_parent(b, wrench), [&](int row, const Scalar& share) {
        matrix(row, column) += (row == column ? 2 : 1) * body.multiplier * share;
      });
      const Inertia turned = Placement{at_[b].turn} * composites[b];
      composites[body.parent] =
          composites[body.parent] + Placement{body.placement.rotation, at_[b].origin} * turned;
    }
    for (int i = 0; i < joints_ - base_; ++i) {
      project(0, unit_wrench(composites[0], i < 3, i % 3),
              [&](int row, const Scalar& share) { matrix(row, base_ + i) = share; });
    }
    for (int j = 0; j < std::ssize(robot_.joints); ++j)
      matrix(joints_ + j, joints_ + j) += loading_.armature[j];
    for (int column = 0; column < base_; ++column) {
      const int c = column / 3;
      matrix(column, column) = -looseness(c);
      carry_down(robot_.frame(robot_.contacts[c]).body, contact_wrench(c, unit(column % 3)),
                 [&](int row, const Scalar& share) { matrix(row, column) += share; });
    }
    return matrix;
  }

 private:
  /// In a body's axes, and less gravity. A point `r` of it has `linear + gradient * r`.
  struct Acceleration {
    Vector3 linear = {};
    Vector3 angular = {};
    Matrix3 gradient = {};
  };

  [[nodiscard]] std::vector<Acceleration> accelerations_at(const Scalars& z) const {
    std::vector<Acceleration> all(robot_.bodies.size());
    all[0].linear = robot_.floating ? three(z, base_) : -1.0 * gravity_;
    if (robot_.floating) all[0].angular = three(z, base_ + 3);
    all[0].gradient = cross_matrix(all[0].angular) + centripetal_[0];
    for (int b = 1; b < std::ssize(all); ++b) {
      const Body& body = robot_.bodies[b];
      const Acceleration& parent = all[body.parent];
      Acceleration& own = all[b];
      own.linear = at_.from_parent(b, parent.linear + parent.gradient * at_[b].origin);
      own.angular = at_.from_parent(b, parent.angular);
      const Vector3 coriolis = cross(at_[b].angular, at_[b].speed * unit(2));
      const Vector3 driven = (body.multiplier * z[joints_ + body.joint]) * unit(2);
      if (body.slides) own.linear = own.linear + 2.0 * coriolis + driven;
      if (!body.slides) own.angular = own.angular + coriolis + driven;
      own.gradient = cross_matrix(own.angular) + centripetal_[b];
    }
    return all;
  }

  /// What a contact makes zero: its frame's acceleration, and its speed over the stopping time.
  [[nodiscard]] Vector3 slip_of(const Frame& frame, const Acceleration& acceleration) const {
    const Vector3& point = frame.placement.origin;
    const Vector3 velocity = at_.relative_velocity(frame.body, point) +
                             transposed(at_.base_rotation()) * at_.base_velocity();
    return at_.to_base(frame.body, acceleration.linear + acceleration.gradient * point) +
           (gravity_ + (1.0 / loading_.stopping_time) * velocity);
  }

  [[nodiscard]] Scalar looseness(int contact) const {
    return 1.0 - loading_.touching[contact] + contact_compliance / robot_.moving_mass();
  }

  /// What a contact's force spares the joints.
  [[nodiscard]] Wrench contact_wrench(int contact, const Vector3& force) const {
    const Frame& frame = robot_.frame(robot_.contacts[contact]);
    const Vector3 own = at_.from_base(frame.body, -loading_.touching[contact] * force);
    return {own, cross(frame.placement.origin, own)};
  }

  /// What accelerates a body at rest by 1, along or about an axis.
  static Wrench unit_wrench(const Inertia& inertia, bool along, int axis) {
    if (along) return {inertia.mass * unit(axis), cross(inertia.moment, unit(axis))};
    return {cross(unit(axis), inertia.moment), inertia.rotational[axis]};
  }

  [[nodiscard]] Wrench on_parent(int body, const Wrench& wrench) const {
    const Vector3 force = at_.to_parent(body, wrench.force);
    return {force, at_.to_parent(body, wrench.torque) + cross(at_[body].origin, force)};
  }

  /// Calls `take(row, share)` for what a body's joint bears of a wrench.
  template <class Take>
  void project(int b, const Wrench& wrench, const Take& take) const {
    const Body& body = robot_.bodies[b];
    if (b > 0)
      take(joints_ + body.joint, body.multiplier * (body.slides ? wrench.force : wrench.torque)[2]);
    for (int i = 0; b == 0 && i < joints_ - base_; ++i)
      take(base_ + i, i < 3 ? wrench.force[i] : wrench.torque[i - 3]);
  }

  /// The same for each joint from there to the base.
  template <class Take>
  void carry_down(int body, Wrench wrench, const Take& take) const {
    for (; body > 0; body = robot_.bodies[body].parent) {
      project(body, wrench, take);
      wrench = on_parent(body, wrench);
    }
    project(0, wrench, take);
  }

  const Kinematics& at_;
  const Robot& robot_;
  const Loading& loading_;
  int base_;    ///< the first unknown of the base
  int joints_;  ///< and of the joints
  Vector3 gravity_;
  std::vector<Matrix3> centripetal_;
  std::vector<Vector3> gyroscopic_;
};

}  // namespace

// With K the matrix and r the residual, z = -inverse(K) r(0), and dz = -inverse(K) dr at that z.
Response forward_dynamics(const Kinematics& kinematics, const Loading& loading) {
  const MotionEquations equations(kinematics, loading);
  Ldl matrix = equations.matrix();
  matrix.factorise();
  Scalars z = matrix.solve(equations.residual(Scalars(equations.size())));
  for (Scalar& unknown : z) unknown = (-unknown).held();
  matrix.hold();
  const Scalars steps = matrix.solve(equations.residual(z));
  for (std::size_t i = 0; i < z.size(); ++i)
    z[i] = Scalar(problem::with_tangent(z[i].value(), (-steps[i]).tangent().value()));

  Response response{{z.begin() + equations.base(), z.end()}, {}};
  const auto in_world = [&](int first) {
    return kinematics.base_rotation() * MotionEquations::three(z, first);
  };
  for (int first = 0; first < equations.base(); first += 3)
    response.forces.push_back(in_world(first));
  if (kinematics.robot().floating) {
    std::ranges::copy(in_world(equations.base()) + kinematics.robot().gravity,
                      response.accelerations.begin());
  }
  return response;
}

Scalars gravity_torques(const Kinematics& still, const std::vector<Inertia>& inertias) {
  const Scalars zeros(still.robot().joints.size());
  const Loading loading{inertias, zeros, zeros, {}, {}};
  const MotionEquations equations(still, loading);
  Scalars z(equations.size());
  if (still.robot().floating) std::ranges::copy(-1.0 * equations.gravity(), z.begin());
  const Scalars rows = equations.residual(z);
  return {rows.begin() + equations.joints(), rows.end()};
}

std::optional<int> massless_joint(const Kinematics& kinematics, const Loading& loading) {
  // Of the joint's inertia with the others locked, and in kg m^2. Less is round-off.
  constexpr double least_share = 1e-10;
  constexpr double least_inertia = 1e-15;
  const MotionEquations equations(kinematics, loading);
  Ldl locked = equations.matrix();
  Ldl factors = locked;
  factors.factorise();
  for (int row = equations.size() - 1; row >= 0; --row) {
    const double inertia = 1 / factors(row, row).number();
    if (inertia > least_share * locked(row, row).number() + least_inertia) continue;
    return row - equations.joints();
  }
  return {};
}

}  // namespace etude::robot
