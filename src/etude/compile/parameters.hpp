#pragma once

#include <string>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::compile {

/// `dt`, the parameters, the running weights, the terminal weights, then the tables' splines.
std::vector<double> pack_parameters(const Problem& problem);

/// The names of those before the tables.
std::vector<std::string> parameter_names(const Problem& problem);

/// Each table then has, for each of two arguments: where its segments are, its first knot and its
/// last.
inline constexpr int axis_header_size = 3;
inline constexpr int table_header_size = 2 * axis_header_size;

}  // namespace etude::compile
