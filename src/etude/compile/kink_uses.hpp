#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "etude/compile/terms.hpp"

namespace etude::compile {

/// What a rise of a formula does to a problem, and where. A formula may have several uses.
enum Use : std::uint8_t {
  harms = 1,    ///< it raises the cost, or takes from a constraint's slack
  helps = 2,    ///< the opposite
  unclear = 4,  ///< either
  in_path = 8,
  in_end = 16,
  in_dynamics = 32,
  in_inequality = 64,
};

using Uses = std::unordered_map<const void*, int>;

/// The uses of each part of these formulas, from those of the wholes. Equal parts must be shared.
/// A kink that its use makes smooth has none, as in `v * abs(v)` and `max(0, x)^2`.
Uses uses_of(std::span<const Expression> formulas, std::span<const int> uses, Terms& terms);

}  // namespace etude::compile
