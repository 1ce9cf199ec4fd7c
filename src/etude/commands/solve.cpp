#include "etude/commands/solve.hpp"

#include <algorithm>
#include <limits>

#include "etude/base/interrupt.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/logs/log_clocks.hpp"
#include "etude/problem/phases.hpp"

namespace etude::commands {

void follow_signals(const Problem& problem, const SignalSeries& signals, Start& start,
                    Matrix& future, PlanOptions& options) {
  if (signals.empty()) return;
  signals.at(0.0, start.signals);
  future = problem::signals_at_steps(problem, signals, start);
  options.signals = rows_of(future);
}

void solve(const Problem& problem, const BatchPlanner& planner, std::span<const Start> starts,
           PlanOptions options, const SignalSeries& signals, const std::function<void(Plan)>& take,
           const Progress& progress) {
  problem::require_task(problem, "a plan");
  // A larger batch holds more plans in memory, and a smaller one leaves cores idle more often.
  constexpr std::size_t batch_size = 512;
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
    follow_signals(problem, signals, batch[0], future, options);
    for (Plan& plan : planner(batch, options)) take(std::move(plan));
    done += batch.size();
  }
  if (progress) progress("solving", starts.size(), starts.size());
}

Fields end_uncertainty(const Problem& problem, const Plan& plan) {
  Fields fields;
  for (int i = 0; const std::string& state : problem.states) {
    fields.add(state, plan.uncertainty(plan.uncertainty.rows() - 1, i++));
  }
  return fields;
}

Columns plan_columns(const Problem& problem, std::vector<Plan> plans,
                     std::span<const int> episodes) {
  const Layout layout = layout_of(problem);
  std::vector<Trajectory> trajectories(plans.size());
  std::ranges::transform(plans, trajectories.begin(),
                         [](Plan& plan) { return std::move(plan.trajectory); });
  Columns table = to_columns(layout, trajectories, episodes);
  const auto has_gains = [](const Plan& plan) { return plan.gains.size() > 0; };
  if (std::ranges::none_of(plans, has_gains)) return table;

  // Hidden states have no columns of their own in a log, but the law needs their planned values.
  const auto& hidden = std::ranges::find_if(plans, has_gains)->hidden_names;
  const auto add = [&](std::string name, const auto& value_at) {
    Column column{std::move(name)};
    for (std::size_t i = 0; i < plans.size(); ++i) {
      for (int k = 0; k <= trajectories[i].steps(); ++k) column.values.push_back(value_at(i, k));
    }
    table.columns.push_back(std::move(column));
  };
  std::vector<std::string> states = layout.states;
  for (const std::string& name : hidden) {
    const Eigen::Index state = std::ssize(states);
    add(name, [&](std::size_t i, int k) { return trajectories[i].states(k, state); });
    states.push_back(name);
  }
  for (Eigen::Index control = 0; control < std::ssize(layout.controls); ++control) {
    for (Eigen::Index state = 0; state < std::ssize(states); ++state) {
      add("gain_" + layout.controls[control] + "_" + states[state], [&](std::size_t i, int k) {
        if (k == trajectories[i].steps()) return std::numeric_limits<double>::quiet_NaN();
        return has_gains(plans[i]) ? plans[i].gains(k, control * std::ssize(states) + state) : 0.0;
      });
    }
  }
  return table;
}

}  // namespace etude::commands
