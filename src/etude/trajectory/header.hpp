#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "etude/trajectory/columns.hpp"
#include "etude/trajectory/csv_format.hpp"

namespace etude::trajectory {

/// How a CSV file is written, as its first rows show.
struct Header {
  char separator = ',';
  char decimal_mark = '.';
  int first_line = 1;           ///< of the data
  std::size_t named = 0;        ///< a row has at least this many cells
  std::vector<Column> columns;  ///< without values
  std::vector<bool> numeric;    ///< for each column, whether it mostly holds numbers
};

/// Looks past titles, comments and a row of units. Throws InputError if there is no header, and
/// `format` does not allow for that. The columns have the file's own titles, not `format.names`.
Header find_header(std::string_view text, const std::string& origin, const CsvFormat& format);

/// Whether a row is a comment or a code fence, in a file whose rows have `width` cells.
bool is_remark(const std::vector<std::string_view>& cells, std::size_t width);

}  // namespace etude::trajectory
