#pragma once

#include <Eigen/Core>

namespace etude {

using Vector = Eigen::VectorXd;

/// Row-major, so that one sample or step is contiguous.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace etude
