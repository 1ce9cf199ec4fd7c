#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace etude {

/// The most numbers that one file, or one resampled log, may hold.
inline constexpr std::size_t max_cells = 100'000'000;

struct Column {
  std::string name;                 ///< without its unit; `column3` if the header gives none
  std::vector<double> values = {};  ///< NaN for an empty cell; a date and time is in epoch seconds
  std::string unit = {};            ///< from a header such as `x [m]`

  /// The first cell that is no number. It is a fault only in a column that is used.
  struct Text {
    std::size_t row;
    std::string cell;
  };
  std::optional<Text> text = {};
  bool computed = false;  ///< by `--column`
};

/// Named columns of equal length, as a CSV file holds them.
struct Columns {
  std::string origin;  ///< names the file in messages
  std::vector<Column> columns = {};
  std::vector<int> lines = {};  ///< each row's line in the file; without them, rows are counted

  [[nodiscard]] std::size_t rows() const { return columns.empty() ? 0 : columns[0].values.size(); }

  /// The column of that name, or else the only one that differs in letter case, or else null.
  [[nodiscard]] const Column* find(std::string_view name) const;

  /// That column's values, of which some may be NaN. Throws InputError if it is missing, or holds
  /// text or an infinity.
  [[nodiscard]] const std::vector<double>& numbers(std::string_view name) const;

  /// The same, and an empty cell is an error too.
  [[nodiscard]] const std::vector<double>& complete_numbers(std::string_view name) const;

  /// `file:line`, to begin a message.
  [[nodiscard]] std::string place(std::size_t row) const;
  [[nodiscard]] std::string place(std::size_t row, const Column& column) const;

  /// The message for a missing column.
  [[nodiscard]] std::string lacks(std::string_view name) const;
};

/// Reads CSV as people and programs save it: see docs/logs.md. Throws InputError.
Columns parse_csv(std::string_view text, std::string origin);
Columns read_csv(const std::filesystem::path& path);

/// Numbers read back exactly, NaN is an empty cell, and no name is a formula to a spreadsheet.
std::string to_csv(const Columns& columns);

}  // namespace etude
