#include "etude/estimate/innovation_gate.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

namespace etude::estimate {

InnovationGate::Verdict InnovationGate::judge(double innovation, double variance) {
  constexpr double fade = 0.2;       // each surprise then widens the gate about threefold
  constexpr double greatest = 1e30;  // keeps the level finite
  // Innovations are alike within this share of the first. From one sample to the second, a wrong
  // speed doubles the error and a wrong force quadruples it, each give or take the same share.
  constexpr double alike = 0.5;
  const double square = std::min(innovation * innovation / variance, greatest);
  const double limit = width * width * std::max(level_, 1.0);
  const int side = innovation > 0.0 ? 1 : -1;
  // An outlier widens the gate, but the same surprise again is a jump all the same.
  const bool repeats =
      std::abs(run_) == 1 && std::abs(innovation - last_) < alike * std::abs(last_);
  run_ = square <= limit && !repeats ? 0 : side + (run_ * side > 0 ? run_ : 0);
  const double before = std::abs(std::exchange(last_, innovation));
  const double now = std::abs(innovation);
  const bool drifts =
      std::abs(run_) == 2 && now > (2 - alike) * before && now < (4 + alike) * before;
  if (drifts || std::abs(run_) > 2) {
    level_ = square;
    run_ = 0;
  } else {
    level_ += fade * (std::min(square, limit) - level_);
    if (level_ < 1.0 / greatest) level_ = 0.0;  // subnormal numbers are slow
  }
  if (run_ == 0) return Verdict::believed;
  return std::abs(run_) == 1 ? Verdict::outlier : Verdict::jump;
}

double InnovationGate::surprise(double innovation, double variance) {
  return std::min(innovation * innovation / variance, width * width) + std::log(variance);
}

}  // namespace etude::estimate
