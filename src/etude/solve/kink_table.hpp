#pragma once

#include "etude/solve/model_table.hpp"

// A model's kinks, and its functions with each of them smoothed. See docs/methods/kinks.md.

namespace etude {

/// The tip of |d|, where the argument d is a number or a vector. `max` and `min` have one where
/// their two sides are equal. Its rows among the kernels' last input are its width and its offset,
/// and with duals then a centre and a lean for each part of d.
struct KinkInfo {
  int size;  ///< of d
  int first_input;
  int first_argument;
  bool has_duals;  ///< d has one value in each step, as it has outside an integrator's stages
  bool expected;   ///< an optimum is likely to lie on it, so it is smoothed from the start
  bool relaxes;    ///< it takes from an inequality's slack
  bool in_path;
  bool in_end;
  bool in_dynamics;

  [[nodiscard]] constexpr int width() const { return first_input; }
  [[nodiscard]] constexpr int offset() const { return first_input + 1; }
  [[nodiscard]] constexpr int centre(int part) const { return first_input + 2 + 2 * part; }
  [[nodiscard]] constexpr int lean(int part) const { return centre(part) + 1; }
};

/// Those of a StageTable or a DynamicsTable, with the same patterns and one more input.
struct Kernels {
  Kernel values;
  Kernel derivatives;
  Kernel curvature;
};

struct KinkTable {
  int size;
  const KinkInfo* kinks;
  int inputs;  ///< the rows of that input, which a ChangeTable's kernels take too
  int arguments;

  Kernels dynamics;  ///< empty unless they have a kink
  Kernels path;
  Kernels end;
  Kernel path_arguments;  ///< (z, context, inputs) -> each d
  Kernel end_arguments;
};

}  // namespace etude
