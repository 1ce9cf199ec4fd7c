#pragma once

#include <vector>

#include "etude/compile/terms.hpp"

// Exact rewritings of an inequality `slack >= 0`. See docs/methods/kinks.md.

namespace etude::compile {

/// Formulas whose least is the slack, and which have fewer kinks: `b - a` and `b + a` for
/// `b - abs(a)`. Without such a rewriting, the slack alone.
std::vector<Expression> smooth_pieces(const Expression& slack, Terms& terms);

/// `abs(b) - sqrt(a1^2 + ...)` for `b^2 - a1^2 - ...`, which has the same sign, and a gradient that
/// does not vanish at the cone's tip. `others` are the slacks that hold with it: one may tell the
/// sign of `b`.
std::optional<Expression> as_cone(const Expression& slack, std::span<const Expression> others,
                                  Terms& terms);

}  // namespace etude::compile
