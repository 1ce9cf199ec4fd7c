#pragma once

#include "etude/base/matrix.hpp"

// Eigen's decompositions are slow to compile, so one file instantiates them.

namespace etude {

/// Solves `matrix * x = right` for a symmetric matrix that is not negative in any direction.
Matrix solve_symmetric(const Matrix& matrix, const Matrix& right);

struct Spectrum {
  Vector values;   ///< rising
  Matrix vectors;  ///< a column for each
};

Spectrum spectrum_of(const Matrix& symmetric);

}  // namespace etude
