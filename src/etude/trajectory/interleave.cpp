#include "etude/trajectory/interleave.hpp"

#include <limits>
#include <utility>

#include "etude/trajectory/cell_reader.hpp"

namespace etude::trajectory {

Columns interleaved(std::vector<Columns> parts) {
  Columns table{parts[0].origin, {{parts[0].columns[0].name, {}, parts[0].columns[0].unit}}};
  std::vector<std::vector<std::size_t>> places(parts.size());  // of each part's rows in the table
  std::vector<const std::vector<double>*> times;
  for (const Columns& part : parts) times.push_back(&part.complete_numbers(part.columns[0].name));
  const auto next_time = [&](std::size_t i) {
    return places[i].size() < times[i]->size() ? (*times[i])[places[i].size()]
                                               : std::numeric_limits<double>::infinity();
  };
  while (true) {
    std::size_t first = 0;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      if (next_time(i) < next_time(first)) first = i;
    }
    if (places[first].size() == times[first]->size()) break;
    const double time = next_time(first);
    if (!parts[first].lines.empty())
      table.lines.push_back(parts[first].lines[places[first].size()]);
    for (std::size_t i = first; i < parts.size(); ++i) {
      if (next_time(i) == time) places[i].push_back(table.rows());
    }
    table.columns[0].values.push_back(time);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (std::size_t j = 1; j < parts[i].columns.size(); ++j) {
      check_size(table);
      Column& column = parts[i].columns[j];
      std::vector values(table.rows(), std::numeric_limits<double>::quiet_NaN());
      for (std::size_t k = 0; k < places[i].size(); ++k) values[places[i][k]] = column.values[k];
      column.values = std::move(values);
      if (column.text) column.text->row = places[i][column.text->row];
      table.columns.push_back(std::move(column));
    }
  }
  return table;
}

}  // namespace etude::trajectory
