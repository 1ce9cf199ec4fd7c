#pragma once

#include <nlohmann/json_fwd.hpp>

#include "etude/problem/problem.hpp"

namespace etude::plant {

/// Puts an entry for each element, such as "p[0]", in place of each array's name in a JSON object.
/// An element's own entry wins. Measurements must have their array's shape, or for signals be a
/// list of such over time; any other number serves for every element. Throws InputError.
void spread_arrays(const Problem& problem, nlohmann::json& object, bool measurements);

}  // namespace etude::plant
