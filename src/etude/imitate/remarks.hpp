#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/imitate/imitate.hpp"
#include "etude/trajectory/columns.hpp"

namespace etude::imitation {

/// What the user should hear, a sentence each: demonstrations that were left out, values that
/// the data do not determine, and what was done about a cost that is incomplete.
std::vector<std::string> remarks_on(const Imitation& imitation,
                                    std::span<const Log> demonstrations);

/// The training's `step` and `loss`, and a column for each learned value.
Columns history_columns(const Imitation& imitation);

}  // namespace etude::imitation
