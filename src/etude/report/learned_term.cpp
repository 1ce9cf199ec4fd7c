#include "etude/report/learned_term.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/report/markup.hpp"
#include "etude/report/summaries.hpp"
#include "etude/report/tracks.hpp"

namespace etude::report {
namespace {

Figure field_curves(std::span<const SampledField> fields) {
  plotly::Json data = plotly::Json::array();
  for (const SampledField& field : fields) {
    const std::span values(field.values.data(), field.grid[0].size());
    data.push_back(plotly::line_trace(field.name, field.grid[0], values,
                                      plotly::colours.at(data.size() % plotly::colours.size())));
  }
  plotly::Json layout = plotly::layout(340);
  layout["xaxis"] = plotly::axis(fields[0].over[0]);
  layout["yaxis"] = plotly::axis();
  return {.json = plotly::serialise(std::move(data), std::move(layout))};
}

Figure field_map(const SampledField& field, const Imitation& imitation) {
  plotly::Json map{{"type", "heatmap"},
                   {"zsmooth", "best"},
                   {"colorscale", "RdBu"},
                   {"zmid", 0},
                   {"name", escape_markup(field.name)}};
  map["x"] = plotly::numbers(field.grid[0]);
  map["y"] = plotly::numbers(field.grid[1]);
  for (Eigen::Index j = 0; j < field.values.cols(); ++j) {
    map["z"].push_back(plotly::numbers(span_of(Vector(field.values.col(j)))));
  }
  const auto column = [&](const Trajectory* plan, int axis) -> Vector {
    const std::vector<std::string>& states = imitation.problem.states;
    return plan->states.col(std::ranges::find(states, field.over[axis]) - states.begin());
  };
  Tracks plans{"plans"};
  for (const DemonstrationFit& fit : imitation.demonstrations)
    plans.trajectories.push_back(&fit.plan);
  Polyline points;
  for (const Trajectory* plan : shown_of(plans)) points.add(column(plan, 0), column(plan, 1), 200);
  plotly::Json data = plotly::Json::array();
  data.push_back(std::move(map));
  data.push_back(plotly::line_trace(plans.name, points.x, points.y, "rgba(0,0,0,0.45)"));
  plotly::Json layout = plotly::layout(440);
  layout["xaxis"] = plotly::axis(field.over[0]);
  layout["yaxis"] = plotly::axis(field.over[1]);
  return {.json = plotly::serialise(std::move(data), std::move(layout))};
}

}  // namespace

void add_term_figures(Report& report, const Imitation& imitation) {
  if (!imitation.term) return;
  const LearnedTerm& term = *imitation.term;
  const std::string caption = fmt::format("The term '{}' is {}.", term.name, term.form);
  if (term.fields[0].over.size() == 1) {
    add_figure(report, "term", "Learned term", caption, field_curves(term.fields));
    return;
  }
  for (std::size_t i = 0; i < term.fields.size(); ++i) {
    add_figure(report, i == 0 ? "term" : fmt::format("term-{}", i + 1), "Learned term",
               fmt::format("{} This is {}, and red costs more.", caption, term.fields[i].name),
               field_map(term.fields[i], imitation));
  }
}

}  // namespace etude::report
