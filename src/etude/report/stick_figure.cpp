#include "etude/report/stick_figure.hpp"

#include <map>

#include "etude/problem/robot/kinematics.hpp"
#include "etude/report/animation.hpp"
#include "etude/report/tracks.hpp"

namespace etude::report {
namespace {

/// Lines in space as one trace's coordinates, with NaN between them.
struct SpaceLines {
  std::array<std::vector<double>, 3> axes;

  void add(const robot::Vector3& point) {
    for (int i = 0; i < 3; ++i) axes[i].push_back(point[i].number());
  }
  void end_line() { add({NAN, NAN, NAN}); }

  [[nodiscard]] plotly::Json trace() const {
    return {{"type", "scatter3d"},
            {"x", plotly::numbers(axes[0])},
            {"y", plotly::numbers(axes[1])},
            {"z", plotly::numbers(axes[2])}};
  }
};

/// Draws a robot, and keeps the box that holds all that it drew.
class StickDrawer {
 public:
  StickDrawer(const Problem& problem, const robot::Robot& robot) : robot_(&robot) {
    for (const std::string& name : problem.states) columns_.emplace(name, columns_.size());
  }

  /// The links, and then the axes of the spheres and capsules.
  plotly::Json pose(const Trajectory& run, Eigen::Index row) {
    const robot::Kinematics at = kinematics(run, row);
    SpaceLines links;
    for (const auto& [parent, child] : robot_->bones) {
      for (const auto* link : {&parent, &child}) links.add(origin(at, *link));
      links.end_line();
    }
    SpaceLines shapes;
    for (const robot::Capsule& shape : robot_->shapes) {
      for (const robot::Vector3& end : shape.ends) shapes.add(seen(at.position(shape.body, end)));
      shapes.end_line();
    }
    return plotly::Json::array({links.trace(), shapes.trace()});
  }

  void add_trail(SpaceLines& lines, const Trajectory& run, Eigen::Index most) {
    const std::string tool = robot_->tool();
    const Eigen::Index rows = run.states.rows();
    const Eigen::Index count = std::min(rows, most);
    for (Eigen::Index i = 0; count > 1 && i < count; ++i)
      lines.add(origin(kinematics(run, i * (rows - 1) / (count - 1)), tool));
    lines.end_line();
  }

  /// With one scale on all axes, which stay as they are while it plays.
  [[nodiscard]] plotly::Json scene() const {
    constexpr double border = 0.1;  // of the longest side
    const double longest = std::max((high_ - low_).maxCoeff(), 1e-3);
    plotly::Json result{{"aspectmode", "manual"}, {"uirevision", "kept"}};
    for (int i = 0; const std::string axis : {"x", "y", "z"}) {
      const std::array range{low_[i] - border * longest, high_[i] + border * longest};
      result[axis + "axis"] = {{"title", {{"text", axis}}}, {"range", plotly::numbers(range)}};
      result["aspectratio"][axis] = (range[1] - range[0]) / longest;
      ++i;
    }
    return result;
  }

 private:
  [[nodiscard]] robot::Kinematics kinematics(const Trajectory& run, Eigen::Index row) const {
    return {*robot_, [&](const std::string& name) { return run.states(row, columns_.at(name)); },
            false};
  }

  robot::Vector3 origin(const robot::Kinematics& at, const std::string& name) {
    const robot::Frame& frame = robot_->frame(name);
    return seen(at.position(frame.body, frame.placement.origin));
  }

  robot::Vector3 seen(const robot::Vector3& point) {
    for (int i = 0; i < 3; ++i) {
      low_[i] = std::fmin(low_[i], point[i].number());
      high_[i] = std::fmax(high_[i], point[i].number());
    }
    return point;
  }

  const robot::Robot* robot_;
  std::map<std::string, Eigen::Index> columns_;
  Eigen::Array3d low_ = Eigen::Array3d::Constant(HUGE_VAL);
  Eigen::Array3d high_ = Eigen::Array3d::Constant(-HUGE_VAL);
};

}  // namespace

std::optional<Figure> stick_figure(const Problem& problem, std::span<const Tracks> tracks) {
  const robot::Robot* robot = robot::robot_of(problem);
  const auto last = shown_of(tracks.back());
  if (robot == nullptr || last.empty() || last.front()->time.size() < 2) return {};
  constexpr Eigen::Index trail_points = 1000;  // of one Tracks
  StickDrawer drawer(problem, *robot);
  plotly::Json data = plotly::Json::array();
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    const auto shown = shown_of(tracks[i]);
    SpaceLines trails;
    for (const Trajectory* run : shown)
      drawer.add_trail(trails, *run, trail_points / std::ssize(shown));
    data.push_back(track_trace(tracks, i, {}));
    data.back().update(trails.trace());
  }
  const auto pose = [&](Eigen::Index row) { return drawer.pose(*last.front(), row); };
  const std::array colours{"#1f2933", plotly::colours[1]};
  for (std::size_t i = 0; plotly::Json & trace : pose(0)) {
    trace.update({{"name", i == 0 ? "links" : "shapes"},
                  {"mode", "lines+markers"},
                  {"showlegend", i == 0 || !robot->shapes.empty()},
                  {"line", {{"color", colours[i]}, {"width", 6 + 4 * i}}},
                  {"marker", {{"color", colours[i]}, {"size", 3 + 4 * i}}}});
    data.push_back(std::move(trace));
    ++i;
  }
  plotly::Json layout = plotly::layout(520);
  layout["scene"] = plotly::Json::object();
  plotly::Json frames = animate(last.front()->time, pose, data.size(), layout);
  layout["scene"] = drawer.scene();
  return Figure{"path", "Motion", "Play it, and drag to turn it." + omission_note(tracks),
                plotly::serialise(std::move(data), std::move(layout), std::move(frames))};
}

}  // namespace etude::report
