// The structured solver against one dense solve of the whole KKT system.

#include <fmt/format.h>

#include <Eigen/LU>
#include <random>

#include "tests/solve/problems.hpp"

namespace etude {
namespace {

/// Linear dynamics F, a cost that is not convex in the states, and a terminal equality. All its
/// numbers are parameters, so one compiled model serves every draw.
struct LinearProblem {
  LinearProblem(int states, int controls) : nx(states), nz(states + controls) {
    std::vector<Expression> z;
    for (int j = 0; j < nz; ++j) {
      (j < nx ? problem.states : problem.controls).push_back(fmt::format("z{}", j));
      z.push_back(Expression::named(fmt::format("z{}", j)));
    }
    Expression cost = 0.0;
    for (int j = 0; j < nz; ++j) {
      for (const Expression& other : {z[j], z[(j + 1) % nz], Expression(1.0)})
        cost = cost + parameter() * z[j] * other;
    }
    for (int i = 0; i < nx; ++i) {
      Expression next = parameter();
      for (int j = 0; j < nz; ++j) next = coupled(i, j) ? next + parameter() * z[j] : next;
      problem.dynamics.push_back(next);
    }
    problem.integrator = Integrator::discrete;
    problem.steps = 1;
    problem.duration = 1.0;
    problem.running_cost = {{"running", cost}};
    problem.terminal_cost = {{"terminal", z[0] * z[0]}};
    problem.terminal_constraints = {{"end", z[nx - 1] - 1.0, true}};
  }

  [[nodiscard]] bool coupled(int i, int j) const { return j >= nx || (i + 2 * j) % 5 != 1; }

  Expression parameter() {
    problem.parameters.push_back({fmt::format("p{}", problem.parameters.size())});
    return Expression::named(problem.parameters.back().name);
  }

  /// Draws the numbers, and returns the optimal variables of each step, one after another.
  Vector draw(std::mt19937& random, int steps, const Vector& start) {
    auto next_parameter = problem.parameters.begin();
    const auto drawn = [&](double low, double high) {
      return (next_parameter++)->value = std::uniform_real_distribution(low, high)(random);
    };
    const int n = steps * nz + nx;
    const int size = n + (steps + 1) * nx + 1;
    Matrix kkt = Matrix::Zero(size, size);  // the lower part, to be mirrored
    Vector right = Vector::Zero(size);
    for (int j = 0; j < nz; ++j) {
      const double square = j < nx ? drawn(-0.02, 1.0) : drawn(1.0, 2.0);
      const double cross = drawn(-0.1, 0.1);
      const double slope = drawn(-1.0, 1.0);
      for (int k = 0; k < steps; ++k) {
        kkt(k * nz + j, k * nz + j) += square;
        kkt(k * nz + j, k * nz + (j + 1) % nz) += cross;
        right[k * nz + j] = -slope;
      }
    }
    kkt(n - nx, n - nx) += 1.0;
    for (int i = 0; i < nx; ++i) {
      const double offset = drawn(-1.0, 1.0);
      for (int k = 0; k <= steps; ++k) kkt(n + k * nx + i, k * nz + i) = 1.0;
      for (int k = 0; k <= steps; ++k) right[n + k * nx + i] = k == 0 ? start[i] : offset;
      for (int j = 0; j < nz; ++j) {
        const double entry = coupled(i, j) ? drawn(-1.0 / std::sqrt(nx), 1.0 / std::sqrt(nx)) : 0.0;
        for (int k = 0; k < steps; ++k) kkt(n + (k + 1) * nx + i, k * nz + j) = -entry;
      }
    }
    kkt(size - 1, n - 1) = right[size - 1] = 1.0;
    const Eigen::MatrixXd whole = kkt + kkt.transpose();
    return whole.partialPivLu().solve(right).head(n);
  }

  int nx;
  int nz;
  Problem problem;
};

class AgainstDense : public ::testing::TestWithParam<std::pair<int, int>> {};

// The sizes take each form of the Riccati kernel: scalar, vectorised and unrolled, and in loops.
INSTANTIATE_TEST_SUITE_P(Sizes, AgainstDense,
                         ::testing::Values(std::pair(2, 3), std::pair(6, 2), std::pair(15, 3)));

TEST_P(AgainstDense, GivesTheSameOptimum) {
  const auto [nx, nu] = GetParam();
  LinearProblem linear(nx, nu);
  Planner planner{Model(linear.problem)};
  std::mt19937 random(7);  // NOLINT(*-random-generator-seed, cert-*): the test is repeatable
  for (const int steps : {1, 2, 3, 4, 5, 7, 8, 9, 12}) {
    Start start{Vector(nx), {}};
    for (double& value : start.states) value = std::normal_distribution()(random);
    const Vector expected = linear.draw(random, steps, start.states);
    planner.model().update(linear.problem);
    Task task = planner.model().task(start);
    task.steps = steps;
    const Plan plan = planner.solve(task, {.solver = {.tolerance = 1e-9}});
    ASSERT_CONVERGED(plan);
    EXPECT_LE(plan.summary.iterations, 3);
    for (int k = 0; k < steps; ++k) {
      const Vector step = expected.segment(static_cast<Eigen::Index>(k) * (nx + nu), nx + nu);
      ASSERT_LT(distance(plan.trajectory.states.row(k), step.head(nx).transpose()), 1e-6);
      ASSERT_LT(distance(plan.trajectory.controls.row(k), step.tail(nu).transpose()), 1e-6);
    }
  }
}

}  // namespace
}  // namespace etude
