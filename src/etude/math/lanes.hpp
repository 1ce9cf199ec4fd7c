#pragma once

#include "etude/math/precision.hpp"

namespace etude {

/// Steps are stored in blocks: one number for each of this many consecutive steps.
inline constexpr int block_steps = ETUDE_VECTORS ? 8 : 1;

struct alignas(sizeof(double) * block_steps) Lanes {
  double at[block_steps];
};

}  // namespace etude
