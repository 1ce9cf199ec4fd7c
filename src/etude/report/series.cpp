#include <fmt/format.h>

#include <utility>

#include "etude/problem/hidden_states.hpp"
#include "etude/problem/values.hpp"
#include "etude/report/markup.hpp"
#include "etude/report/tracks.hpp"

namespace etude::report {
namespace {

struct Panel {
  std::string name;
  Matrix Trajectory::*part;
  int column;
  Range bounds = {};
};

bool signal_moves(std::span<const Tracks> tracks, int signal) {
  return std::ranges::any_of(tracks, [&](const Tracks& each) {
    return std::ranges::any_of(shown_of(each), [&](const Trajectory* trajectory) {
      const Matrix& signals = trajectory->signals;
      return signal < signals.cols() && signals.rows() > 0 &&
             signals.col(signal).maxCoeff() > signals.col(signal).minCoeff();
    });
  });
}

std::vector<Panel> panels_of(const Problem& problem, std::span<const Tracks> tracks) {
  const std::vector<Range> bounds = problem::bounds_of(problem);
  const auto states = std::ssize(problem.states);
  std::vector<Panel> panels;
  for (int i = 0; i < problem::visible_count(problem); ++i) {
    panels.push_back({problem.states[i], &Trajectory::states, i, bounds[i]});
  }
  for (int i = 0; i < std::ssize(problem.controls); ++i) {
    panels.push_back({problem.controls[i], &Trajectory::controls, i, bounds[states + i]});
  }
  for (int i = 0; i < std::ssize(problem.signals); ++i) {
    if (signal_moves(tracks, i))
      panels.push_back({problem.signals[i].name, &Trajectory::signals, i});
  }
  return panels;
}

Polyline points_of(const Panel& panel, const Tracks& tracks, Eigen::Index budget) {
  const auto shown = shown_of(tracks);
  Polyline points;
  for (const Trajectory* trajectory : shown) {
    const Matrix& part = trajectory->*panel.part;
    if (part.rows() == 0 || panel.column >= part.cols()) continue;
    // The last control holds until the last sample.
    Vector values = Vector::Constant(trajectory->time.size(), part(part.rows() - 1, panel.column));
    values.head(part.rows()) = part.col(panel.column);
    points.add(trajectory->time, values, std::max<Eigen::Index>(budget / std::ssize(shown), 40));
  }
  return points;
}

/// The outline of the band about a state: along its upper edge, and back along its lower one.
Polyline band_of(const Panel& panel, const Tracks& tracks, Eigen::Index budget) {
  const Trajectory& trajectory = *tracks.trajectories.front();
  const Eigen::Index samples = trajectory.time.size();
  const Eigen::Index marks = std::clamp<Eigen::Index>(budget / 2, 2, samples);
  Polyline outline;
  for (Eigen::Index mark = 0; mark < 2 * marks; ++mark) {
    const Eigen::Index k = std::min(mark, 2 * marks - 1 - mark) * (samples - 1) / (marks - 1);
    const double half_width = (*tracks.band)(k, panel.column);
    outline.x.push_back(trajectory.time[k]);
    outline.y.push_back(trajectory.states(k, panel.column) + (mark < marks ? 1 : -1) * half_width);
  }
  return outline;
}

void widen(Range& range, std::span<const double> values) {
  for (const double value : values) {
    range = {std::fmin(range.low, value), std::fmax(range.high, value)};
  }
}

class SeriesChart {
 public:
  SeriesChart(std::span<const Tracks> tracks, int panels)
      : tracks_(tracks),
        panels_(panels),
        columns_(std::min(panels, panels == 4   ? 2
                                  : panels <= 9 ? 3
                                                : 4)),
        rows_((panels + columns_ - 1) / columns_),
        layout_(plotly::layout(row_height * rows_ + 70)) {
    layout_["margin"]["t"] = 48;
  }

  void add(const Panel& panel) {
    const std::string suffix = count_ == 0 ? "" : std::to_string(count_ + 1);
    const auto put = [&](plotly::Json trace, bool in_legend) {
      trace.update({{"xaxis", "x" + suffix}, {"yaxis", "y" + suffix}, {"showlegend", in_legend}});
      data_.push_back(std::move(trace));
    };
    Range time{INFINITY, -INFINITY};
    Range span = time;
    for (std::size_t i = 0; i < tracks_.size(); ++i) {
      const int budget = tracks_[i].look == Tracks::Look::dots ? 5000 : 24000;
      if (tracks_[i].band != nullptr && panel.part == &Trajectory::states) {
        const Polyline outline = band_of(panel, tracks_[i], budget / panels_);
        plotly::Json band = plotly::line_trace("95% band", outline.x, outline.y, plotly::sand);
        band.update({{"fill", "toself"}, {"legendgroup", "band"}, {"hoverinfo", "skip"}});
        put(std::move(band), count_ == 0);
      }
      const Polyline points = points_of(panel, tracks_[i], budget / panels_);
      widen(time, points.x);
      widen(span, points.y);
      plotly::Json trace = track_trace(tracks_, i, points);
      if (panel.part == &Trajectory::controls) trace["line"]["shape"] = "hv";
      put(std::move(trace), count_ == 0);
    }
    // A bound far from the data would flatten it, so that one only stands in the title.
    const double reach = 3 * (span.high - span.low);
    for (const double bound : {panel.bounds.low, panel.bounds.high}) {
      const bool near = bound >= span.low - reach && bound <= span.high + reach;
      if (!near) continue;
      plotly::Json trace = plotly::line_trace("bounds", std::array{time.low, time.high},
                                              std::array{bound, bound}, plotly::red);
      trace["line"].update({{"dash", "dash"}, {"width", 1}});
      trace["legendgroup"] = "bounds";
      put(std::move(trace), !std::exchange(has_bounds_, true));
    }
    place(panel, suffix);
    ++count_;
  }

  [[nodiscard]] std::string json() const { return plotly::serialise(data_, layout_); }

 private:
  static constexpr int row_height = 190;

  void place(const Panel& panel, const std::string& suffix) {
    const double column_gap = 0.055;
    const double row_gap = 54.0 / (row_height * rows_);
    const double width = (1 + column_gap) / columns_;
    const double height = (1 + row_gap) / rows_;
    const int row = count_ / columns_;
    const double left = (count_ % columns_) * width;
    const double top = 1 - row * height;
    plotly::Json x = plotly::axis(count_ + columns_ >= panels_ ? "t (s)" : "");
    plotly::Json y = plotly::axis();
    x.update(
        {{"domain", {left, std::min(left + width - column_gap, 1.0)}}, {"anchor", "y" + suffix}});
    y.update({{"domain", {std::max(top - height + row_gap, 0.0), top}}, {"anchor", "x" + suffix}});
    if (count_ > 0) x["matches"] = "x";
    layout_["xaxis" + suffix] = std::move(x);
    layout_["yaxis" + suffix] = std::move(y);

    std::string title = "<b>" + escape_markup(panel.name) + "</b>";
    if (std::isfinite(panel.bounds.low) || std::isfinite(panel.bounds.high)) {
      title += fmt::format(" in [{:.4g}, {:.4g}]", panel.bounds.low, panel.bounds.high);
    }
    layout_["annotations"].push_back({{"text", title},
                                      {"x", left},
                                      {"y", top},
                                      {"xref", "paper"},
                                      {"yref", "paper"},
                                      {"xanchor", "left"},
                                      {"yanchor", "bottom"},
                                      {"showarrow", false}});
  }

  std::span<const Tracks> tracks_;
  int panels_;
  int columns_;
  int rows_;
  int count_ = 0;
  bool has_bounds_ = false;
  plotly::Json data_ = plotly::Json::array();
  plotly::Json layout_;
};

}  // namespace

Figure series_figure(const Problem& problem, std::span<const Tracks> tracks) {
  constexpr std::size_t most_panels = 48;
  std::vector<Panel> panels = panels_of(problem, tracks);
  std::string caption = "Over time, against their bounds." + omission_note(tracks);
  if (panels.size() > most_panels) {
    caption += fmt::format(" These are the first {} of {} columns.", most_panels, panels.size());
    panels.resize(most_panels);
  }
  SeriesChart chart(tracks, static_cast<int>(panels.size()));
  for (const Panel& panel : panels) chart.add(panel);
  return {"series", "States and controls", caption, chart.json(), true};
}

}  // namespace etude::report
