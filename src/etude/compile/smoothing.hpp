#pragma once

#include <optional>
#include <string>
#include <vector>

#include "etude/compile/terms.hpp"
#include "etude/solve/kink_table.hpp"

namespace etude::compile {

/// Formulas with their kinks smoothed, as docs/methods/kinks.md has it.
struct Smoothing {
  std::vector<Expression> formulas;   ///< in the place of the exact ones
  std::vector<Expression> arguments;  ///< of each kink in turn, at the start of a step
  std::vector<KinkInfo> kinks;
  std::vector<std::string> inputs;  ///< the names that the formulas have for the solver's rows
};

/// Smooths the kinks that an optimum may lie on. `uses` has each formula's, and equal parts must be
/// shared. Without such kinks there is no result.
std::optional<Smoothing> smoothed(const Problem& problem, std::span<const Expression> formulas,
                                  std::span<const int> uses, Terms& terms);

/// The same formulas, in which an `abs` that only helps has the slope of its right side at zero.
/// With a slope of zero there, a guess could rest on its ridge.
std::vector<Expression> with_ridges_tilted(std::span<const Expression> formulas,
                                           std::span<const int> uses, Terms& terms);

/// Its fields, as C++ text.
std::string initialiser_of(const KinkInfo& kink);

/// Whether any of these formulas has an operation that can make a kink.
bool may_have_kinks(std::span<const Expression> formulas);

}  // namespace etude::compile
