#pragma once

#include <functional>
#include <span>

#include "etude/base/progress.hpp"
#include "etude/commands/fields.hpp"
#include "etude/plan/planner.hpp"
#include "etude/problem/logs/signal_files.hpp"

namespace etude::commands {

/// Gives `start` the first values of the signals, and `options` a view of their `future`. Where
/// `signals` has none, the start's own values hold.
void follow_signals(const Problem& problem, const SignalSeries& signals, Start& start,
                    Matrix& future, PlanOptions& options);

/// Such as `Source::plan`.
using BatchPlanner = std::function<std::vector<Plan>(std::span<const Start>, const PlanOptions&)>;

/// Plans from any number of starts, a batch at a time so that memory stays bounded, and hands each
/// plan to `take` in order.
void solve(const Problem& problem, const BatchPlanner& planner, std::span<const Start> starts,
           PlanOptions options, const SignalSeries& signals, const std::function<void(Plan)>& take,
           const Progress& progress = {});

/// How far off each state may end, for a plan that has its `uncertainty`.
Fields end_uncertainty(const Problem& problem, const Plan& plan);

/// The plans as the columns of one file. Gains become `gain_<control>_<state>`, and given
/// `episodes`, the first column is `episode`.
Columns plan_columns(const Problem& problem, std::vector<Plan> plans,
                     std::span<const int> episodes = {});

}  // namespace etude::commands
