#include "etude/compile/table_ranges.hpp"

#include <algorithm>
#include <map>

#include "etude/compile/formulas.hpp"

namespace etude::compile {
namespace {

/// The range of one of a node's arguments over which the node can change.
Range effective_range(const Problem& problem, const Expression& node, std::size_t argument) {
  if (node.op() != Op::lookup) return {};
  const Table& table = *std::ranges::find(problem.tables, node.name(), &Table::name);
  const std::vector<double>& points = argument == 0 ? table.over : table.across;
  return table.periodic ? Range{} : Range{points.front(), points.back()};
}

}  // namespace

std::vector<Range> within_table_ends(const Problem& problem, std::vector<Range> bounds) {
  if (problem.tables.empty()) return bounds;
  const Expression whole(Op::add, Formulas(problem, false).all());  // so that each is an argument
  std::map<std::string, Range> ranges;
  for (const Expression& node : in_dependency_order({&whole, 1})) {
    for (std::size_t i = 0; i < node.arguments().size(); ++i) {
      if (node.arguments()[i].op() != Op::name) continue;
      const Range here = effective_range(problem, node, i);
      Range& range = ranges.try_emplace(node.arguments()[i].name(), here).first->second;
      range = {std::min(range.low, here.low), std::max(range.high, here.high)};
    }
  }
  for (std::size_t i = 0; i < problem.controls.size(); ++i) {
    const auto found = ranges.find(problem.controls[i]);
    if (found == ranges.end()) continue;
    Range& bound = bounds[problem.states.size() + i];
    const Range both{std::max(bound.low, found->second.low),
                     std::min(bound.high, found->second.high)};
    if (both.low < both.high) bound = both;
  }
  return bounds;
}

}  // namespace etude::compile
