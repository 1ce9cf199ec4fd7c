#pragma once

#include "etude/base/matrix.hpp"

namespace etude {

/// A plan, a log or a demonstration. Columns are in the problem's order; NaN means "not measured".
struct Trajectory {
  Vector time;          ///< seconds since the episode began, one for each sample
  Matrix states;        ///< a row for each sample
  Matrix controls;      ///< one row fewer: row k is held from sample k to sample k + 1
  Matrix signals;       ///< a row for each sample
  Matrix outputs = {};  ///< a row for each sample, or empty: sensors, then algebraic unknowns
  Vector phases = {};   ///< each sample's place among the problem's phases, or empty

  [[nodiscard]] int steps() const { return static_cast<int>(controls.rows()); }
};

}  // namespace etude
