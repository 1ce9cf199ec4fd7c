#include "etude/practice/batch.hpp"

#include <algorithm>
#include <limits>

#include "etude/base/interrupt.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/logs.hpp"

namespace etude {

void plan_each(Source& source, std::span<const Start> starts, PlanOptions options,
               const SignalSeries& signals, const std::function<void(std::size_t, Plan)>& take,
               const Progress& progress) {
  constexpr std::size_t batch_size = 512;
  const Problem& problem = source.problem();
  for (std::size_t done = 0; done < starts.size();) {
    check_interrupt();
    if (progress) progress("solving", done, starts.size());
    // The starts of one batch share the signals' future.
    std::vector<Start> batch;
    for (Start start : starts.subspan(done, std::min(batch_size, starts.size() - done))) {
      signals.at(0.0, start.signals);
      if (!signals.empty() && !batch.empty() && start.signals != batch[0].signals) break;
      batch.push_back(std::move(start));
    }
    Matrix future;
    if (!signals.empty()) {
      future = signals.sample(batch[0], problem.dt(), problem.steps);
      options.signals = rows_of(future);
    }
    for (Plan& plan : source.plan(batch, options)) take(done++, std::move(plan));
  }
  if (progress) progress("solving", starts.size(), starts.size());
}

Columns plan_columns(const Problem& problem, std::vector<Plan> plans,
                     std::span<const int> episodes) {
  const Layout layout = layout_of(problem);
  std::vector<Trajectory> trajectories(plans.size());
  std::ranges::transform(plans, trajectories.begin(),
                         [](Plan& plan) { return std::move(plan.trajectory); });
  Columns table = to_columns(layout, trajectories, episodes);
  if (std::ranges::all_of(plans, [](const Plan& plan) { return plan.gains.size() == 0; }))
    return table;

  for (Eigen::Index control = 0; control < std::ssize(layout.controls); ++control) {
    for (Eigen::Index state = 0; state < std::ssize(layout.states); ++state) {
      Column column{"gain_" + layout.controls[control] + "_" + layout.states[state]};
      for (std::size_t i = 0; i < plans.size(); ++i) {
        const Matrix& gains = plans[i].gains;
        const Eigen::Index entry = control * (gains.cols() / std::ssize(layout.controls)) + state;
        for (int k = 0; k < trajectories[i].steps(); ++k) {
          column.values.push_back(k < gains.rows() ? gains(k, entry) : 0.0);
        }
        column.values.push_back(std::numeric_limits<double>::quiet_NaN());
      }
      table.columns.push_back(std::move(column));
    }
  }
  return table;
}

}  // namespace etude
