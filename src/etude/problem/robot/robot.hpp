#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/problem/robot/spatial.hpp"

namespace etude::robot {

/// A joint that has a place in `q`. A limit that the URDF leaves at zero is infinite.
struct Joint {
  std::string name;
  bool endless = false;
  Range positions = {};
  double speed = 0.0;
  double effort = 0.0;
  double damping = 0.0;
  double friction = 0.0;
};

/// Links that move as one. Its axes are turned so that its joint moves about or along z.
struct Body {
  std::string link;  ///< the first of them
  int parent = -1;
  Placement placement = {};  ///< in its parent, with its joint at zero
  bool slides = false;
  int joint = -1;  ///< it is at `multiplier * q[joint] + offset`
  double multiplier = 1.0;
  double offset = 0.0;
  Inertia inertia = {};
};

struct Frame {
  int body = 0;
  Placement placement = {};
};

/// All within `radius` of a segment of a body. A sphere's has no length.
struct Capsule {
  std::string name;
  int body = 0;
  std::array<Vector3, 2> ends = {};
  double radius = 0.0;
};

/// A tree of rigid bodies, all in numbers.
struct Robot {
  std::vector<Body> bodies;  ///< each after its parent; the first is the base
  std::vector<Joint> joints;
  std::map<std::string, Frame> frames;                     ///< links, joints and shapes
  std::vector<std::pair<std::string, std::string>> bones;  ///< each link after its parent
  bool floating = false;
  Vector3 gravity = {0.0, 0.0, -9.81};
  std::vector<Capsule> shapes;
  std::vector<std::string> contacts;  ///< frames

  /// Throws InputError.
  [[nodiscard]] const Frame& frame(const std::string& name) const;

  [[nodiscard]] int first_moving_body() const { return floating ? 0 : 1; }
  [[nodiscard]] double moving_mass() const;

  /// The frame where a payload is likeliest: the end of an arm, short of its fingers, or else a
  /// floating base.
  [[nodiscard]] std::string tool() const;
};

/// The robot that a problem declares, or null.
const Robot* robot_of(const Problem& problem);

}  // namespace etude::robot
