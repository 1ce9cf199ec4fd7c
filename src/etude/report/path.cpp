#include <string_view>

#include "etude/report/animation.hpp"
#include "etude/report/markup.hpp"
#include "etude/report/stick_figure.hpp"
#include "etude/report/tracks.hpp"

namespace etude::report {
namespace {

/// Two columns that are one point's coordinates.
struct Pair {
  std::string name;  ///< what the two names share, such as "target" for target_x and target_y
  int across;
  int up;
};

using Axes = std::pair<std::string_view, std::string_view>;
constexpr std::array<Axes, 6> known_axes{
    {{"x", "y"}, {"X", "Y"}, {"east", "north"}, {"x", "z"}, {"X", "Z"}, {"y", "z"}}};

/// The names that differ only in beginning or ending with the one axis or the other.
std::vector<Pair> pairs_among(std::span<const std::string> names, const Axes& axes) {
  std::vector<Pair> pairs;
  for (int i = 0; i < std::ssize(names); ++i) {
    const std::string& name = names[i];
    if (!name.starts_with(axes.first) && !name.ends_with(axes.first)) continue;
    const std::size_t at = name.ends_with(axes.first) ? name.size() - axes.first.size() : 0;
    const auto other =
        std::ranges::find(names, std::string(name).replace(at, axes.first.size(), axes.second));
    if (other == names.end()) continue;
    std::string shared = std::string(name).erase(at, axes.first.size());
    if (shared.starts_with('_')) shared.erase(0, 1);
    if (shared.ends_with('_')) shared.pop_back();
    pairs.push_back({shared, i, static_cast<int>(other - names.begin())});
  }
  return pairs;
}

void add_path(Polyline& points, const Matrix& rows, const Pair& pair, Eigen::Index most) {
  points.add(rows.col(pair.across), rows.col(pair.up), most);
}

/// A point of the animated trajectory: the machine itself, or a pair of signals.
struct Mover {
  std::string name;
  const Matrix* rows;
  Pair pair;
  const char* colour;

  [[nodiscard]] plotly::Json at(Eigen::Index row) const {
    return {{"x", plotly::numbers(std::array{(*rows)(row, pair.across)})},
            {"y", plotly::numbers(std::array{(*rows)(row, pair.up)})}};
  }
};

/// Draws each signal's trail, and then a marker for each mover.
std::vector<Mover> add_movers(plotly::Json& data, const Trajectory& star, const Pair& plane,
                              std::span<const Pair> signals) {
  constexpr std::array signal_colours{plotly::colours[2], plotly::red, plotly::colours[3],
                                      plotly::colours[4]};
  std::vector<Mover> movers{{"now", &star.states, plane, plotly::colours[0]}};
  for (const Pair& pair :
       star.signals.rows() == star.time.size() ? signals : std::span<const Pair>()) {
    const char* colour = signal_colours[(movers.size() - 1) % signal_colours.size()];
    movers.push_back({pair.name, &star.signals, pair, colour});
    Polyline trail;
    add_path(trail, star.signals, pair, 500);
    plotly::Json trace = plotly::line_trace(pair.name, trail.x, trail.y, colour);
    trace["line"]["dash"] = "dot";
    trace["showlegend"] = false;
    data.push_back(std::move(trace));
  }
  for (const Mover& mover : movers) {
    plotly::Json trace = mover.at(0);
    trace.update({{"type", "scatter"},
                  {"mode", "markers"},
                  {"name", escape_markup(mover.name)},
                  {"showlegend", mover.rows != &star.states},
                  {"marker",
                   {{"color", mover.colour},
                    {"size", 13},
                    {"line", {{"color", "white"}, {"width", 1.5}}}}}});
    data.push_back(std::move(trace));
  }
  return movers;
}

std::optional<Figure> draw_paths(const Problem& problem, std::span<const Tracks> tracks,
                                 const Pair& plane, const Axes& axes) {
  plotly::Json data = plotly::Json::array();
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    const auto shown = shown_of(tracks[i]);
    Polyline points;
    for (const Trajectory* trajectory : shown)
      add_path(points, trajectory->states, plane, 4000 / std::ssize(shown));
    data.push_back(track_trace(tracks, i, points));
  }
  const auto last = shown_of(tracks.back());
  if (last.empty() || last.front()->time.size() < 2) return {};

  std::vector<std::string> signal_names;
  for (const Signal& signal : problem.signals) signal_names.push_back(signal.name);
  const std::vector<Mover> movers =
      add_movers(data, *last.front(), plane, pairs_among(signal_names, axes));
  plotly::Json layout = plotly::layout(440);
  layout["xaxis"] = plotly::axis(problem.states[plane.across]);
  layout["yaxis"] = plotly::axis(problem.states[plane.up]);
  layout["yaxis"]["scaleanchor"] = "x";
  const auto moved = [&](Eigen::Index row) {
    plotly::Json traces;
    for (const Mover& mover : movers) traces.push_back(mover.at(row));
    return traces;
  };
  plotly::Json frames = animate(last.front()->time, moved, data.size(), layout);
  return Figure{"path", "Path", "Play it, or drag the slider." + omission_note(tracks),
                plotly::serialise(std::move(data), std::move(layout), std::move(frames))};
}

}  // namespace

std::optional<Figure> path_figure(const Problem& problem, std::span<const Tracks> tracks) {
  if (tracks.empty()) return {};
  if (auto figure = stick_figure(problem, tracks)) return figure;
  for (const Axes& axes : known_axes) {
    const std::vector<Pair> planes = pairs_among(problem.states, axes);
    if (planes.empty()) continue;
    // Positions have the shortest names: x and y, not vx and vy.
    const auto length = [](const Pair& pair) {
      return pair.name.starts_with('p') ? 1 : 2 * pair.name.size();
    };
    return draw_paths(problem, tracks, *std::ranges::min_element(planes, {}, length), axes);
  }
  return {};
}

}  // namespace etude::report
