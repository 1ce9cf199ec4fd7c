#include "etude/learn/feedback.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "etude/base/statistics.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/phase_bounds.hpp"
#include "etude/problem/values.hpp"

namespace etude::learn {
namespace {

/// The most that feedback may add to each control. A bounded one may use its bounds. Any other gets
/// its amplitude in the plan, or what its usual gains make of a fair error if that is more. A loop
/// that is unstable on the real machine then only rings, and its episode can be learned from.
Vector authority_of(const Plan& plan, std::span<const Range> bounds, const Vector& fair_errors) {
  const Matrix& controls = plan.trajectory.controls;
  const Eigen::Index states = plan.trajectory.states.cols();
  Vector authority = (controls.colwise().maxCoeff() - controls.colwise().minCoeff()) / 2;
  std::vector<double> responses(plan.gains.rows());
  for (Eigen::Index j = 0; j < authority.size(); ++j) {
    for (Eigen::Index k = 0; k < plan.gains.rows(); ++k) {
      const auto gains = plan.gains.row(k).segment(j * states, fair_errors.size());
      responses[k] = gains.cwiseAbs().dot(fair_errors);
    }
    const bool bounded = std::isfinite(bounds[states + j].high - bounds[states + j].low);
    authority[j] = bounded ? infinity : std::max(authority[j], base::lower_median(responses));
  }
  return authority;
}

class Follower {
 public:
  Follower(Model model, const Plan& plan)
      : model_(std::move(model)),
        plan_(plan),
        bounds_(model_.problem()),
        sensing_(model_.problem()),
        estimator_(model_.table(), setup()),
        stepper_(model_.table()),
        authority_(authority_of(plan, problem::bounds_of(model_.problem()), fair_errors())) {}

  Decision decide(int step, const Observation& observation) {
    const Trajectory& planned = plan_.trajectory;
    const int k = std::min(step, planned.steps() - 1);
    if (step == 0) controls_ = vector_of(problem::guess_of(model_.problem()));
    const estimate::OutputSample outputs{span_of(observation.outputs), model_.parameters(),
                                         span_of(controls_), span_of(observation.signals),
                                         step * model_.problem().dt()};
    if (step == 0) {
      estimator_.reset(rows_of(planned.states)[0], span_of(observation.states), outputs);
    } else {
      estimator_.predict(model_.parameters(), span_of(controls_), span_of(signals_),
                         (step - 1) * model_.problem().dt());
      if (step == k) estimator_.shift(span_of(planned_offset(k - 1)));
      estimator_.correct(span_of(observation.states), outputs);
    }
    signals_ = observation.signals;
    controls_ = planned.controls.row(k);
    if (plan_.gains.size() > 0) add_feedback(k);
    for (int j = 0; j < controls_.size(); ++j) {
      const Range& bound = bounds_.at(step)[j];
      controls_[j] = std::clamp(controls_[j], bound.low, bound.high);
    }
    return {span_of(controls_), estimator_.states().first(observation.states.size())};
  }

 private:
  [[nodiscard]] estimate::KalmanSetup setup() const {
    estimate::KalmanSetup result = sensing_.setup();
    result.covariance = result.tune = !sensing_.exact;
    return result;
  }

  [[nodiscard]] Vector fair_errors() const {
    constexpr double parts = 20;  // of a state's scale: fewer give feedback more authority
    return vector_of(sensing_.scale).head(problem::visible_count(model_.problem())) / parts;
  }

  /// What the plan expects beyond the model at a step: its correction.
  Vector planned_offset(int k) {
    const auto next = stepper_.next(model_.parameters(), point_of(plan_.trajectory, k));
    return plan_.trajectory.states.row(k + 1).transpose() - vector_of(next);
  }

  void add_feedback(int k) {
    const Vector error =
        vector_of(estimator_.states()) - plan_.trajectory.states.row(k).transpose();
    const Eigen::Map<const Matrix> gain(&plan_.gains(k, 0), controls_.size(), error.size());
    const Vector change = gain.lazyProduct(error);
    if (change.allFinite()) controls_ += change.cwiseMax(-authority_).cwiseMin(authority_);
  }

  Model model_;
  const Plan& plan_;
  problem::PhaseBounds bounds_;
  plan::Sensing sensing_;
  estimate::ExtendedKalmanFilter estimator_;
  Stepper stepper_;
  Vector authority_;
  Vector controls_;
  Vector signals_;
};

}  // namespace

// The optimum's own gains grow without limit towards a terminal constraint, a large terminal weight
// or an obstacle. Any noise or lag that the model lacks then throws the controls from bound to
// bound. So feedback is given at least this many steps to take out an error, for a horizon of N:
//   max(least_steps, min(N / horizon_parts, 1 / (speed_up * s))),
// where s is the lower quartile, over the steps, of the share of an error that one step takes out.
double response_steps_for(Solver& solver, const Task& task, int controls) {
  constexpr double horizon_parts = 30;  // an error may always be taken out within one of these
  constexpr double speed_up = 1.5;      // more follows the plan closer, and passes on more noise
  constexpr double least_steps = 2;     // one is dead-beat control, which rings at any lag
  Matrix shares(task.steps, controls);
  solver.shares(task, mutable_rows_of(shares));
  Vector quickest = shares.rowwise().maxCoeff();
  const auto quartile = quickest.begin() + task.steps / 4;
  std::nth_element(quickest.begin(), quartile, quickest.end());
  return std::max(least_steps, 1 / std::max(horizon_parts / task.steps, speed_up * *quartile));
}

Policy follow(const Model& model, const Plan& plan) {
  return [follower = std::make_shared<Follower>(model, plan)](int step, const Observation& seen) {
    return follower->decide(step, seen);
  };
}

}  // namespace etude::learn
