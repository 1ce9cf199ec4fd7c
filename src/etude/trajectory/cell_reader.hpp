#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "etude/trajectory/columns.hpp"

namespace etude::trajectory {

/// Throws InputError if the table has more than `max_cells`.
void check_size(const Columns& table);

/// Appends cells to a table's columns. A cell may be a clock time or bring its own unit, which
/// then becomes its column's.
class CellReader {
 public:
  CellReader(Columns& table, char decimal_mark)
      : table_(&table), decimal_mark_(decimal_mark), found_(table.columns.size()) {}

  void append(std::string_view cell, std::size_t index);

  /// Settles what only a whole column shows.
  void finish();

 private:
  struct Found {
    bool clock = false;
    std::optional<Column::Text> first_unit;  ///< the cell that gave the column its unit
    std::size_t with_unit = 0;               ///< cells, but for zeros
  };

  std::optional<double> value_with_unit(std::string_view cell, std::size_t index);

  Columns* table_;
  char decimal_mark_;
  std::vector<Found> found_;
};

}  // namespace etude::trajectory
