#pragma once

#include <span>

#include "etude/learn/ensemble.hpp"
#include "etude/learn/learned_planner.hpp"

// The design of experiments: episodes that are chosen for what they would reveal.

namespace etude::learn {

/// The start whose plan would tell the most; the first if none has a plan.
std::size_t most_informative(const LearnedPlanner& planner, const Ensemble& ensemble,
                             std::span<const Start> starts);

/// The same before any episode, when nothing says what may be wrong: the start whose controls vary
/// most. What a faint move teaches, such as a dead zone's loss of gain, is false of the others.
std::size_t most_exciting(const LearnedPlanner& planner, std::span<const Start> starts);

/// Plans again with pulses in the controls, if every constraint can still be kept and that tells
/// clearly more of the parameters. Between the pulses the plan makes up for them.
void add_probing(const LearnedPlanner& planner, const Ensemble& ensemble, const Scales& scales,
                 const Start& start, const PlanOptions& options, Plan& plan);

}  // namespace etude::learn
