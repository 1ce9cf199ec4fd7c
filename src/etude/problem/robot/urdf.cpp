#include "etude/problem/robot/urdf.hpp"

#include <console_bridge/console.h>
#include <fmt/format.h>
#include <urdf_parser/urdf_parser.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "etude/base/error.hpp"
#include "etude/problem/names.hpp"

namespace etude::robot {
namespace {

/// urdfdom tells its errors only to a log, and after some it goes on with zeros.
class ErrorLog final : public console_bridge::OutputHandler {
 public:
  void log(const std::string& text, console_bridge::LogLevel level, const char* /*file*/,
           int /*line*/) override {
    if (level == console_bridge::CONSOLE_BRIDGE_LOG_ERROR) errors.push_back(text);
  }

  std::vector<std::string> errors;
};

urdf::ModelInterfaceSharedPtr parsed_urdf(const std::string& text) {
  static std::mutex mutex;
  static ErrorLog log;  // console_bridge keeps its address as the previous handler
  const std::scoped_lock lock(mutex);
  log.errors.clear();
  const console_bridge::LogLevel level = console_bridge::getLogLevel();
  console_bridge::setLogLevel(console_bridge::CONSOLE_BRIDGE_LOG_ERROR);
  console_bridge::useOutputHandler(&log);
  urdf::ModelInterfaceSharedPtr model = urdf::parseURDF(text);
  console_bridge::restorePreviousOutputHandler();
  console_bridge::setLogLevel(level);
  if (model && log.errors.empty()) return model;
  log.errors.resize(std::min<std::size_t>(log.errors.size(), 2));  // the cause, and its place
  throw InputError(fmt::format("not a valid URDF: {:.300}", fmt::join(log.errors, "; ")));
}

/// A quarter turn written to ten digits or more is taken as one, so that its zeros drop out.
Placement snapped(Placement placement) {
  const auto snap = [](Scalar& entry, double tolerance) {
    const double whole = std::round(entry.number());
    if (std::abs(entry.number() - whole) < tolerance) entry = whole;
  };
  for (Vector3& row : placement.rotation) {
    for (Scalar& entry : row) snap(entry, 1e-10);
  }
  for (Scalar& length : placement.origin) snap(length, 1e-14);
  return placement;
}

Vector3 vector_from(const urdf::Vector3& it) { return {it.x, it.y, it.z}; }

Placement placement_from(const urdf::Pose& pose) {
  const urdf::Rotation& turn = pose.rotation;
  return snapped({rotation_of({turn.w, turn.x, turn.y, turn.z}), vector_from(pose.position)});
}

Inertia inertia_from(const urdf::Link& link) {
  if (!link.inertial) return {};
  const urdf::Inertial& it = *link.inertial;
  if (it.mass < 0 || std::min({it.ixx, it.iyy, it.izz}) < -1e-9) {
    throw InputError(fmt::format("link '{}' has an impossible inertia: a negative {}", link.name,
                                 it.mass < 0 ? "mass" : "moment of inertia"));
  }
  const Matrix3 rotational{Vector3{it.ixx, it.ixy, it.ixz}, Vector3{it.ixy, it.iyy, it.iyz},
                           Vector3{it.ixz, it.iyz, it.izz}};
  return placement_from(it.origin) * Inertia{it.mass, {}, rotational};
}

/// Axes whose z is the joint's axis.
Matrix3 axes_along(const urdf::Joint& joint) {
  const Scalar length = norm(vector_from(joint.axis));
  if (length.is(0.0)) throw InputError(fmt::format("joint '{}' has an axis of 0 0 0", joint.name));
  const Vector3 z = (1.0 / length) * vector_from(joint.axis);
  const Vector3 across = cross(unit(std::abs(z[1].number()) < 0.9 ? 1 : 2), z);
  const Vector3 x = (1.0 / norm(across)) * across;
  return transposed({x, cross(z, x), z});
}

Joint joint_from(const urdf::Joint& given) {
  const urdf::JointLimits limits = given.limits ? *given.limits : urdf::JointLimits();
  const auto limit = [](double value) { return value > 0 ? value : HUGE_VAL; };
  Joint joint{.name = given.name,
              .endless = given.type == urdf::Joint::CONTINUOUS,
              .speed = limit(limits.velocity),
              .effort = limit(limits.effort)};
  if (!joint.endless && (limits.lower != 0 || limits.upper != 0))
    joint.positions = {limits.lower, limits.upper};
  if (joint.positions.low > joint.positions.high) {
    throw InputError(fmt::format("joint '{}': its lower limit ({}) is above its upper ({})",
                                 joint.name, limits.lower, limits.upper));
  }
  if (given.dynamics) joint.damping = given.dynamics->damping;
  if (given.dynamics) joint.friction = given.dynamics->friction;
  return joint;
}

bool has_one_axis(const urdf::Joint& joint) {
  return joint.type == urdf::Joint::REVOLUTE || joint.type == urdf::Joint::CONTINUOUS ||
         joint.type == urdf::Joint::PRISMATIC;
}

class TreeBuilder {
 public:
  TreeBuilder(const urdf::ModelInterface& model,
              const std::map<std::string, std::optional<double>>& locked)
      : model_(&model), locked_(&locked) {}

  Robot build(const urdf::Link& base) {
    robot_.bodies.push_back({base.name});
    leaders_.emplace_back();
    add_link(base, {});
    while (!pending_.empty()) {
      const urdf::Joint& joint = *pending_.back();
      pending_.pop_back();
      add_link(*model_->getLink(joint.child_link_name), frame_after(joint));
      robot_.bones.emplace_back(joint.parent_link_name, joint.child_link_name);
    }
    for (std::size_t b = 1; b < leaders_.size(); ++b) {
      const auto joint = std::ranges::find(robot_.joints, leaders_[b], &Joint::name);
      robot_.bodies[b].joint = static_cast<int>(joint - robot_.joints.begin());
    }
    for (const auto& [name, joint] : model_->joints_)
      robot_.frames.emplace(name, robot_.frames.at(joint->child_link_name));
    return std::move(robot_);
  }

 private:
  /// A joint is at `multiplier * leader + offset`. Without a leader it does not move.
  struct Drive {
    std::string leader;
    double multiplier = 1.0;
    double offset = 0.0;
  };

  [[nodiscard]] Drive drive_of(const urdf::Joint& follower) const {
    Drive drive;
    const urdf::Joint* joint = &follower;
    bool is_locked = false;
    for (std::size_t count = 0; count <= model_->joints_.size(); ++count) {
      const auto lock = locked_->find(joint->name);
      is_locked = is_locked || lock != locked_->end() || !has_one_axis(*joint);
      const std::optional<double> position = lock == locked_->end() ? std::nullopt : lock->second;
      if (position || !joint->mimic || !has_one_axis(*joint)) {
        drive.offset += drive.multiplier * position.value_or(0.0);
        if (!is_locked) drive.leader = joint->name;
        return drive;
      }
      const urdf::JointMimic& mimic = *joint->mimic;
      drive.offset += drive.multiplier * mimic.offset;
      drive.multiplier *= mimic.multiplier;
      if (!model_->getJoint(mimic.joint_name)) {
        if (is_locked) return drive;
        throw InputError(
            fmt::format("joint '{}' mimics '{}', which is no joint; mend it, or lock it",
                        joint->name, mimic.joint_name));
      }
      joint = model_->getJoint(mimic.joint_name).get();
    }
    throw InputError(fmt::format("the joints that '{}' mimics form a cycle", follower.name));
  }

  /// The frame of a joint's child, which is on a new body if the joint moves.
  Frame frame_after(const urdf::Joint& joint) {
    Frame frame = robot_.frames.at(joint.parent_link_name);
    frame.placement = frame.placement * placement_from(joint.parent_to_joint_origin_transform);
    if (!has_one_axis(joint)) {
      if (joint.type == urdf::Joint::FIXED || locked_->contains(joint.name)) return frame;
      throw InputError(fmt::format(
          "joint '{}' is planar or floating: lock it, or make it a chain of joints with one axis",
          joint.name));
    }
    const Matrix3 axes = axes_along(joint);
    const Placement back{transposed(axes)};
    const Drive drive = drive_of(joint);
    const bool slides = joint.type == urdf::Joint::PRISMATIC;
    frame.placement = snapped(frame.placement * Placement{axes});
    if (drive.leader.empty()) {
      const Placement moved = slides ? Placement{.origin = drive.offset * unit(2)}
                                     : Placement{rotation_about_z(drive.offset)};
      return {frame.body, frame.placement * moved * back};
    }
    if (drive.leader == joint.name) robot_.joints.push_back(joint_from(joint));
    leaders_.push_back(drive.leader);
    robot_.bodies.push_back({joint.child_link_name, frame.body, frame.placement, slides, -1,
                             drive.multiplier, drive.offset});
    return {static_cast<int>(robot_.bodies.size()) - 1, back};
  }

  void add_link(const urdf::Link& link, Frame frame) {
    frame.placement = snapped(frame.placement);
    Inertia& inertia = robot_.bodies[frame.body].inertia;
    inertia = inertia + frame.placement * inertia_from(link);
    robot_.frames[link.name] = frame;
    for (std::size_t i = link.child_joints.size(); i-- > 0;)
      pending_.push_back(link.child_joints[i].get());
  }

  const urdf::ModelInterface* model_;
  const std::map<std::string, std::optional<double>>* locked_;
  Robot robot_;
  std::vector<std::string> leaders_;  ///< of each body
  std::vector<const urdf::Joint*> pending_;
};

}  // namespace

Urdf::Urdf(const std::string& text) : model_(parsed_urdf(text)) {}

std::vector<std::string> Urdf::joint_names() const {
  std::vector<std::string> names;
  for (const auto& [name, joint] : model_->joints_) names.push_back(name);
  return names;
}

bool Urdf::floats() const {
  const auto& joints = model_->getRoot()->child_joints;
  return joints.size() == 1 && joints[0]->type == urdf::Joint::FLOATING;
}

Robot Urdf::robot(const std::map<std::string, std::optional<double>>& locked) const {
  const urdf::Link& root = *model_->getRoot();
  return TreeBuilder(*model_, locked).build(floats() ? *root.child_links[0] : root);
}

}  // namespace etude::robot
