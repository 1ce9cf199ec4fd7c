#include "etude/cli/output.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace etude::cli {
namespace {

/// A table's columns are fields: the key is the title, and the text is the widest cell.
using TableColumns = std::vector<Record::Field>;

std::string aligned(std::string_view text, std::size_t width, bool numeric) {
  // A plant or a file may name things, and must not steer the terminal by doing so.
  std::string cell(text);
  std::ranges::replace_if(
      cell, [](unsigned char letter) { return letter < ' '; }, ' ');
  return numeric ? fmt::format("{:>{}}  ", cell, width) : fmt::format("{:<{}}  ", cell, width);
}

std::string without_padding(std::string line) { return line.erase(line.find_last_not_of(' ') + 1); }

/// Without a row, the titles.
std::string table_line(const TableColumns& columns, const Record* row) {
  std::string line;
  for (const Record::Field& column : columns) {
    std::string_view text = column.key;
    if (row != nullptr) {
      const auto cell = std::ranges::find(row->fields(), column.key, &Record::Field::key);
      text = cell != row->fields().end() ? std::string_view(cell->text) : "";
    }
    line += aligned(text, std::max(column.key.size(), column.text.size()), column.numeric);
  }
  return without_padding(line);
}

void widen(TableColumns& columns, const Record& row) {
  for (const Record::Field& field : row.fields()) {
    const auto column = std::ranges::find(columns, field.key, &Record::Field::key);
    if (column == columns.end()) {
      columns.push_back(field);
    } else if (field.text.size() > column->text.size()) {
      column->text = field.text;
    }
  }
}

}  // namespace

void print_record(const Record& record, bool json) {
  if (json) {
    print_line(record.json());
    return;
  }
  std::size_t width = 0;
  for (const Record::Field& field : record.fields()) width = std::max(width, field.key.size());
  for (const Record::Field& field : record.fields()) {
    if (field.text.empty()) continue;
    print_line(without_padding(aligned(field.key, width, false) + aligned(field.text, 0, false)));
  }
}

void print_table(const std::vector<Record>& rows, bool json) {
  if (rows.empty()) return;
  TableColumns columns;
  for (const Record& row : rows) widen(columns, row);
  std::string text = json ? "" : table_line(columns, nullptr) + '\n';
  for (const Record& row : rows) text += (json ? row.json() : table_line(columns, &row)) + '\n';
  text.pop_back();
  print_line(text);
}

void LiveTable::print(const Record& row) {
  if (json_) {
    print_line(row.json());
    return;
  }
  const bool first = columns_.empty();
  widen(columns_, row);
  if (first) {
    // Later rows are not known yet, so leave room for them, except after a counter.
    constexpr std::size_t usual_width = 11;
    for (Record::Field& column : columns_) {
      const bool is_count = column.json.find_first_not_of("0123456789") == std::string::npos;
      if (!is_count) column.text.resize(std::max(column.text.size(), usual_width));
    }
    print_line(table_line(columns_, nullptr));
  }
  print_line(table_line(columns_, &row));
}

}  // namespace etude::cli
