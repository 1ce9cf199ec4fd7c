#include "etude/compile/lookup.hpp"

#include <algorithm>

#include "etude/compile/parameters.hpp"
#include "etude/problem/surface.hpp"

namespace etude::compile {
namespace {

Value held_within(Value x, Value first, Value last) {
  return select(less(x, first), first, select(less(last, x), last, x));
}

auto segment_holding(Value list, Value at) {
  return [list, at](int index) { return at.graph->make(Opcode::segment, list, at, index); };
}

}  // namespace

Expression table_end(const std::string& table, int argument, bool last) {
  return {Op::lookup, {0.0, 0.0, axis_header_size * argument + (last ? 2.0 : 1.0)}, table};
}

Value look_up(const Problem& problem, const std::string& table, std::span<const Value> parameters,
              std::span<const Value> arguments) {
  const auto found = std::ranges::find(problem.tables, table, &Table::name);
  const auto header = parameters.end() - table_header_size * (problem.tables.end() - found);
  if (arguments.size() == 3) return header[static_cast<int>(arguments[2].node().constant())];
  const Value x = arguments[0];
  const Value first = header[1];
  const Value last = header[2];
  if (arguments.size() == 2) {
    const auto second = header + axis_header_size;
    return problem::surface_at(header[0], second[0], held_within(x, first, last),
                               held_within(arguments[1], second[1], second[2]), segment_holding);
  }
  const Value period = last - first;
  const Value inside = found->periodic ? x - period * apply(Opcode::floor, (x - first) / period)
                                       : held_within(x, first, last);
  const auto number = segment_holding(header[0], inside);
  const Value along = inside - number(0);
  return number(1) + along * (number(2) + along * (number(3) + along * number(4)));
}

}  // namespace etude::compile
