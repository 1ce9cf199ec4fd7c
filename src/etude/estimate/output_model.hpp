#pragma once

#include <memory_resource>
#include <span>

#include "etude/solve/stepper.hpp"

namespace etude::estimate {

/// Sensors that read a function of the states. The views must outlive the estimator.
struct OutputSetup {
  const FunctionTable* function = nullptr;  ///< with its Jacobian by the states
  std::span<const double> noise = {};       ///< of each output: 0 is exact, infinity not measured
  std::span<const int> angles = {};         ///< the outputs that may wrap
};

/// What those sensors read at one time, and all but the states that their function takes.
struct OutputSample {
  std::span<const double> values = {};  ///< NaN in a gap; empty if there is no reading
  std::span<const double> parameters = {};
  std::span<const double> controls = {};  ///< those in force as the sensors were read
  std::span<const double> signals = {};
  double time = 0.0;
};

/// Evaluates the outputs at single points, without allocating.
class OutputModel {
 public:
  OutputModel(const ModelTable& model, const OutputSetup& setup, std::pmr::memory_resource* memory);

  /// Writes each output's value and, unless `slopes` is empty, its row of derivatives by the
  /// states. Further columns of `slopes` are set to 0.
  void evaluate(std::span<const double> parameters, const Point& point, std::span<double> values,
                MutableRows slopes = {});

 private:
  const ModelTable* model_;
  const FunctionTable* function_;
  std::pmr::vector<Lanes> lanes_;  ///< the point, the outputs and the Jacobian's entries
};

}  // namespace etude::estimate
