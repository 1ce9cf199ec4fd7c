#pragma once

#include <memory_resource>
#include <span>

#include "etude/estimate/innovation_gate.hpp"
#include "etude/estimate/output_model.hpp"

namespace etude::estimate {

struct Unknown;

/// The measurement update for outputs y = h(x) + noise, as the iterated extended Kalman filter has
/// it (Bell and Cathey 1993). With H the derivative of h at the last result z, each pass begins at
/// the prior and takes the outputs in, one after another:
///
///     s = H[j] P H[j]' + r[j],    K = P H[j]' / s
///     x += K (y[j] - h[j](z) - H[j] (x - z)),    P -= K s K'
///
/// Passes end once h is as good as linear between z and x. Nothing is allocated after set-up.
class OutputUpdate {
 public:
  /// A filter's estimate of its states and then its unknowns.
  struct Belief {
    std::span<double> mean;
    MutableRows covariance;
    std::span<double> explained;  ///< gains what the update takes away from each variance
  };

  /// `parameters` is their number. With `gate`, nothing is learned from outliers.
  OutputUpdate(const ModelTable& model, const OutputSetup& setup, std::span<const Unknown> unknowns,
               std::size_t parameters, bool gate, std::pmr::memory_resource* memory);

  /// The `first` sample of an episode is believed, however far it is from the prior.
  /// Returns the sum of the readings' InnovationGate::surprise.
  double operator()(const OutputSample& sample, const Belief& belief, bool first);

  void adopt(const OutputUpdate& other);

  /// The outputs' derivatives by the states and unknowns, at the last update's result.
  [[nodiscard]] std::span<const double> slopes(std::size_t output) const {
    return std::span(slopes_).subspan(output * size_, size_);
  }

 private:
  void linearise(const OutputSample& sample, std::span<const double> mean);
  [[nodiscard]] double predicted(std::size_t output, std::span<const double> mean) const;
  double project(std::size_t output, Rows covariance);
  double screen(const Belief& belief, bool first);
  void take_in(std::size_t output, const Belief& belief);

  OutputSetup setup_;
  std::span<const Unknown> unknowns_;
  OutputModel model_;
  std::size_t count_;                  ///< of the outputs
  std::size_t size_;                   ///< states and unknowns; 0 without outputs
  std::pmr::vector<double> readings_;  ///< y, or NaN where it is not taken in
  std::pmr::vector<double> noise_;     ///< r
  std::pmr::vector<double> values_;    ///< h(z)
  std::pmr::vector<double> others_;    ///< more values of the outputs, to compare with
  std::pmr::vector<double> linear_;    ///< h(z) + H (x - z), after a pass
  std::pmr::vector<double> slopes_;    ///< H
  std::pmr::vector<double> centre_;    ///< z
  std::pmr::vector<double> link_;      ///< P H[j]'
  std::pmr::vector<double> prior_mean_;
  std::pmr::vector<double> prior_covariance_;
  std::pmr::vector<double> parameters_;
  std::pmr::vector<InnovationGate> gates_;
};

}  // namespace etude::estimate
