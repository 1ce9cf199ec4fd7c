#include "etude/realtime/late_estimate.hpp"

#include <cmath>

#include "etude/realtime/uncertainty.hpp"

namespace etude::realtime {

constexpr double clear_evidence = margin_deviations * margin_deviations;

LateEstimate::LateEstimate(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      estimator_(*setup.model, setup.estimator, memory, setup.parameters.size()),
      history_(setup.memories, setup.model->controls, memory) {}

void LateEstimate::begin(const estimate::ExtendedKalmanFilter& believed,
                         const CommandHistory& history, double lag) {
  estimator_.adopt(believed);
  history_.adopt(history);
  lag_ = std::floor(lag) + 1;
  evidence_ = 0.0;
}

void LateEstimate::predict(std::span<const double> acted, const Point& point, double share,
                           std::span<const double> known_offsets) {
  history_.add(acted, share);
  history_.recall_last(share, estimator_.mutable_states());
  estimator_.predict(setup_->parameters, acted, point.signals, point.time, share);
  estimator_.shift(known_offsets, share);
}

void LateEstimate::correct(std::span<const double> observed, const estimate::OutputSample& outputs,
                           const estimate::ExtendedKalmanFilter& believed) {
  estimator_.correct(observed, outputs);
  history_.recall(estimator_.mutable_states());
  evidence_ += believed.surprise() - estimator_.surprise();
}

bool LateEstimate::is_ruled_out() const {
  return !(evidence_ > -clear_evidence) || lag_ > setup_->most_lag();
}

bool LateEstimate::is_proven() const { return evidence_ > clear_evidence; }

}  // namespace etude::realtime
