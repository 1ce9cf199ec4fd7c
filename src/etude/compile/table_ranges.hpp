#pragma once

#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::compile {

/// `bounds` on the states and controls, with each control that acts through tables alone kept
/// within their ends. Past them it changes nothing, and no gradient would lead it back.
std::vector<Range> within_table_ends(const Problem& problem, std::vector<Range> bounds);

}  // namespace etude::compile
