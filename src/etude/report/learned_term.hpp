#pragma once

#include "etude/imitate/imitate.hpp"
#include "etude/report/report.hpp"

namespace etude::report {

/// The fields of an imitation's term: curves in one figure, or a map for each, under the plans.
void add_term_figures(Report& report, const Imitation& imitation);

}  // namespace etude::report
