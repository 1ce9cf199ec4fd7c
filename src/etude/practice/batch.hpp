#pragma once

#include <functional>
#include <span>

#include "etude/base/progress.hpp"
#include "etude/practice/source.hpp"
#include "etude/problem/signal_files.hpp"

namespace etude {

/// Plans from any number of starts, a batch at a time so that memory stays bounded, and hands each
/// plan to `take` in order. Where `signals` has none, a start's own values hold.
void plan_each(Source& source, std::span<const Start> starts, PlanOptions options,
               const SignalSeries& signals, const std::function<void(std::size_t, Plan)>& take,
               const Progress& progress = {});

/// The plans as the columns of one file. Gains become `gain_<control>_<state>`, and given
/// `episodes`, the first column is `episode`.
Columns plan_columns(const Problem& problem, std::vector<Plan> plans,
                     std::span<const int> episodes = {});

}  // namespace etude
