#pragma once

#include <cmath>
#include <cstddef>

// For small dense systems. A matrix is n rows of n numbers, of which the lower triangle counts.

namespace etude::math {

/// Replaces the matrix by its Cholesky factor. False unless it is positive definite.
inline bool factorise_cholesky(double* matrix, std::size_t n) {
  for (std::size_t a = 0; a < n; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      double sum = matrix[a * n + b];
      for (std::size_t c = 0; c < b; ++c) sum -= matrix[a * n + c] * matrix[b * n + c];
      if (a == b && !(sum > 0.0)) return false;
      matrix[a * n + b] = a == b ? std::sqrt(sum) : sum / matrix[b * n + b];
    }
  }
  return true;
}

/// Replaces the right side, whose entries `value(a)` refers to, by the solution.
template <class Value>
void solve_cholesky(const double* factor, std::size_t n, const Value& value) {
  for (std::size_t a = 0; a < n; ++a) {
    for (std::size_t b = 0; b < a; ++b) value(a) -= factor[a * n + b] * value(b);
    value(a) /= factor[a * n + a];
  }
  for (std::size_t a = n; a-- > 0;) {
    for (std::size_t b = a + 1; b < n; ++b) value(a) -= factor[b * n + a] * value(b);
    value(a) /= factor[a * n + a];
  }
}

}  // namespace etude::math
