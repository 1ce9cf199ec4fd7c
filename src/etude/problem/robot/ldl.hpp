#pragma once

#include <algorithm>
#include <vector>

#include "etude/problem/robot/spatial.hpp"

namespace etude::robot {

/// A symmetric matrix, and then its factors L' D L. It eliminates from the last row to the first,
/// which keeps the zeros between the branches of a tree.
class Ldl {
 public:
  explicit Ldl(int size) : rows_(size) {
    for (int i = 0; i < size; ++i) rows_[i].resize(i + 1);
  }

  Scalar& operator()(int i, int j) { return rows_[std::max(i, j)][std::min(i, j)]; }

  /// Leaves L below the diagonal, and 1 / D on it.
  void factorise() {
    for (auto k = std::ssize(rows_) - 1; k >= 0; --k) {
      Scalars& row = rows_[k];
      row[k] = 1.0 / row[k];
      for (auto i = k - 1; i >= 0; --i) {
        const Scalar factor = row[i] * row[k];
        for (int j = 0; j <= i && !factor.is(0.0); ++j) rows_[i][j] -= factor * row[j];
        row[i] = factor;
      }
    }
  }

  /// Takes the factors as constants from now on: see Scalar::held.
  void hold() {
    for (Scalars& row : rows_) {
      for (Scalar& entry : row) entry = entry.held();
    }
  }

  [[nodiscard]] Scalars solve(Scalars x) const {
    for (auto k = std::ssize(x) - 1; k >= 0; --k) {
      for (int i = 0; i < k; ++i) x[i] -= rows_[k][i] * x[k];
    }
    for (int k = 0; k < std::ssize(x); ++k) {
      x[k] = x[k] * rows_[k][k];
      for (int i = 0; i < k; ++i) x[k] -= rows_[k][i] * x[i];
    }
    return x;
  }

 private:
  std::vector<Scalars> rows_;
};

}  // namespace etude::robot
