#include "etude/compile/lookup.hpp"

#include <algorithm>

#include "etude/compile/parameters.hpp"

namespace etude::compile {

Value look_up(const Problem& problem, const std::string& table, std::span<const Value> parameters,
              std::span<const Value> arguments) {
  const Value x = arguments[0];
  const auto found = std::ranges::find(problem.tables, table, &Table::name);
  const auto header = parameters.end() - table_header_size * (problem.tables.end() - found);
  const Value first = header[1];
  const Value last = header[2];
  const Value period = last - first;
  const Value inside = found->periodic
                           ? x - period * apply(Opcode::floor, (x - first) / period)
                           : select(less(x, first), first, select(less(last, x), last, x));
  const auto number = [&](int index) {
    return x.graph->make(Opcode::segment, header[0], inside, index);
  };
  const Value along = inside - number(0);
  return number(1) + along * (number(2) + along * (number(3) + along * number(4)));
}

}  // namespace etude::compile
