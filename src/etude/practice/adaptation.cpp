#include "etude/practice/adaptation.hpp"

#include "etude/learn/dense.hpp"
#include "etude/learn/runs.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {
namespace {

constexpr int most_rounds = 24;
constexpr int depth = 8;            ///< how many earlier rounds the next is extrapolated from
constexpr double tolerance = 1e-4;  ///< on the drift, as a share of each state's range in the plan

/// Anderson's acceleration of x <- x + defect(x): it moves to the mix of the points so far whose
/// defects, by some measure, cancel best.
class Accelerator {
 public:
  Accelerator(Eigen::Index size, Eigen::Index measures)
      : moves_(most_rounds, size), measures_(most_rounds, measures) {}

  Vector next(const Vector& moved, const Vector& measure) {
    moves_.row(count_) = moved;
    measures_.row(count_) = measure;
    const int used = std::min(count_++, depth);
    const int first = count_ - 1 - used;
    const Matrix changes = measures_.middleRows(first, used).rowwise() - measure.transpose();
    Matrix gram = times_transposed(changes, changes);
    gram.diagonal() *= 1 + 1e-8;
    const Cholesky factor(gram);
    if (used == 0 || !factor.ok()) return moved;
    const Vector mix = factor.solve(-times_vector(changes, measure));
    Vector result = (1 - mix.sum()) * moved;
    for (int i = 0; i < used; ++i) result += mix[i] * moves_.row(first + i).transpose();
    return result;
  }

 private:
  Matrix moves_;
  Matrix measures_;
  int count_ = 0;
};

/// How far the defects have carried each state by each step, in units of its size.
Vector drift_of(Matrix defects, const Eigen::RowVectorXd& size) {
  for (Eigen::Index k = 1; k < defects.rows(); ++k) defects.row(k) += defects.row(k - 1);
  defects.array().rowwise() /= size.array();
  return defects.reshaped<Eigen::RowMajor>();
}

}  // namespace

Trajectory with_hidden_states(const Model& rich, const Start& start, const Trajectory& plan,
                              Matrix* next) {
  const Eigen::Index hidden = rich.problem().hidden_states;
  const Eigen::Index visible = rich.table().states - hidden;
  Trajectory result{plan.time, Matrix(plan.time.size(), visible + hidden), plan.controls,
                    plan.signals};
  result.states.leftCols(visible) = plan.states.leftCols(visible);
  result.states.row(0).tail(hidden) = start.states.tail(hidden);
  if (next != nullptr) next->resize(plan.steps(), visible);
  Stepper stepper(rich.table());
  for (int k = 0; k < plan.steps(); ++k) {
    const Point point{rows_of(result.states)[k], rows_of(plan.controls)[k], signals_at(plan, k),
                      plan.time[k]};
    const auto after = vector_of(stepper.next(rich.parameters(), point));
    result.states.row(k + 1).tail(hidden) = after.tail(hidden);
    if (next != nullptr) next->row(k) = after.head(visible);
  }
  return result;
}

std::optional<Plan> Adaptation::operator()(Task task, Plan plan, PlanOptions options) const {
  const Eigen::Index visible = rich.table().states - rich.problem().hidden_states;
  const Matrix& first = plan.trajectory.states;
  const Eigen::RowVectorXd range = first.colwise().maxCoeff() - first.colwise().minCoeff();
  const Eigen::RowVectorXd size =
      range.head(visible).cwiseMax(1e-2 * range.head(visible).maxCoeff() + 1e-9);
  Matrix offsets = Matrix::Zero(task.steps, first.cols());
  task.offsets = rows_of(offsets);
  options.warm = true;
  Accelerator accelerator(task.steps * visible, task.steps * visible);
  Matrix corrections;
  Matrix defects;
  int iterations = 0;
  for (int round = 0; round < most_rounds && plan.summary.usable; ++round) {
    Trajectory whole = with_hidden_states(rich, start, plan.trajectory, &defects);
    if (round <= 2) corrections = correction.offsets(whole.states);
    if (corrections.size() > 0) defects += corrections.leftCols(visible);
    defects -= whole.states.bottomLeftCorner(task.steps, visible);
    const Vector drift = drift_of(defects, size);
    if (!drift.allFinite()) break;
    if (drift.lpNorm<Eigen::Infinity>() < tolerance) {
      plan.trajectory = std::move(whole);
      plan.summary.iterations = iterations;
      plan.adapted = true;
      return plan;
    }
    defects += offsets.leftCols(visible);
    offsets.leftCols(visible) = accelerator.next(defects.reshaped<Eigen::RowMajor>(), drift)
                                    .reshaped<Eigen::RowMajor>(task.steps, visible);
    plan = simple.solve(task, options);
    iterations += plan.summary.iterations;
  }
  return std::nullopt;
}

}  // namespace etude
