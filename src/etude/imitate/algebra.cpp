#include "etude/imitate/algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace etude {

Matrix solve_symmetric(const Matrix& matrix, const Matrix& right) {
  return Eigen::LDLT<Eigen::MatrixXd>(matrix).solve(right);
}

Spectrum spectrum_of(const Matrix& symmetric) {
  if (symmetric.size() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace etude
