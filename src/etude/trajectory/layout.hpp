#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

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
};

/// Trajectories as the columns of one file, without hidden states. Given `episodes`, one number for
/// each trajectory, the first column is `episode`.
Columns to_columns(const Layout& layout, std::span<const Trajectory> trajectories,
                   std::span<const int> episodes = {});

}  // namespace etude
