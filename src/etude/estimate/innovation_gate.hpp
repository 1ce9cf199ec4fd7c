#pragma once

#include <cstdint>

namespace etude::estimate {

/// Tells one sensor's wild samples from real changes, by its innovations: what it measured less
/// what was predicted. An innovation e of variance s is a surprise if e^2 / s > width^2 max(level,
/// 1). A surprise that comes once is an outlier. One that stays is a jump of the state. One that
/// grows as a wrong rate would make it, or outlasts the jump, is news about the rest of the model.
class InnovationGate {
 public:
  /// In standard deviations. Gaussian noise passes it twice in a thousand million samples.
  static constexpr double width = 6.0;

  enum class Verdict : std::uint8_t { believed, outlier, jump };

  /// `variance` is the filter's own for the innovation.
  Verdict judge(double innovation, double variance);

  /// Minus twice the logarithm of an innovation's likelihood. No outlier counts for more than the
  /// gate's width.
  static double surprise(double innovation, double variance);

 private:
  /// The recent mean of innovation^2 / variance. It widens the gate of a filter that is too sure of
  /// itself. It begins ten times as wide, since the first variances are guesses.
  double level_ = 100.0;
  double last_ = 0.0;  ///< the innovation before
  int run_ = 0;        ///< surprises in a row on one side, with that side's sign
};

}  // namespace etude::estimate
