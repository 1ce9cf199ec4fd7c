#include "etude/practice/feedback.hpp"

#include <algorithm>
#include <memory>

#include "etude/learn/runs.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/problem/values.hpp"

namespace etude {
namespace {

class Follower {
 public:
  Follower(Model model, const Plan& plan)
      : model_(std::move(model)),
        plan_(plan),
        bounds_(bounds_of(model_.problem())),
        sensing_(model_.problem()),
        estimator_(model_.table(), setup()),
        stepper_(model_.table()) {}

  Decision decide(int step, const Observation& observation) {
    const Trajectory& planned = plan_.trajectory;
    const int k = std::min(step, planned.steps() - 1);
    if (step == 0) {
      estimator_.reset(rows_of(planned.states)[0], span_of(observation.states));
    } else {
      estimator_.predict(model_.parameters(), span_of(controls_), span_of(signals_),
                         (step - 1) * model_.problem().dt());
      if (step == k) estimator_.shift(span_of(planned_offset(k - 1)));
      estimator_.correct(span_of(observation.states));
    }
    signals_ = observation.signals;
    controls_ = planned.controls.row(k);
    if (plan_.gains.size() > 0) add_feedback(k);
    for (int j = 0; j < controls_.size(); ++j) {
      const Range& bound = bounds_[model_.table().states + j];
      controls_[j] = std::clamp(controls_[j], bound.low, bound.high);
    }
    return {span_of(controls_), estimator_.states().first(observation.states.size())};
  }

 private:
  [[nodiscard]] EstimatorSetup setup() const {
    EstimatorSetup result = sensing_.setup();
    result.covariance = result.tune = !sensing_.exact;
    return result;
  }

  /// What the plan expects beyond the model at a step: its correction.
  Vector planned_offset(int k) {
    const Trajectory& planned = plan_.trajectory;
    const Point point{rows_of(planned.states)[k], rows_of(planned.controls)[k],
                      signals_at(planned, k), planned.time[k]};
    return planned.states.row(k + 1).transpose() -
           vector_of(stepper_.next(model_.parameters(), point));
  }

  void add_feedback(int k) {
    const Vector error =
        vector_of(estimator_.states()) - plan_.trajectory.states.row(k).transpose();
    const Eigen::Map<const Matrix> gain(&plan_.gains(k, 0), controls_.size(), error.size());
    const Vector change = gain.lazyProduct(error);
    if (change.allFinite()) controls_ += change;
  }

  Model model_;
  const Plan& plan_;
  std::vector<Range> bounds_;
  Sensing sensing_;
  Estimator estimator_;
  Stepper stepper_;
  Vector controls_;
  Vector signals_;
};

}  // namespace

Policy follow(const Model& model, const Plan& plan) {
  return [follower = std::make_shared<Follower>(model, plan)](int step, const Observation& seen) {
    return follower->decide(step, seen);
  };
}

}  // namespace etude
