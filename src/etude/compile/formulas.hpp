#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/compile/smoothing.hpp"
#include "etude/problem/problem.hpp"
#include "etude/solve/model_table.hpp"

namespace etude::compile {

/// Everything of a problem that is compiled, with definitions and the integrator put in place.
struct Formulas {
  /// Without `solver`, kinks are left as they are.
  explicit Formulas(const Problem& problem, bool solver = true);

  /// `next`, `readings`, then `rows`.
  [[nodiscard]] std::vector<Expression> all() const;

  std::vector<Expression> next;
  std::vector<Expression> readings;  ///< running terms, terminal terms (unweighted), slacks, stops
  std::vector<Expression> rows;      ///< what the solver imposes for the constraints
  std::vector<RuleInfo> row_info;
  std::optional<Smoothing> smoothing;  ///< of `all()`, if they have kinks that need it
};

/// The names of a point's numbers: states, controls, signals and `t`.
std::vector<std::string> point_names(const Problem& problem);

/// Whether a path constraint with this slack holds at steps 0..N-1, rather than 1..N.
bool involves_controls(const Problem& problem, const Expression& slack);

/// Bytes that are equal for two lists of resolved expressions only if their code is the same.
std::string fingerprint(const Problem& problem, std::span<const Expression> expressions,
                        const std::vector<std::string>& more_names = {});

/// The same for a whole model.
std::string fingerprint(const Problem& problem, const Formulas& formulas);

}  // namespace etude::compile
