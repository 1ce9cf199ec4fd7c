#pragma once

#include <span>
#include <string>

#include "etude/compile/graph.hpp"
#include "etude/problem/problem.hpp"

namespace etude::compile {

/// A table's spline at its arguments. `parameters` are as packed, up to the tables' headers.
Value look_up(const Problem& problem, const std::string& table, std::span<const Value> parameters,
              std::span<const Value> arguments);

/// The first or the last point of one of a table's arguments, for formulas that are to be compiled.
/// It is a lookup of three numbers, which no file can hold.
Expression table_end(const std::string& table, int argument, bool last);

}  // namespace etude::compile
