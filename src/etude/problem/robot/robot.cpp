#include "etude/problem/robot/robot.hpp"

#include <algorithm>

#include "etude/base/error.hpp"
#include "etude/problem/arrays/written.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/robot/declaration.hpp"

namespace etude::robot {

const Frame& Robot::frame(const std::string& name) const {
  if (frames.contains(name)) return frames.at(name);
  std::vector<std::string> known;
  for (const auto& [other, place] : frames) known.push_back(other);
  throw InputError(problem::unknown_name("frame", name, known));
}

double Robot::moving_mass() const {
  double mass = 0.0;
  for (int b = first_moving_body(); b < std::ssize(bodies); ++b)
    mass += bodies[b].inertia.mass.number();
  return mass;
}

std::string Robot::tool() const {
  if (floating) return bodies[0].link;
  constexpr int longest_finger = 3;  // joints
  std::vector<int> heights(bodies.size(), 1);
  std::vector<int> children(bodies.size());
  std::vector<int> tallest(bodies.size());
  for (auto b = static_cast<int>(bodies.size()) - 1; b > 0; --b) {
    const int parent = bodies[b].parent;
    ++children[parent];
    if (heights[b] + 1 < heights[parent]) continue;
    heights[parent] = heights[b] + 1;
    tallest[parent] = b;
  }
  int hand = tallest[0];
  while (children[hand] == 1 || heights[hand] > longest_finger + 1) hand = tallest[hand];

  std::string furthest = bodies[hand].link;
  const auto distance = [&](const std::string& link) {
    return norm(frame(link).placement.origin).number();
  };
  for (const auto& [parent, link] : bones) {
    if (frame(link).body == hand && distance(link) >= distance(furthest)) furthest = link;
  }
  return furthest;
}

const Robot* robot_of(const Problem& problem) {
  return problem.written && problem.written->robot ? &problem.written->robot->robot : nullptr;
}

}  // namespace etude::robot
