#include <fmt/format.h>

#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"

namespace etude {

Report plans_report(const Problem& problem, std::span<const Plan> plans) {
  constexpr std::size_t most_listed = 20;
  Report report = report::report_on(
      problem, plans.size() == 1 ? "The best plan" : "The best plan from each start");
  report::Tracks usable{"plan"};
  report::Tracks failed{.name = "failed", .look = report::Tracks::Look::faint};
  TextTable failures{"Failed starts", {"start", "status", "cause"}, {}};
  std::vector<double> costs;
  std::vector<double> seconds;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const Plan& plan = plans[i];
    const bool good = plan.summary.usable || plan.adapted;
    (good ? usable : failed).trajectories.push_back(&plan.trajectory);
    seconds.push_back(plan.seconds);
    if (good) costs.push_back(plan.summary.cost);
    if (!good && failures.rows.size() < most_listed) {
      failures.rows.push_back({std::to_string(i), status_of(plan), plan.message});
    }
  }
  const std::string typical = plans.size() == 1 ? "" : "median ";
  report.facts = {plans.size() == 1
                      ? Fact{"status", status_of(plans[0])}
                      : Fact{"usable", fmt::format("{} of {}", costs.size(), plans.size())},
                  {typical + "cost", report::short_number(report::quantile(costs, 0.5))},
                  {typical + "time", report::short_duration(report::quantile(seconds, 0.5))}};
  if (plans.size() == 1 && plans[0].uncertainty.size() > 0) usable.band = &plans[0].uncertainty;

  std::vector tracks{failed, usable};
  std::erase_if(tracks, [](const report::Tracks& each) { return each.trajectories.empty(); });
  add_path_figure(report, problem, tracks);
  report::add_cost_figure(report, problem, {&usable, 1});
  report.figures.push_back(series_figure(problem, tracks));
  report.tables.push_back(std::move(failures));
  return report;
}

}  // namespace etude
