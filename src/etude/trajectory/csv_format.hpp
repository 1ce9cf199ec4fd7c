#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etude/trajectory/columns.hpp"

namespace etude {

/// What a file does not show by itself, as `--header` and `--names` say it.
struct CsvFormat {
  std::optional<int> header = {};       ///< the line of the titles, or 0 if there are none
  std::vector<std::string> names = {};  ///< a title for each column; an empty one keeps the file's
};

/// `parse_csv` and `read_csv` for such a file.
Columns parse_csv_as(std::string_view text, std::string origin, const CsvFormat& format);
Columns read_csv_as(const std::filesystem::path& path, const CsvFormat& format);

}  // namespace etude
