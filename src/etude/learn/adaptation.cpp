#include "etude/learn/adaptation.hpp"

#include "etude/base/dense.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::learn {
namespace {

constexpr int most_rounds = 48;           ///< past these, the rich model itself is solved instead
constexpr int depth = 6;                  ///< how many earlier rounds the next is extrapolated from
constexpr Eigen::Index drift_marks = 64;  ///< the times at which the drift is measured
constexpr double tolerance = 3e-4;  ///< on the drift, as a share of each state's range in the plan
constexpr double nearly = 0.05;     ///< the drift at which the plan has its shape
constexpr double ridge = 1e-8;      ///< on the Gram matrix, for rounds that are all but alike

constexpr double round_tolerance = 1e-2;  ///< of each solve: less takes more iterations a round
constexpr double least_range = 1e-2;      ///< of the widest: a state at rest must not hold all up

/// Anderson's acceleration of x <- x + defect(x): it moves to the mix of the points so far whose
/// defects, by some measure, cancel best.
class AndersonMixer {
 public:
  AndersonMixer(Eigen::Index size, Eigen::Index measures)
      : moves_(most_rounds, size), measures_(most_rounds, measures) {}

  /// Adds the same to the defects of all the points so far.
  void shift(const Vector& defect, const Vector& measure) {
    moves_.topRows(count_).rowwise() += defect.transpose();
    measures_.topRows(count_).rowwise() += measure.transpose();
  }

  Vector next(const Vector& moved, const Vector& measure) {
    moves_.row(count_) = moved;
    measures_.row(count_) = measure;
    const int used = std::min(count_++, depth);
    const int first = count_ - 1 - used;
    const Matrix changes = measures_.middleRows(first, used).rowwise() - measure.transpose();
    Matrix gram = base::times_transposed(changes, changes);
    gram.diagonal() *= 1 + ridge;
    const base::Cholesky factor(gram);
    if (used == 0 || !factor.ok()) return moved;
    const Vector mix = factor.solve(-base::times_vector(changes, measure));
    Vector result = (1 - mix.sum()) * moved;
    for (int i = 0; i < used; ++i) result += mix[i] * moves_.row(first + i).transpose();
    return result;
  }

 private:
  Matrix moves_;
  Matrix measures_;
  int count_ = 0;
};

Eigen::Map<const Vector> flat(const Matrix& matrix) { return {matrix.data(), matrix.size()}; }

/// How far the defects have carried each state by each of some steps, in units of its size.
Vector drift_of(const Matrix& defects, const Eigen::RowVectorXd& size) {
  Matrix drifts = accumulated(defects, drift_marks);
  drifts.array().rowwise() /= size.array();
  return flat(drifts);
}

/// A round's offsets will change again, so it is enough to meet them to a share of their change.
PlanOptions roughly(PlanOptions options, double change) {
  options.warm = true;
  options.solver.tolerance = std::max(options.solver.tolerance, round_tolerance);
  options.solver.max_violation = std::max(options.solver.max_violation, change);
  return options;
}

}  // namespace

std::optional<Plan> ModifierAdaptation::operator()(Task task, Plan plan,
                                                   const PlanOptions& options) const {
  const Eigen::Index visible = problem::visible_count(rich.problem());
  const Matrix& first = plan.trajectory.states;
  const Eigen::RowVectorXd range = first.colwise().maxCoeff() - first.colwise().minCoeff();
  const Eigen::RowVectorXd size =
      range.head(visible).cwiseMax(least_range * range.head(visible).maxCoeff() + 1e-9);
  Matrix offsets = Matrix::Zero(task.steps, first.cols());
  task.offsets = rows_of(offsets);
  AndersonMixer mixer(task.steps * visible, drift_marks * visible);
  Matrix corrections;
  int iterations = 0;
  const auto first_guess = plan.first_guess;
  std::optional<plan::StepBounds> bounds;
  for (int round = 0; round < most_rounds && plan.summary.usable; ++round) {
    // Most plans never leave the support, and bounds would only slow them down.
    const bool strayed = !bounds && !support.holds(plan.trajectory.controls);
    if (strayed) bounds.emplace().narrow(task, support);
    Trajectory whole = std::move(plan.trajectory);
    simulate_states(rich, start.states, static_cast<int>(visible), whole);
    Matrix defects = expected_states(rich, whole).leftCols(visible) -
                     whole.states.bottomLeftCorner(task.steps, visible);
    if (corrections.size() > 0) defects += corrections;
    Vector drift = drift_of(defects, size);
    // The correction depends on the plan, but is too slow to follow it at every round.
    const bool near = drift.lpNorm<Eigen::Infinity>() < nearly;
    if (near && corrections.size() == 0 && !correction.states().empty()) {
      corrections = correction.offsets(whole.states).leftCols(visible);
      const Vector more = drift_of(corrections, size);
      mixer.shift(flat(corrections), more);
      defects += corrections;
      drift += more;
    }
    if (!drift.allFinite()) break;
    const bool settled = drift.lpNorm<Eigen::Infinity>() < tolerance;
    if (settled && !strayed && plan.summary.violation <= options.solver.max_violation) {
      plan.trajectory = std::move(whole);
      plan.summary.iterations = iterations;
      plan.first_guess = first_guess;
      plan.adapted = true;
      return plan;
    }
    double change = 0.0;
    if (!settled) {
      defects += offsets.leftCols(visible);
      const Vector next = mixer.next(flat(defects), drift);
      const Eigen::Map<const Matrix> moved(next.data(), task.steps, visible);
      change = (moved - offsets.leftCols(visible)).lpNorm<Eigen::Infinity>();
      offsets.leftCols(visible) = moved;
    }
    plan = simple.solve(task, roughly(options, change));
    iterations += plan.summary.iterations;
  }
  return std::nullopt;
}

}  // namespace etude::learn
