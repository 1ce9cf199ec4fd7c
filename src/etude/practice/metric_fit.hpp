#pragma once

#include <vector>

#include "etude/practice/neighbours.hpp"

namespace etude {

/// What one GRILC step cost from a stored trajectory to another start: a row for each such trial.
struct MetricTrials {
  Matrix squares;  ///< of the differences between the two starts
  std::vector<int> missing_ranks;
  Vector log_costs;
};

/// The metric whose distances best match the log costs, by least squares with no negative weight.
/// A coordinate that never differs cannot be weighed, and keeps its weight in `prior`, rescaled.
Metric fit_metric(const MetricTrials& trials, const Metric& prior);

}  // namespace etude
