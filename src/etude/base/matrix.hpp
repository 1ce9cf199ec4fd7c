#pragma once

#include <Eigen/Core>
#include <span>

namespace etude {

using Vector = Eigen::VectorXd;

/// Row-major, so that one sample or step is contiguous.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline std::span<const double> span_of(const Vector& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

}  // namespace etude
