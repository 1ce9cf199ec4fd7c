#pragma once

// What the shipped folders are built for. An export for another target has this file with other
// values. In single precision its other files have `float` for each `double`, literals included.

/// 0 for a processor without vector instructions, where blocks of steps would only waste memory.
#define ETUDE_VECTORS 1

namespace etude {

inline constexpr bool single_precision = false;

/// Seconds from some origin. A float would not tell one step from the next after an hour.
using Instant = double;

}  // namespace etude
