#pragma once

#include <span>

#include "etude/commands/fields.hpp"
#include "etude/imitate/imitate.hpp"

namespace etude::commands {

/// Under the names that `--json` and Python give them.
Fields describe_imitation(const Imitation& imitation, std::span<const Log> demonstrations);

}  // namespace etude::commands
