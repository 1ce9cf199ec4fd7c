#pragma once

#include <span>
#include <vector>

#include "etude/solve/model_table.hpp"

namespace etude::compile {

/// The entries of L and U for a square matrix, as integrate::Chain holds them.
struct FactorPattern {
  std::vector<Entry> entries;  ///< by row and then by column, both in the order of elimination
  std::vector<Entry> rows;     ///< for each row: where it begins, and where its diagonal is
};

/// Pivots on the diagonal, each time where that can fill the fewest entries (Markowitz, 1957).
FactorPattern factor_pattern(std::span<const Entry> entries, int size);

}  // namespace etude::compile
