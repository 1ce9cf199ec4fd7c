#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "etude/base/random.hpp"
#include "etude/base/statistics.hpp"
#include "etude/fit/evidence.hpp"
#include "etude/fit/intervals.hpp"
#include "etude/fit/levenberg_marquardt.hpp"
#include "etude/fit/posterior.hpp"

namespace etude::fit {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

Matrix normal_matrix(base::Random& random, int rows, int columns) {
  Matrix result(rows, columns);
  for (double& value : std::span(result.data(), result.size())) value = random.normal();
  return result;
}

/// The least of `x' H x - 2 b' x` in the box, by projected Gauss-Seidel, which factorises nothing.
Vector by_coordinates(const Matrix& hessian, const Vector& right, const Box& box) {
  Vector x = Vector::Zero(right.size());
  for (int sweep = 0; sweep < 3000; ++sweep) {
    for (int i = 0; i < x.size(); ++i) {
      const double best = x[i] + (right[i] - hessian.row(i).dot(x)) / hessian(i, i);
      x[i] = std::clamp(best, box.lowest[i], box.highest[i]);
    }
  }
  return x;
}

struct Quadratic {
  explicit Quadratic(int seed) {
    base::Random random(seed, 0, "quadratic");
    const Matrix jacobian = normal_matrix(random, 9, 5);
    hessian = base::transposed_times(jacobian, jacobian);
    right = 2 * normal_matrix(random, 5, 1);
    box = {-normal_matrix(random, 5, 1).cwiseAbs() / 3, normal_matrix(random, 5, 1).cwiseAbs() / 3};
    box.lowest[1] = 0.0;
    box.highest[3] = unbounded;
  }

  Matrix hessian;
  Vector right;
  Box box;
};

TEST(BoundedStep, IsTheMinimumOnItsFace) {
  Eigen::Index held = 0;
  for (int seed = 0; seed < 50; ++seed) {
    const Quadratic q(seed);
    const Matrix lower = q.hessian.triangularView<Eigen::Lower>();
    const BoundedStep found = bounded_step(lower, q.right, q.box).value();
    const Box face{found.held.select(found.step, q.box.lowest),
                   found.held.select(found.step, q.box.highest)};
    EXPECT_LT((found.step - by_coordinates(q.hessian, q.right, face)).norm(), 1e-9) << seed;
    held += found.held.count();
  }
  EXPECT_GT(held, 50);
}

TEST(BoundedStep, StaysInTheBoxAfterOneSolve) {
  for (int seed = 0; seed < 20; ++seed) {
    const Quadratic q(seed);
    const Vector step = bounded_step(q.hessian, q.right, q.box, {.most_solves = 1}).value().step;
    EXPECT_EQ(step, step.cwiseMax(q.box.lowest).cwiseMin(q.box.highest));
  }
}

TEST(BoundedStep, RefusesAnIndefiniteMatrix) {
  const Box box{-Vector::Ones(2), Vector::Ones(2)};
  EXPECT_FALSE(bounded_step(Matrix{{1, 2}, {2, 1}}, Vector::Ones(2), box));
}

TEST(LevenbergMarquardt, FindsTheBoundedMinimum) {
  for (int seed = 0; seed < 200; ++seed) {
    const Quadratic q(seed);
    const auto cost = [&](const Vector& x) {
      return x.dot(base::times_vector(q.hessian, x) - 2 * q.right);
    };
    Vector x = Vector::Zero(5);
    const auto try_step = [&](double damping) -> std::optional<Trial> {
      Matrix damped = q.hessian;
      damped.diagonal() *= 1 + damping;
      const Vector right = q.right - base::times_vector(q.hessian, x);
      const Box box = binding({q.box.lowest - x, q.box.highest - x}, right);
      const Vector step = bounded_step(damped, right, box).value().step;
      if (step.norm() < 1e-12) return std::nullopt;
      const Vector next = (x + step).cwiseMax(q.box.lowest).cwiseMin(q.box.highest);
      return Trial{.better = cost(next) < cost(x), .accept = [&x, next] { x = next; }};
    };
    double damping = 1e-10;
    EXPECT_TRUE(levenberg_marquardt(try_step, 200, damping)) << seed;
    EXPECT_LT((x - by_coordinates(q.hessian, q.right, q.box)).norm(), 1e-6) << seed;
  }
}

// With x <= 0.5, the least of (1 - x)^2 + 100 (y - x^2)^2 is at x = 0.5 and y = x^2.
TEST(LevenbergMarquardt, FollowsRosenbrocksValleyToABound) {
  const auto errors = [](const Vector& p) { return Vector{{p[0] - 1, 10 * (p[0] * p[0] - p[1])}}; };
  for (const double most : {unbounded, 0.5}) {
    Vector p{{-1.2, 1.0}};
    const auto try_step = [&](double damping) -> std::optional<Trial> {
      NormalEquations normal(2);
      normal.add(Matrix{{-1, -20 * p[0]}, {0, 10}}, errors(p), 1.0);
      const Box box{Vector::Constant(2, -unbounded), Vector{{most - p[0], unbounded}}};
      const Vector step =
          bounded_mode(normal, {Vector::Zero(2), Vector::Zero(2)}, damping, box).step;
      if (step.norm() < 1e-9) return std::nullopt;
      const double gain = normal.squares - errors(p + step).squaredNorm();
      return Trial{gain > 0, gain / (normal.squares - normal.squares_after(step)), false,
                   [&p, step] { p += step; }};
    };
    double damping = 1e-7;
    EXPECT_TRUE(levenberg_marquardt(try_step, 200, damping));
    const double x = std::min(most, 1.0);
    EXPECT_LT((p - Vector{{x, x * x}}).norm(), 1e-6);
  }
}

TEST(LevenbergMarquardt, SetsTheDampingByTheGainRatio) {
  const std::array ratios{0.9, -1.0, 0.3, 0.05, -1.0, 0.9};
  std::vector<double> seen;
  int accepted = 0;
  const auto try_step = [&](double damping) {
    const double ratio = ratios.at(seen.size());
    seen.push_back(damping);
    return Trial{ratio > 0, ratio, false, [&] { ++accepted; }};
  };
  double damping = 1.0;
  EXPECT_FALSE(levenberg_marquardt(try_step, 6, damping,
                                   {.lowering = 2, .raising = 4, .least_raised = 3, .most = 20}));
  EXPECT_EQ(seen, (std::vector{1.0, 0.5, 3.0, 3.0, 12.0, 20.0}));
  EXPECT_EQ(damping, 10.0);
  EXPECT_EQ(accepted, 4);
}

// For y = a + b t with the t summing to zero, a and b are independent, and have closed forms.
TEST(Posterior, MatchesAStraightLinesClosedForm) {
  NormalEquations normal(2);
  normal.add(Matrix{{1, 1, 1}, {-1, 0, 1}}, Vector{{1.0, 2.0, 6.0}}, 2.0);
  const Posterior posterior(normal, {Vector{{1.0, -1.0}}, Vector{{4.0, 1.0}}});
  EXPECT_LT((posterior.mean() - Vector{{(18.0 + 4) / 10, (10.0 - 1) / 5}}).norm(), 1e-10);
  EXPECT_LT((posterior.variances() - Vector{{0.1, 0.2}}).norm(), 1e-10);
  const Vector drawn = posterior.draws(4000).colwise().squaredNorm() / 4000;
  EXPECT_LT((drawn - Vector{{0.1, 0.2}}).norm(), 0.015);
  const Posterior held(normal, {Vector{{1.0, -1.0}}, Vector{{4.0, unbounded}}});
  EXPECT_LT((held.mean() - Vector{{2.2, -1.0}}).norm(), 1e-10);
}

TEST(Posterior, HoldsOutEachFold) {
  Folds folds(3, NormalEquations(1));
  const std::array samples{1.0, 2.0, 6.0};
  for (int i = 0; i < 3; ++i) folds[i].add(Matrix{{1.0}}, Vector::Constant(1, samples.at(i)), 1.0);
  const Matrix steps = held_out_steps(folds, {Vector::Zero(1), Vector::Zero(1)});
  EXPECT_LT((steps - Matrix{{4}, {3.5}, {1.5}}).norm(), 1e-9);
}

// The errors are normal with the covariance I + J' diag(variances) J, which is written out here.
TEST(StepwiseModel, GivesTheRatioOfMarginalLikelihoods) {
  base::Random random(5);
  const Matrix jacobian = normal_matrix(random, 6, 12);
  const Vector errors = 3 * normal_matrix(random, 12, 1);
  const auto log_likelihood = [&](const Vector& variances) {
    const base::Cholesky factor(
        Matrix::Identity(12, 12) +
        base::transposed_times(jacobian, variances.asDiagonal() * jacobian));
    return -(factor.log_determinant() + errors.dot(factor.solve(errors))) / 2;
  };
  NormalEquations normal(6);
  normal.add(jacobian, errors, 1.0);
  StepwiseModel model(normal);
  model.include({0, 1, 2, 4, 5}, {Vector::Zero(6), Vector{{1.0, 2.0, 2.0, 0.0, 4.0, 4.0}}});
  model.exclude({4, 5}, 0.25);
  const double base = log_likelihood(Vector{{1, 0.5, 0.5, 0, 0, 0}});
  EXPECT_NEAR(model.evidence_for({3, 5}).log_bayes_factor(0.3),
              log_likelihood(Vector{{1, 0.5, 0.5, 0.3, 0, 0.3}}) - base, 1e-8);
  EXPECT_NEAR(model.evidence_of({1, 2}, 0.5, Vector::Zero(6)).log_bayes_factor(0.5),
              base - log_likelihood(Vector{{1, 0, 0, 0, 0, 0}}), 1e-8);
}

// The jackknife's variance of a mean is exactly the sample variance over n.
TEST(Intervals, OfAMeanAreTheTextbooks) {
  const Eigen::ArrayXd samples{{3.0, 1.0, 4.0, 1.0, 5.0}};
  const Matrix shifts = (samples.sum() - samples) / 4 - samples.mean();
  const double variance = (samples - samples.mean()).square().sum() / 4 / 5;
  const auto width = [&](double posterior, const Matrix& of, double threshold) {
    return half_widths(Vector::Constant(1, posterior), of, {0.8, threshold, 2.776})[0];
  };
  EXPECT_NEAR(width(variance / 2, shifts, 1.0), 2.776 * std::sqrt(variance), 1e-12);
  EXPECT_NEAR(width(variance / 2, shifts, 3.0), 1.96 * std::sqrt(variance / 2), 1e-4);
  EXPECT_NEAR(width(4.0, Matrix(0, 1), 1.0), 1.96 * 2, 1e-4);
}

TEST(Intervals, StudentsPointsMatchTheTable) {
  for (const auto& [freedom, point] : {std::pair{3, 3.182}, {5, 2.571}, {10, 2.228}, {30, 2.042}}) {
    EXPECT_NEAR(student_95(freedom), point, 0.01 * point);
  }
}

TEST(Medians, DifferOnlyForAnEvenCount) {
  EXPECT_EQ(base::lower_median({4, 1, 3, 2}), 2);
  EXPECT_EQ(base::upper_median({4, 1, 3, 2}), 3);
  EXPECT_EQ(base::lower_median({9, 1, 5}), 5);
  EXPECT_EQ(base::upper_median({9, 1, 5}), 5);
  EXPECT_EQ(base::lower_median({}, 7), 7);
}

}  // namespace
}  // namespace etude::fit
