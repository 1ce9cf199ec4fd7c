#pragma once

#include <memory_resource>
#include <span>

#include "etude/estimate/extended_kalman_filter.hpp"
#include "etude/math/rows.hpp"

namespace etude::estimate {

/// A log at the model's `dt`, with a row for each sample. Its states and outputs hold NaN in a
/// gap. An output is read under the controls of its own row.
struct Samples {
  std::span<const double> start;  ///< every state, for those that the first sample lacks
  std::span<const double> time;
  Rows states;
  Rows controls;
  Rows signals;
  Rows outputs = {};
};

/// Writes an estimate of every state at each sample. The first `smoothed` states are given the
/// whole log, by the Rauch-Tung-Striebel smoother. The others are the filter's, given the samples
/// so far, so with none it is the forward filter alone.
void estimate_states(const ModelTable& model, std::span<const double> parameters,
                     const KalmanSetup& setup, const Samples& log, int smoothed, MutableRows states,
                     std::pmr::memory_resource* memory = std::pmr::get_default_resource());

}  // namespace etude::estimate
