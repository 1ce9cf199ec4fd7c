#include "etude/problem/robot/contacts.hpp"

#include <algorithm>

#include "etude/problem/arrays/written.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/robot/declaration.hpp"
#include "etude/problem/tangents.hpp"

namespace etude::robot {

double weight_of(const Robot& robot) {
  return robot.moving_mass() * norm(Robot().gravity).number();
}

bool holds_contact_forces(const Problem& problem, const Expression& formula) {
  const Robot* robot = robot_of(problem);
  if (robot == nullptr || robot->contacts.empty()) return false;
  const auto nodes = problem::in_dependency_order({&formula, 1}, problem::definitions_of(problem));
  return std::ranges::any_of(nodes, problem::is_scaled_change);  // only the dynamics have these
}

bool is_friction_cone(const Problem& problem, const std::string& constraint) {
  return robot_of(problem) != nullptr &&
         problem.written->robot->gives("constraints.path",
                                       std::string(arrays::array_name(constraint)));
}

}  // namespace etude::robot
