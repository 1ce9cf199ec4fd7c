#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"

namespace etude {

Report control_report(const Problem& problem, std::span<const ClosedLoopEpisode> episodes) {
  Report report = report::report_on(problem, "Control in closed loop");
  report::Tracks all{"episodes"};
  std::map<std::string, int> outcomes;
  std::set<std::string> relaxed;
  std::set<std::string> breached;
  std::vector<double> costs;
  std::vector<std::vector<Slack>> slacks;
  std::vector<double> seconds;
  for (const ClosedLoopEpisode& episode : episodes) {
    all.trajectories.push_back(&episode.trajectory);
    ++outcomes[episode.outcome];
    relaxed.insert(episode.relaxed.begin(), episode.relaxed.end());
    breached.insert(episode.breached.begin(), episode.breached.end());
    slacks.push_back(episode.slacks);
    costs.push_back(episode.cost);
    seconds.insert(seconds.end(), episode.seconds.begin(), episode.seconds.end());
  }
  for (const auto& [outcome, count] : outcomes) {
    report.facts.emplace_back(outcome, fmt::format("{} of {}", count, episodes.size()));
  }
  report.facts.insert(report.facts.end(),
                      {{episodes.size() == 1 ? "cost" : "median cost",
                        report::short_number(report::quantile(costs, 0.5))},
                       {"median step", report::short_duration(report::quantile(seconds, 0.5))},
                       {"slowest step", report::short_duration(report::quantile(seconds, 1.0))}});
  if (!relaxed.empty())
    report.remarks.push_back(
        fmt::format("had to give way at some steps: {}", fmt::join(relaxed, ", ")));
  if (!breached.empty())
    report.remarks.push_back(
        fmt::format("broke their declared limits: {}", fmt::join(breached, ", ")));
  if (episodes.empty()) return report;

  std::vector<report::Tracks> tracks{{"first episode", {all.trajectories.front()}}};
  if (episodes.size() > 1) {
    tracks.insert(tracks.begin(), {"others",
                                   {all.trajectories.begin() + 1, all.trajectories.end()},
                                   report::Tracks::Look::faint});
  }
  add_path_figure(report, problem, tracks);
  report.figures.push_back(report::step_time_figure(seconds, problem.dt()));
  report.figures.push_back(series_figure(problem, tracks));
  add_violations(report, slacks, problem.dt());
  report::add_cost_figure(report, problem, {&all, 1});
  return report;
}

}  // namespace etude
