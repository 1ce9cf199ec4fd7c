#pragma once

#include <string>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::robot {

/// Parameters that stand for one kind of error, such as the joints' dry friction.
struct ParameterGroup {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<double> spreads;  ///< how far each is likely to be off: a standard deviation
};

struct PhysicalModel {
  Problem problem;
  std::vector<ParameterGroup> groups;  ///< of the parameters that were added
};

/// The same problem, with a ranged parameter for each thing that a URDF is likely to leave out and
/// that `[robot]` does not give: a payload, friction, armature, and changes of the links' inertias.
/// They are all zero. A problem without a robot is unchanged.
PhysicalModel physical_model(const Problem& problem);

}  // namespace etude::robot
