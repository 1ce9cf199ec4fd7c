#pragma once

#include <optional>

#include "etude/practice/method.hpp"
#include "etude/practice/neighbours.hpp"

namespace etude {

struct EhgoOptions {
  int neighbours = 3;  ///< k

  /// c: a neighbour weighs `exp(-distance / c)`. By default, 7% of the distance across a range.
  std::optional<double> softness = {};
  std::optional<int> top_rank = {};  ///< r_up; by default, where a GRILC step gains under 5%

  // Either of these fixes the metric, and then none is learned.
  Settings start_weights = {};  ///< by state or signal; the others are as in `range_metric`
  std::optional<double> rank_weight = {};

  int models = 5;   ///< how many sets of parameters metric learning draws
  int queries = 3;  ///< and how many starts it tries from each trajectory
};

/// How EHGO picks and weighs neighbours.
struct EhgoQuery {
  Metric metric;
  int neighbours = 0;
  double softness = 0.0;

  static EhgoQuery load(const Experience& experience);
  void save(Experience& experience) const;
};

}  // namespace etude
