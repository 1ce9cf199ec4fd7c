#pragma once

#include <functional>

#include "etude/base/matrix.hpp"
#include "etude/report/plotly.hpp"

namespace etude::report {

/// Frames that move the last of a figure's `traces`, which `moved` lists at a row of `time`. It
/// adds a slider and a button to the layout.
plotly::Json animate(const Vector& time, const std::function<plotly::Json(Eigen::Index)>& moved,
                     std::size_t traces, plotly::Json& layout);

}  // namespace etude::report
