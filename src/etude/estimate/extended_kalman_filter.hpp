#pragma once

#include <memory_resource>
#include <span>

#include "etude/estimate/innovation_gate.hpp"
#include "etude/estimate/output_update.hpp"
#include "etude/estimate/part_stepper.hpp"
#include "etude/math/geometry.hpp"

namespace etude::estimate {

/// An error of the model that the estimator learns beside the states.
struct Unknown {
  bool parameter = false;  ///< a change of that parameter, or else an offset to that next state
  int index = 0;
  double spread = 0.0;  ///< its standard deviation at the start
  double drift = 0.0;   ///< and that of its change in a step
  double low = -1e300;
  double high = 1e300;
  bool spreads = false;  ///< the offset acts throughout the step, and so moves other states too
};

/// Views that must outlive the estimator. Noises are standard deviations, one for each state.
struct KalmanSetup {
  std::span<const double> measurement_noise;  ///< 0 is exact; NaN or infinity is not measured
  std::span<const double> process_noise;      ///< of the model's error in one step
  std::span<const double> start_spread;       ///< of a state that the first sample lacks
  math::Geometry geometry = {};
  std::span<const Unknown> unknowns = {};
  bool tune = true;        ///< scale the process noise until the corrections look like white noise
  bool covariance = true;  ///< false is quicker: measurements are exact, and the rest is simulated
  bool gate = false;       ///< learn nothing from outliers, as InnovationGate tells them
  PartStep part = {};
  OutputSetup outputs = {};  ///< they need `covariance`
};

/// Estimates x = [states; unknowns] from samples y of some of the states:
///
///     predict:  x = f(x, u),                      P = F P F' + Q
///     correct:  x += P[i] (y[i] - x[i]) / s[i],   P -= P[i]' P[i] / s[i],   s[i] = P[i][i] + r[i]
///
/// F is the derivative of f by x, and Q and r are the variances of the process and measurement
/// noises. Samples of outputs follow, as OutputUpdate says. Angles and quaternions stay continuous,
/// however the measurements wrap. It takes its memory when it is made, and none afterwards.
class ExtendedKalmanFilter {
 public:
  /// `parameters` is their number, which only an Unknown parameter and a PartStep need.
  ExtendedKalmanFilter(const ModelTable& model, const KalmanSetup& setup,
                       std::pmr::memory_resource* memory = std::pmr::get_default_resource(),
                       std::size_t parameters = 0);

  /// Begins an episode at its first sample. `expected` has every state, and fills what `observed`
  /// lacks. Here and below, `observed` may omit the last states, and holds NaN in a gap.
  void reset(std::span<const double> expected, std::span<const double> observed,
             const OutputSample& outputs = {});

  /// The same for a sample after a long silence. What was learned of the unknowns stays.
  void restart(std::span<const double> observed, const OutputSample& outputs = {});

  /// Moves one step on from `time`, or a `share` of one, under these controls and signals.
  void predict(std::span<const double> parameters, std::span<const double> controls,
               std::span<const double> signals, double time, double share = 1.0);

  /// Adds this share of what is known to act beyond the model to the predicted states.
  void shift(std::span<const double> offsets, double share = 1.0);

  /// Believes what another does that has the same setup.
  void adopt(const ExtendedKalmanFilter& other);

  /// Multiplies the deviation of each unknown parameter, up to its first.
  void widen_parameters(double factor);

  /// Puts an unknown back to what it was at the start.
  void forget(std::size_t unknown);

  /// Takes a sample in.
  void correct(std::span<const double> observed, const OutputSample& outputs = {});

  [[nodiscard]] std::span<const double> states() const { return {mean_.data(), states_}; }
  [[nodiscard]] std::span<double> mutable_states() { return {mean_.data(), states_}; }
  [[nodiscard]] std::span<const double> unknowns() const {
    return std::span(mean_).subspan(states_);
  }

  /// Writes what the offsets among such unknowns add to each state in a whole step.
  void write_offsets(std::span<const double> unknowns, std::span<double> offsets) const;

  /// Square and row-major, over the states and then the unknowns.
  [[nodiscard]] std::span<const double> covariance() const { return covariance_; }

  [[nodiscard]] double variance(std::size_t state) const {
    return covariance_[state * (size_ + 1)];
  }

  /// What the last correct() took away from that variance.
  [[nodiscard]] double explained(std::size_t state) const { return explained_[state]; }

  /// Minus twice the logarithm of the last sample's likelihood, but for a constant.
  [[nodiscard]] double surprise() const { return surprise_; }

  /// The same two for an output: those of the states that it reads, weighed by its slopes squared.
  [[nodiscard]] double output_variance(std::size_t output) const;
  [[nodiscard]] double output_explained(std::size_t output) const;

  /// After predict(): F P, the covariance of the new estimate with the old.
  [[nodiscard]] Rows cross_covariance() const {
    return {cross_.data(), static_cast<int>(size_), static_cast<int>(size_)};
  }

  /// The process noise as tuned so far, over the states and then the unknowns.
  [[nodiscard]] std::span<const double> process_noise() const { return noise_; }

 private:
  void take_sample(std::span<const double> observed);
  void linearise(std::span<const double> parameters, const Point& point, double share);
  bool passes_gate(std::size_t state);
  void take_back_outliers();
  void correct_one(std::size_t state);
  void correct_by_outputs(const OutputSample& outputs, bool first);
  void tune_process_noise(std::span<const double> observed);
  [[nodiscard]] double stated_noise(std::size_t i) const;

  KalmanSetup setup_;
  PartStepper stepper_;
  OutputUpdate outputs_;
  std::size_t states_;
  double share_ = 1.0;  ///< of a step, at the last predict()
  std::size_t size_;    ///< states and unknowns
  std::pmr::vector<double> mean_;
  std::pmr::vector<double> covariance_;
  std::pmr::vector<double> slopes_;  ///< F', with a row for each variable before the step
  std::pmr::vector<double> cross_;
  std::pmr::vector<double> noise_;
  std::pmr::vector<double> trend_;  ///< a running mean of the corrections, in standard deviations
  std::pmr::vector<double> sample_;
  std::pmr::vector<double> prior_;
  std::pmr::vector<double> explained_;  ///< the variance that this sample's correction should have
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> scratch_;
  std::pmr::vector<InnovationGate> gates_;
  double surprise_ = 0.0;

  /// Where an exact sensor's outlier stands in `mean_`: the filter's own value. Otherwise NaN.
  std::pmr::vector<double> set_aside_;
};

}  // namespace etude::estimate
