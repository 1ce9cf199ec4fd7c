#include "etude/problem/robot/plausibility.hpp"

#include <fmt/format.h>

#include <Eigen/Eigenvalues>

#include "etude/base/error.hpp"
#include "etude/problem/robot/dynamics.hpp"

namespace etude::robot {
namespace {

/// No principal moment can pass the sum of the other two. Published robots, whose moments were
/// measured or rounded, do by up to a quarter.
constexpr double most_triangle_ratio = 1.3;

/// In kg m^2. Links that only mark a frame are given any small numbers.
constexpr double negligible_moment = 1e-5;

/// The least first.
Eigen::Vector3d principal_moments(const Inertia& inertia) {
  const Matrix3 central = inertia.mass.is(0.0) ? inertia.rotational : about_centre(inertia);
  Eigen::Matrix3d matrix;
  for (int i = 0; i < matrix.size(); ++i) matrix(i) = central[i % 3][i / 3].number();
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  return solver.computeDirect(matrix, Eigen::EigenvaluesOnly).eigenvalues();
}

}  // namespace

void check_inertias(const Robot& robot) {
  for (const Body& body : std::span(robot.bodies).subspan(robot.first_moving_body())) {
    const Eigen::Vector3d moments = principal_moments(body.inertia);
    const bool is_negative = moments[0] < -negligible_moment;
    const double most = most_triangle_ratio * (moments[0] + moments[1]) + negligible_moment;
    if (!is_negative && moments[2] <= most) continue;
    throw InputError(fmt::format(
        "link '{}' has an impossible inertia: of its principal moments {:.3g}, {:.3g} and {:.3g}, "
        "{}; mend it, or give check_inertias = false",
        body.link, moments[0], moments[1], moments[2],
        is_negative ? "one is negative" : "one passes the sum of the others"));
  }
}

void check_masses(const Robot& robot, std::span<const double> armature) {
  // Multiples of the golden angle put no two axes in line by accident.
  double angle = 0.0;
  const Kinematics anywhere(
      robot, [&](const std::string&) { return angle += 2.39996; }, false);
  Loading loading;
  loading.armature.assign(armature.begin(), armature.end());
  for (const Body& body : robot.bodies) loading.inertias.push_back(body.inertia);
  const std::optional<int> joint = massless_joint(anywhere, loading);
  if (!joint) return;
  if (*joint < 0) throw InputError("its base has no mass or no inertia, so it cannot float");
  throw InputError(fmt::format(
      "joint '{}' moves no mass: give its link an <inertial>, lock it, or give it an armature",
      robot.joints[*joint].name));
}

}  // namespace etude::robot
