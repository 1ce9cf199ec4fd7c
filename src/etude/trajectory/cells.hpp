#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

// The lowest level of reading CSV: rows, cells, and the numbers in them.

namespace etude::trajectory {

inline constexpr std::size_t max_csv_columns = 10'000;

/// Splits text into rows of cells, which view the text. A separator of ' ' is any run of blanks.
class RowReader {
 public:
  /// It begins at `first_line`, whatever lies above that.
  RowReader(std::string_view text, char separator, int first_line = 1);

  /// Moves to the next row that has something in it. False at the end.
  bool next();

  /// A short cut, in one pass: moves on only if the next row is just so many plain numbers.
  bool next_numbers(std::span<double> numbers, char decimal_mark);

  /// Without quotes or outer blanks. A row that is too wide has `max_csv_columns + 1` of them.
  [[nodiscard]] const std::vector<std::string_view>& cells() const { return cells_; }
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] int next_line() const { return next_line_; }
  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }

  /// Whether the row has its line end, which a file that was cut off lacks.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  std::string_view take_cell();
  std::optional<std::string_view> take_quoted();
  void skip_blanks();

  std::string_view rest_;
  char separator_;
  std::vector<std::string_view> cells_;
  int line_ = 0;
  int next_line_ = 1;
  bool complete_ = true;
};

/// The rest of the first line that begins with the cell `label`, from its separator on, or nothing.
std::string_view after_label(std::string_view text, std::string_view label);

std::string_view trimmed(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// A cell's number, NaN if it is empty, or the epoch seconds of an ISO 8601 time. The other decimal
/// mark is taken too, unless it might separate thousands, as in 1.234 among decimal commas.
std::optional<double> number_in(std::string_view cell, char decimal_mark);

}  // namespace etude::trajectory
