#include "etude/report/summaries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "etude/plan/simulate.hpp"

namespace etude::report {

double quantile(std::span<const double> values, double share) {
  std::vector<double> sorted(values.begin(), values.end());
  std::erase_if(sorted, [](double value) { return !std::isfinite(value); });
  if (sorted.empty()) return NAN;
  std::ranges::sort(sorted);
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - std::floor(position));
}

std::string short_number(double value) {
  if (std::abs(value) >= 9999 && std::abs(value) < 1e7) return fmt::format("{:.0f}", value);
  return std::isnan(value) ? "–" : fmt::format("{:.4g}", value);
}

std::string short_duration(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} µs", 1e6 * seconds);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", 1e3 * seconds);
  return std::isnan(seconds) ? "–" : fmt::format("{:.4g} s", seconds);
}

Report report_on(const Problem& problem, std::string subtitle) {
  return {.title = problem.name.empty() ? "Etude" : problem.name, .subtitle = std::move(subtitle)};
}

void add_figure(Report& report, std::string id, std::string title, std::string caption,
                Figure figure) {
  report.figures.push_back(
      {std::move(id), std::move(title), std::move(caption), std::move(figure.json)});
}

void add_path_figure(Report& report, const Problem& problem, std::span<const Tracks> tracks) {
  if (auto figure = path_figure(problem, tracks)) report.figures.push_back(std::move(*figure));
}

void add_cost_figure(Report& report, const Problem& written, std::span<const Tracks> tracks) {
  const Model model(written, {.solver = false});
  const Problem& problem = model.problem();
  std::vector<std::string> labels;
  for (const auto* terms : {&problem.running_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *terms) labels.push_back(term.name);
  }
  std::vector<std::size_t> places(labels.size());
  std::iota(places.begin(), places.end(), 0);
  std::size_t place = labels.size();
  for (const auto* rules : {&problem.path_constraints, &problem.terminal_constraints}) {
    for (const Constraint& rule : *rules) {
      if (std::isfinite(rule.penalty))
        labels.push_back(rule.name + " (penalty)"), places.push_back(place);
      ++place;
    }
  }
  std::vector<NamedNumbers> groups;
  for (const Tracks& each : tracks) {
    std::vector<double> means(labels.size(), 0.0);
    double count = 0.0;
    for (const Trajectory* trajectory : each.trajectories) {
      if (trajectory->steps() == 0) continue;
      const Cost cost = cost_of(model, *trajectory);
      if (!std::isfinite(cost.total)) continue;
      ++count;
      for (std::size_t i = 0; i < means.size(); ++i)
        means[i] += (cost.terms[places[i]] - means[i]) / count;
    }
    if (count > 0.0) groups.push_back({each.name, std::move(means)});
  }
  if (labels.empty() || groups.empty()) return;
  const bool several =
      std::ranges::any_of(tracks, [](const Tracks& each) { return each.trajectories.size() > 1; });
  add_figure(report, "cost", "Cost by term",
             several ? "Weighted, and averaged over the trajectories." : "Weighted.",
             bar_figure(labels, groups, "cost"));
}

}  // namespace etude::report
