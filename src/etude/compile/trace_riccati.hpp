#pragma once

#include <optional>
#include <span>
#include <vector>

#include "etude/compile/derivatives.hpp"

namespace etude::compile {

/// What the Riccati recursion needs to know of a model.
struct RiccatiStructure {
  int states = 0;
  int controls = 0;
  std::vector<Entry> jacobian;
  std::vector<std::optional<double>> constants;  ///< for each entry of the Jacobian
  std::vector<Entry> hessian;
};

struct RiccatiCode {
  FactorLayout layout;
  std::vector<int> column_starts;
  int scratch = 0;  ///< that the blocked steps need

  /// A small model's steps as straight-line code, over the arrays of RiccatiArray: factorise,
  /// backward, forward. A large model has none, and uses the blocked steps of solve/riccati.hpp.
  std::vector<Program> steps;
};

/// Its rows are padded for vectors of up to `lanes` numbers.
RiccatiCode blocked_riccati(const RiccatiStructure& structure, int lanes = block_steps);

/// Whichever is quicker, for a back end whose vectors have up to `lanes` numbers.
RiccatiCode trace_riccati(const RiccatiStructure& structure, int lanes);

}  // namespace etude::compile
