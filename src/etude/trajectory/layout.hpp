#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "etude/math/geometry.hpp"
#include "etude/trajectory/columns.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

/// What a trajectory's columns are to users. States past those named here are hidden.
struct Layout {
  std::vector<std::string> states;
  std::vector<std::string> controls;
  std::vector<std::string> signals = {};
  std::vector<std::string> angles = {};
  std::vector<std::array<std::string, 4>> quaternions = {};
  std::vector<std::string> outputs = {};
  std::vector<std::string> phases = {};
  std::vector<std::string> smooth_inputs = {};  ///< controls that a log sampled, and did not hold
};

/// Where a layout's angles and quaternions are among its states.
class Rotations {
 public:
  explicit Rotations(const Layout& layout);
  [[nodiscard]] math::Geometry geometry() const { return {angles_, quaternions_}; }

 private:
  std::vector<int> angles_;
  std::vector<int> quaternions_;
};

/// Trajectories as the columns of one file, without hidden states. Given `episodes`, one number for
/// each trajectory, the first column is `episode`.
Columns to_columns(const Layout& layout, std::span<const Trajectory> trajectories,
                   std::span<const int> episodes = {});

}  // namespace etude
