#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etude/problem/robot/robot.hpp"

namespace urdf {
class ModelInterface;
}

namespace etude::robot {

/// A URDF as urdfdom reads it. All throw InputError.
class Urdf {
 public:
  /// The text is an `essential_urdf`.
  explicit Urdf(const std::string& text);

  [[nodiscard]] std::vector<std::string> joint_names() const;

  /// Whether all hangs from one floating joint.
  [[nodiscard]] bool floats() const;

  /// With these joints locked. One without a position is at zero, or else where the joint that it
  /// mimics is locked. Joints are depth first, and a link's children by their joints' names.
  [[nodiscard]] Robot robot(const std::map<std::string, std::optional<double>>& locked) const;

 private:
  std::shared_ptr<const urdf::ModelInterface> model_;
};

}  // namespace etude::robot
