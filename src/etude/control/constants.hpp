#pragma once

#include <span>
#include <string>

#include "etude/problem/problem.hpp"

namespace etude {

/// The problem with these parameters, or arrays of them, as definitions. Their zeros then drop out
/// of its formulas. Throws InputError for a name that is no parameter, or one that must vary.
Problem with_constants(Problem problem, std::span<const std::string> names);

}  // namespace etude
