#include "etude/compile/parameters.hpp"

#include <algorithm>
#include <array>

#include "etude/problem/spline.hpp"
#include "etude/problem/surface.hpp"

namespace etude::compile {

std::vector<std::string> parameter_names(const Problem& problem) {
  std::vector<std::string> names{"dt"};
  for (const Parameter& parameter : problem.parameters) names.push_back(parameter.name);
  for (const CostTerm& term : problem.running_cost) names.push_back(term.name);
  for (const CostTerm& term : problem.terminal_cost) names.push_back(term.name);
  return names;
}

std::vector<double> pack_parameters(const Problem& problem) {
  std::vector<double> packed{problem.dt()};
  for (const Parameter& parameter : problem.parameters) packed.push_back(parameter.value);
  for (const CostTerm& term : problem.running_cost) packed.push_back(term.weight);
  for (const CostTerm& term : problem.terminal_cost) packed.push_back(term.weight);
  std::size_t header = packed.size();
  packed.resize(header + table_header_size * problem.tables.size());
  for (const Table& table : problem.tables) {
    const auto describe = [&](int argument, std::size_t at, const std::vector<double>& points) {
      std::ranges::copy(std::array{static_cast<double>(at), points.front(), points.back()},
                        &packed[header + axis_header_size * argument]);
    };
    const std::vector<double> segments = problem::spline_segments(table);
    describe(0, packed.size(), table.over);
    if (table.across.empty()) {
      const std::size_t count = segments.size() / problem::spline_segment_size;
      packed.push_back(static_cast<double>(count));
    } else {
      describe(1, packed.size() + problem::second_axis_at(table), table.across);
    }
    header += table_header_size;
    packed.insert(packed.end(), segments.begin(), segments.end());
  }
  return packed;
}

}  // namespace etude::compile
