#include <fmt/format.h>

#include <algorithm>

#include "etude/imitate/remarks.hpp"
#include "etude/report/learned_term.hpp"
#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"

namespace etude {
namespace {

/// A few demonstrations beside their plans, since more would hide one another.
std::vector<report::Tracks> demonstrations_and_plans(const Imitation& imitation,
                                                     std::span<const Log> logs) {
  constexpr std::size_t most_used = 6;
  constexpr std::size_t most_left_out = 3;
  report::Tracks left_out{.name = "left out", .look = report::Tracks::Look::faint};
  report::Tracks observed{.name = "demonstration", .look = report::Tracks::Look::dots};
  report::Tracks fitted{"fit"};
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (imitation.demonstrations[i].verdict != DemonstrationFit::Verdict::used) {
      if (left_out.trajectories.size() < most_left_out)
        left_out.trajectories.push_back(&logs[i].as_measured);
    } else if (fitted.trajectories.size() < most_used) {
      observed.trajectories.push_back(&logs[i].as_measured);
      fitted.trajectories.push_back(&imitation.demonstrations[i].plan);
    }
  }
  if (left_out.trajectories.empty()) return {observed, fitted};
  return {left_out, observed, fitted};
}

/// The two edges of the band about the first plan that has one.
std::vector<Trajectory> band_edges(const Imitation& imitation) {
  for (const DemonstrationFit& fit : imitation.demonstrations) {
    if (fit.band.size() == 0) continue;
    std::vector<Trajectory> edges(2, fit.plan);
    edges[0].states -= fit.band;
    edges[1].states += fit.band;
    return edges;
  }
  return {};
}

void add_training_figure(Report& report, const Imitation& imitation) {
  // A first guess that was already right leaves nothing to show.
  const auto& history = imitation.history;
  if (history.empty() || !(history.back().loss < 0.5 * history.front().loss)) return;
  report::NamedNumbers steps{"step", {}};
  report::NamedNumbers losses{"loss", {}};
  for (const TrainingStep& step : history) {
    steps.values.push_back(static_cast<double>(steps.values.size()));
    losses.values.push_back(step.loss);
  }
  report::add_figure(report, "training", "Training", "The summed squared error of a demonstration.",
                     trend_figure(steps, losses));
}

}  // namespace

Report imitation_report(const Imitation& imitation, std::span<const Log> demonstrations) {
  const Problem& problem = imitation.problem;
  Report report = report::report_on(problem, "Learned from demonstrations");
  const auto used = std::ranges::count(imitation.demonstrations, DemonstrationFit::Verdict::used,
                                       &DemonstrationFit::verdict);
  report.facts = {{"demonstrations used", fmt::format("{} of {}", used, demonstrations.size())},
                  {"loss", report::short_number(imitation.loss)},
                  {"time", report::short_duration(imitation.seconds)}};
  report.remarks = imitation::remarks_on(imitation, demonstrations);

  std::vector<report::Tracks> tracks = demonstrations_and_plans(imitation, demonstrations);
  add_path_figure(report, problem, tracks);
  std::vector<report::ValueWithInterval> estimates;
  for (const LearnedValue& value : imitation.learned) {
    estimates.push_back(
        {value.name, value.value, value.determined ? std::optional(value.interval) : std::nullopt});
  }
  report::add_figure(report, "learned", "Learned values",
                     imitation.normalised ? "With 95% intervals. The weights have unit norm."
                                          : "With 95% intervals.",
                     estimate_figure(estimates));
  report::add_term_figures(report, imitation);
  const std::vector<Trajectory> edges = band_edges(imitation);
  if (!edges.empty()) {
    tracks.insert(
        tracks.begin(),
        {"95% band of the first", {edges.data(), &edges[1]}, report::Tracks::Look::faint});
  }
  report.figures.push_back(series_figure(problem, tracks));
  report.figures.back().title = "Demonstrations and their fit";
  report.figures.back().caption = fmt::format("{} of the {} that were used, against their bounds.",
                                              tracks.back().trajectories.size(), used);
  add_training_figure(report, imitation);

  TextTable errors{"RMS error", {"column", "fitted", "held out"}, {}};
  for (const ColumnError& error : imitation.errors) {
    errors.rows.push_back(
        {error.name, report::short_number(error.fitted), report::short_number(error.held_out)});
  }
  report.tables.push_back(std::move(errors));
  return report;
}

}  // namespace etude
