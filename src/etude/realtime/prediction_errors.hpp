#pragma once

#include <memory_resource>
#include <span>

#include "etude/estimate/extended_kalman_filter.hpp"
#include "etude/realtime/controller_setup.hpp"

namespace etude::realtime {

/// The corrections that samples have made to the predicted states. They are what moves the start of
/// a plan off the last plan, whether the model, a disturbance or a sensor is at fault.
class PredictionErrors {
 public:
  PredictionErrors(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  void reset();

  /// `estimator` has just corrected these states.
  void add(std::span<const double> predicted, const estimate::ExtendedKalmanFilter& estimator);

  /// A sample was just as predicted.
  void add_none();

  /// Whether the last sample was.
  [[nodiscard]] bool was_exact() const { return exact_; }

  /// An error that is no more than rounding.
  [[nodiscard]] double negligible(int state) const;

  /// The variance of a state's next correction, and of the part of it that lasts for some steps.
  [[nodiscard]] double variance(int state) const;
  [[nodiscard]] double lasting_variance(int state) const;

  /// The share of the estimator's covariance that the errors bear out, which surveyors call the
  /// a posteriori variance factor. It is 1 where noise is declared, and 0 for an exact model.
  [[nodiscard]] double variance_factor() const;

 private:
  /// All but the first two are recent means.
  struct Record {
    double expected = 0.0;  ///< the estimator's own variance for the next correction
    double samples = 0.0;
    double square = 0.0;
    double ratio = 1.0;  ///< of the square to the estimator's variance for it
    double trend = 0.0;  ///< of the correction itself, with a short memory
    double trend_square = 0.0;

    void add(double correction, double explained);
  };

  const ControllerSetup* setup_;
  std::pmr::vector<Record> records_;
  bool exact_ = false;
};

}  // namespace etude::realtime
