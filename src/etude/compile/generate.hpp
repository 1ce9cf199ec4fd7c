#pragma once

#include <optional>
#include <span>
#include <string>

#include "etude/compile/flow.hpp"
#include "etude/compile/formulas.hpp"
#include "etude/compile/trace_riccati.hpp"

// The code of each kind of table in solve/model_table.hpp, for any back end.

namespace etude::compile {

struct StageCode {
  int variables = 0;
  std::vector<RuleInfo> rules;
  std::vector<Entry> rule_gradients;
  std::vector<Entry> hessian;
  Routine values;
  Routine derivatives;
  std::optional<Routine> curvature;
};

/// The dynamics' second derivatives.
struct CurvatureCode {
  std::optional<Routine> routine;  ///< unless they are zero or costly
  bool costly = false;             ///< then `generate_curvature` makes it
};

/// The same functions with the kinks smoothed.
struct KinkCode {
  std::optional<Routine> dynamics;  ///< if they have a kink
  std::optional<Routine> jacobian;
  CurvatureCode curvature;
  StageCode path;
  StageCode end;
  Routine path_arguments;
  Routine end_arguments;
};

struct SolverCode {
  Routine dynamics;
  CurvatureCode curvature;
  StageCode path;
  StageCode end;
  RiccatiStructure riccati;
  std::optional<KinkCode> kinks;
  bool constant_jacobian = false;
};

struct ModelCode {
  ModelTable sizes;  ///< its counts alone
  Routine next;
  Routine readings;
  std::vector<Entry> jacobian;
  Routine derivatives;
  std::optional<SolverCode> solver;
};

/// Without `solver`, only what simulation and estimation need.
ModelCode generate_model(const Problem& problem, const Formulas& formulas, bool solver);

/// The dynamics' second derivatives, for a path stage whose Hessian has these entries.
Routine generate_curvature(const Problem& problem, const Formulas& formulas,
                           std::span<const Entry> hessian, bool smoothed);

struct ChangeCode {
  int parameters = 0;
  Routine path;
  Routine end;
};

ChangeCode generate_change(const Problem& problem, const Formulas& formulas);

struct AdjointCode {
  Routine path;
  Routine end;
};

/// For these of `parameter_names`, and every signal.
AdjointCode generate_adjoint(const Problem& problem, const Formulas& formulas,
                             std::span<const int> parameters);

struct FunctionCode {
  int outputs = 0;
  std::vector<Entry> jacobian;
  Routine values;
  std::optional<Routine> derivatives;  ///< unless the Jacobian is zero
};

FunctionCode generate_function(const Problem& problem, std::span<const Expression> resolved,
                               std::span<const std::string> with_respect_to);

}  // namespace etude::compile
