#include "etude/trajectory/dspace.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "etude/base/error.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/trajectory/cell_reader.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/interleave.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude::trajectory {
namespace {

constexpr std::string_view values_label = "trace_values";

bool is_port(std::string_view name) {
  const std::string_view word = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return name.empty() || name == "Value" || (word != name && (word == "In" || word == "Out"));
}

/// Reads from the `trace_values` row on. True if the reader then stands on a row that is no data.
bool read_section(RowReader& rows, char decimal_mark, Columns& section) {
  CellReader reader(section, decimal_mark);
  const std::size_t width = section.columns.size() + 1;
  bool more = true;
  for (; more && (section.lines.empty() || rows.cells()[0].empty()); more = rows.next()) {
    check_interrupt();
    const auto& cells = rows.cells();
    if (cells.size() < width && !rows.complete()) continue;  // the last row was cut off
    if (cells.size() < width || (cells.size() > width && !cells[width].empty())) {
      throw InputError(fmt::format("{}:{}: has {} cells, but its section has {}", section.origin,
                                   rows.line(), cells.size(), width));
    }
    for (std::size_t i = 1; i < width; ++i) reader.append(cells[i], i - 1);
    section.lines.push_back(rows.line());
    check_size(section);
  }
  reader.finish();
  return more;
}

}  // namespace

bool is_dspace(std::string_view text) {
  constexpr std::size_t longest_description = 1 << 16;
  return text.substr(0, longest_description).find("trace_names") != std::string_view::npos &&
         !after_label(text, values_label).empty();
}

Columns parse_dspace(std::string_view text, const std::string& origin,
                     std::optional<int> titles_line) {
  const std::string_view first = after_label(text, values_label);
  const char decimal_mark =
      first[0] != ',' && first.find(',') != std::string_view::npos ? ',' : '.';
  RowReader rows(text, first[0]);
  std::map<std::string_view, std::vector<std::string_view>> labelled;
  const auto cell = [&](std::string_view label, std::size_t i) {
    return i < labelled[label].size() ? as_utf8(labelled[label][i]) : "";
  };
  std::vector<Columns> sections;
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (bool more = rows.next(); more;) {
    if (rows.cells()[0] != values_label) {
      labelled[rows.cells()[0]] = rows.cells();
      if (rows.line() == titles_line) labelled["titles"] = rows.cells();
      more = rows.next();
      continue;
    }
    Columns& section = sections.emplace_back(Columns{origin, {{"t", {}, cell("unit", 1)}}});
    const std::string_view titles = labelled.contains("titles") ? "titles" : "trace_names";
    for (std::size_t i = 2; !(cell(titles, i) + cell("path", i)).empty(); ++i) {
      names.push_back(cell(titles, i));
      paths.push_back(cell("path", i));
      section.columns.push_back({names.back(), {}, cell("unit", i)});
    }
    labelled.clear();
    more = read_section(rows, decimal_mark, section);
  }
  if (sections.empty()) throw InputError(origin + ": has no rows of numbers");
  Columns table = interleaved(std::move(sections));
  for (std::size_t i = 1; std::string & title : trace_titles(names, paths)) {
    table.columns[i++].name = std::move(title);
  }
  return table;
}

std::vector<std::string> trace_titles(std::span<const std::string> names,
                                      std::span<const std::string> paths) {
  std::vector<std::string> titles(names.begin(), names.end());
  std::map<std::string, int> uses{{"t", 1}};
  for (std::size_t i = 0; i < titles.size(); ++i) {
    if (is_port(names[i]) && !paths[i].empty())
      titles[i] = paths[i].substr(paths[i].rfind('/') + 1);
    ++uses[titles[i]];
  }
  for (std::size_t i = 0; i < titles.size(); ++i) {
    if (uses[titles[i]] > 1) titles[i] = paths[i] + "/" + names[i];
  }
  return titles;
}

}  // namespace etude::trajectory
