#include "etude/imitate/predictor.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "etude/base/dense.hpp"
#include "etude/base/threads.hpp"
#include "etude/imitate/attempt.hpp"
#include "etude/plan/views.hpp"

namespace etude::imitation {

Predictor::Predictor(Demonstrator& demonstrator, const PredictionSetup& setup,
                     const SmoothTerm* term, const std::string& first_coefficient)
    : demonstrator_(&demonstrator), setup_(&setup), term_(term) {
  if (term != nullptr) first_coefficient_ = demonstrator.model().parameter_index(first_coefficient);
}

Prediction Predictor::unsolved(int index) const {
  Prediction prediction;
  prediction.misfit = unsolved_misfit(demonstrator_->evidence(), index, setup_->precision);
  return prediction;
}

std::vector<Prediction> Predictor::predict(const Vector& point, const Group& group,
                                           const Request& request) const {
  const Vector values = point.head(demonstrator_->unknowns().size());
  const bool allowed =
      point.allFinite() && setup_->declared->has_minimum(values) && demonstrator_->assume(values);
  std::vector<Prediction> predictions(group.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(group.size(), [&](std::size_t i) {
    const Prediction* earlier = request.earlier.empty() ? nullptr : &request.earlier[i];
    predictions[i] = allowed ? predict_one(point, group[i], earlier, request) : unsolved(group[i]);
    if (setup_->progress)
      setup_->progress("fitting what the cost leaves out", ++done, group.size());
  });
  return predictions;
}

Prediction Predictor::predict_one(const Vector& point, int index, const Prediction* earlier,
                                  const Request& request) const {
  const Demonstration& demonstration = demonstrator_->evidence().demonstrations[index];
  Vector parameters = vector_of(demonstrator_->model().parameters());
  if (term_ != nullptr) {
    parameters.segment(first_coefficient_, term_->size()) = point.tail(term_->size());
    parameters[first_coefficient_ + term_->size()] = demonstration.steps * parameters[0];
  }
  Demonstrator::Attempt attempt(*demonstrator_, index);
  attempt.require_minimum(span_of(parameters));
  const Vector& ends = setup_->ends[index];
  const bool resumed =
      earlier != nullptr && earlier->replay.solved && attempt.resolve(ends, earlier->replay);
  if (!resumed && !(request.unguided ? attempt.solve_unguided(ends)
                                     : attempt.solve(ends, demonstrator_->as_observed(index)))) {
    return unsolved(index);
  }
  Prediction prediction;
  prediction.replay = attempt.result(ends, false);
  prediction.errors = attempt.errors_of(prediction.replay.plan);
  prediction.misfit = setup_->precision.dot(prediction.replay.squares) / demonstration.counts.sum();
  if (request.derivatives || request.candidate != nullptr) {
    prediction.normal = normal_of(attempt, point, index, prediction, request.candidate);
  }
  if (!prediction.replay.solved || !prediction.normal.allFinite()) return unsolved(index);
  return prediction;
}

// A coefficient adds a cost, so the plan's derivative along it is one sweep of the adjoint.
Matrix Predictor::normal_of(Demonstrator::Attempt& attempt, const Vector& point, int index,
                            const Prediction& prediction, const SmoothTerm* candidate) const {
  const Demonstration& demonstration = demonstrator_->evidence().demonstrations[index];
  const SmoothTerm* term = candidate != nullptr ? candidate : term_;
  const Vector scales = (setup_->precision / demonstration.counts.sum()).cwiseSqrt();
  Matrix slopes((candidate != nullptr ? candidate->size() : point.size()) + 1,
                static_cast<Eigen::Index>(demonstration.counts.sum()));
  Eigen::Index row = 0;
  const auto add_row = [&](const auto& value_at) {
    double* to = slopes.row(row++).data();
    for (int column = 0; column < scales.size(); ++column) {
      if (demonstration.counts[column] == 0) continue;
      for (Eigen::Index sample = 0; sample < demonstration.samples.rows(); ++sample) {
        if (!std::isnan(demonstration.samples(sample, column)))
          *to++ = scales[column] * value_at(sample, column);
      }
    }
  };
  const auto add_slope = [&](const Matrix& slope) {
    add_row(
        [&](Eigen::Index sample, int column) { return attempt.at_sample(slope, sample, column); });
  };
  if (candidate == nullptr) std::ranges::for_each(attempt.value_slopes(), add_slope);
  if (term != nullptr) {
    const ModelTable& table = demonstrator_->model().table();
    const Matrix& plan = prediction.replay.plan;
    const Vector values = point.head(demonstrator_->unknowns().size());
    DeclaredCost::Along scaled;
    if (term->scaled != Kinematics::none)
      scaled = setup_->declared->along(term->scaled, values, index, plan);
    solve::Adjoint adjoint = attempt.adjoint();
    Matrix states(plan.rows(), table.states);
    Matrix controls(plan.rows() - 1, table.controls);
    const Vector coefficients =
        candidate != nullptr ? Vector::Zero(term->size()) : Vector(point.tail(term->size()));
    term->for_each_slope(coefficients, plan, demonstrator_->model().problem().dt(), scaled,
                         [&](const Matrix& gradient) {
                           states.topRows(gradient.rows()) = gradient.leftCols(table.states);
                           states.bottomRows(1).setZero();
                           controls = gradient.rightCols(table.controls);
                           adjoint.sweep(rows_of(states), rows_of(controls));
                           adjoint.response(mutable_rows_of(states), mutable_rows_of(controls));
                           add_slope(side_by_side(states, controls));
                         });
  }
  add_row([&](Eigen::Index sample, int column) { return prediction.errors(sample, column); });
  return base::times_transposed(slopes, slopes);
}

}  // namespace etude::imitation
