#pragma once

#include <vector>

#include "etude/trajectory/columns.hpp"

namespace etude::trajectory {

/// One table from a file's parts, each of which has its own times as its first column. Rows of
/// different parts become one where their times are equal, and elsewhere leave empty cells. Each
/// part keeps its order, so a clock that starts again still shows.
Columns interleaved(std::vector<Columns> parts);

}  // namespace etude::trajectory
