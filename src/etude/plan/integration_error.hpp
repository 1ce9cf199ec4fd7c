#pragma once

#include "etude/plan/step_sampler.hpp"

// How far a scheme's steps are from those of the equations, and which scheme is near enough.

namespace etude::plan {

/// The share of each state's range that the errors of all steps may add up to.
inline constexpr double integration_tolerance = 1e-3;

/// Of the state that is worst off, beside its range.
struct IntegrationError {
  int state = 0;  ///< of the flow
  int step = 0;   ///< where its error is largest
  double sum = 0.0;
  double largest = 0.0;
  double range = 1.0;

  /// Some step misses by a tenth of the range.
  [[nodiscard]] bool is_far_off() const { return !(largest < 0.1 * range); }
};

/// Judges the steps that a sampler has loaded, by step doubling.
class ErrorGauge {
 public:
  /// Each sum of errors is multiplied by `weight`. With `ranges`, the loaded step stands for that
  /// many, and each state ranges over as many of its changes, or this much if that is more.
  ErrorGauge(StepSampler& sampler, std::size_t moving_states, double weight = 1.0,
             Vector ranges = {})
      : sampler_(&sampler), moving_(moving_states), weight_(weight), ranges_(std::move(ranges)) {}

  IntegrationError error_of(integrate::Scheme scheme);

  /// The cheapest scheme from this one on that is within the tolerance, with room to spare; or,
  /// where none is, the cheapest that is within ten times that; or else `scheme`.
  integrate::Scheme sufficient(integrate::Scheme scheme);

 private:
  std::optional<integrate::Scheme> cheapest(integrate::Scheme from, double tolerance);

  StepSampler* sampler_;
  std::size_t moving_;
  double weight_;
  Vector ranges_;

  /// No scheme is finite when doubled, so that is the edge of a formula's domain, and no
  /// divergence.
  bool grazes_ = false;
};

/// `scheme`, if no substep of it spans over `most` time constants of the fastest mode. Otherwise
/// one whose substeps span one at most, or an implicit one where that is cheaper.
integrate::Scheme stable_scheme(StepSampler& sampler, integrate::Scheme scheme, double most);

}  // namespace etude::plan
