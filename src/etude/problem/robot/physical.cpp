#include "etude/problem/robot/physical.hpp"

#include <algorithm>
#include <cmath>

#include "etude/problem/arrays/assignments.hpp"
#include "etude/problem/arrays/written.hpp"
#include "etude/problem/file.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/read.hpp"
#include "etude/problem/robot/declaration.hpp"
#include "etude/problem/robot/values.hpp"

namespace etude::robot {
namespace {

using document::Value;

// Standard deviations, as shares of the robot's own ratings. A geared arm lifts a fifth of its
// mass, and loses a few hundredths of its greatest torque to each kind of friction.
constexpr double payload_per_mass = 0.15;
constexpr double offset_per_reach = 0.1;
constexpr double friction_per_effort = 0.05;
constexpr double armature_per_effort = 0.005;  ///< in s^2: a rotor alone reaches 200 rad/s^2
constexpr double inertia_spread = 0.1;

/// A range ends this many standard deviations from zero.
constexpr double deviations = 6.0;

/// For a URDF that gives no limit, or a number that only means "large", in rad/s.
constexpr double most_speed = 10.0;

/// The greatest length from the base to a frame, along the links.
double reach_of(const Robot& robot) {
  std::vector<double> lengths{0.0};
  for (const Body& body : std::span(robot.bodies).subspan(1))
    lengths.push_back(lengths[body.parent] + norm(body.placement.origin).number());
  double reach = 0.0;
  for (const auto& [name, frame] : robot.frames)
    reach = std::max(reach, lengths[frame.body] + norm(frame.placement.origin).number());
  for (int b = robot.first_moving_body(); b < std::ssize(lengths); ++b) {
    const Inertia& inertia = robot.bodies[b].inertia;
    if (!inertia.mass.is(0.0))
      reach = std::max(reach, lengths[b] + (norm(inertia.moment) / inertia.mass).number());
  }
  return reach > 0 ? reach : 1.0;
}

class Additions {
 public:
  explicit Additions(const Problem& problem)
      : problem_(&problem), file_(document::parse(to_toml(problem), "problem")) {}

  /// If neither the robot nor anything else has that name.
  [[nodiscard]] bool is_free(const std::string& name) const {
    return !problem::declares(*problem_, name) && arrays::array_in(*problem_, name) == nullptr &&
           std::ranges::count(problem_->tables, name, &Table::name) == 0;
  }

  /// The entry of a new parameter of `group`.
  Value declare(const std::string& group, const std::string& name, const arrays::Shape& shape,
                const std::vector<double>& spreads, bool is_signed) {
    if (groups_.empty() || groups_.back().name != group) groups_.push_back({group, {}, {}});
    std::ranges::copy(arrays::element_names(name, shape),
                      std::back_inserter(groups_.back().parameters));
    std::ranges::copy(spreads, std::back_inserter(groups_.back().spreads));
    const auto times = [&](double factor) {
      std::vector<double> numbers = spreads;
      for (double& number : numbers) number *= factor;
      return array_value(numbers, shape);
    };
    return ranged_value(times(0.0), times(is_signed ? -deviations : 0.0), times(deviations));
  }

  void put(const std::string& key, Value value) {
    value.key = key;
    file_.sections["robot"].put({file_.file, std::move(value)});
  }

  void add(const std::string& name, const arrays::Shape& shape, const std::vector<double>& spreads,
           bool is_signed = false) {
    if (is_free(name)) put(name, declare(name, name, shape, spreads, is_signed));
  }

  /// Where a payload is not known, neither is its place.
  void add_payload(double mass, double offset) {
    add("payload", {}, {mass});
    const document::Entry* entry = file_.find("robot", "payload");
    if (entry == nullptr || !is_free("payload_at")) return;
    Value payload = entry->value;
    if (std::ranges::count(payload.items, "range", &Value::key) == 0) return;
    payload.items.push_back(declare("payload", "payload_at", {3}, {offset, offset, offset}, true));
    payload.items.back().key = "at";
    put("payload", std::move(payload));
  }

  PhysicalModel take() {
    PhysicalModel model;
    model.problem = read_problem(file_, Role::plant);
    model.problem.refinement = problem_->refinement;
    model.groups = std::move(groups_);
    return model;
  }

 private:
  const Problem* problem_;
  document::Document file_;
  std::vector<ParameterGroup> groups_;
};

}  // namespace

PhysicalModel physical_model(const Problem& problem) {
  const Robot* robot = robot_of(problem);
  if (robot == nullptr) return {problem, {}};
  const double reach = reach_of(*robot);
  const double mass = robot->moving_mass() > 0 ? robot->moving_mass() : 1.0;
  const double most_effort = mass * norm(Robot().gravity).number() * std::max(reach, 1.0);
  std::vector<double> viscous;
  std::vector<double> dry;
  std::vector<double> armature;
  for (const Joint& joint : robot->joints) {
    const double effort = std::min(joint.effort, most_effort);
    viscous.push_back(friction_per_effort * effort / std::min(joint.speed, most_speed));
    dry.push_back(friction_per_effort * effort);
    armature.push_back(armature_per_effort * effort);
  }
  const arrays::Shape joints{static_cast<int>(robot->joints.size())};
  const arrays::Shape changes{static_cast<int>(robot->bodies.size()) - robot->first_moving_body(),
                              inertia_changes};
  Additions additions(problem);
  additions.add_payload(payload_per_mass * mass, offset_per_reach * reach);
  additions.add("viscous", joints, viscous);
  additions.add("dry", joints, dry);
  additions.add("armature", joints, armature);
  additions.add("inertia", changes, std::vector(arrays::size_of(changes), inertia_spread), true);
  return additions.take();
}

}  // namespace etude::robot
