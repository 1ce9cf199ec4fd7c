#include "etude/trajectory/layout.hpp"

#include <algorithm>
#include <limits>

namespace etude {

Rotations::Rotations(const Layout& layout) {
  const auto index = [&](const std::string& name) {
    return static_cast<int>(std::ranges::find(layout.states, name) - layout.states.begin());
  };
  for (const std::string& name : layout.angles) {
    if (index(name) < std::ssize(layout.states)) angles_.push_back(index(name));
  }
  for (const auto& parts : layout.quaternions) {
    for (const std::string& name : parts) quaternions_.push_back(index(name));
  }
}

Columns to_columns(const Layout& layout, std::span<const Trajectory> trajectories,
                   std::span<const int> episodes) {
  Columns table;
  const auto add = [&](const std::string& name, const auto& value_at) {
    std::vector<double>& values = table.columns.emplace_back(Column{name}).values;
    for (std::size_t i = 0; i < trajectories.size(); ++i) {
      for (Eigen::Index k = 0; k < trajectories[i].time.size(); ++k) {
        values.push_back(value_at(i, k));
      }
    }
  };
  const auto add_all = [&](const std::vector<std::string>& names, Matrix Trajectory::*part) {
    for (Eigen::Index j = 0; j < std::ssize(names); ++j) {
      add(names[j], [&](std::size_t i, Eigen::Index k) {
        const Matrix& rows = trajectories[i].*part;
        return k < rows.rows() && j < rows.cols() ? rows(k, j)
                                                  : std::numeric_limits<double>::quiet_NaN();
      });
    }
  };
  if (!episodes.empty()) add("episode", [&](std::size_t i, Eigen::Index) { return episodes[i]; });
  add("t", [&](std::size_t i, Eigen::Index k) { return trajectories[i].time[k]; });
  add_all(layout.states, &Trajectory::states);
  add_all(layout.controls, &Trajectory::controls);
  add_all(layout.signals, &Trajectory::signals);
  add_all(layout.outputs, &Trajectory::outputs);
  const auto is_phased = [](const Trajectory& each) {
    return each.phases.size() == each.time.size();
  };
  if (!layout.phases.empty() && std::ranges::all_of(trajectories, is_phased)) {
    add("phase", [&](std::size_t i, Eigen::Index k) { return trajectories[i].phases[k]; });
  }
  return table;
}

}  // namespace etude
