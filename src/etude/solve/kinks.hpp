#pragma once

#include "etude/math/blocks.hpp"
#include "etude/math/features.hpp"
#include "etude/solve/kink_table.hpp"

namespace etude::solve {

class Stage;

/// The kinks of one stage: how far each is smoothed, and its duals. See docs/methods/kinks.md.
class Kinks {
 public:
  /// `table` is null for a smooth model.
  Kinks(const Stage& stage, const KinkTable* table, int max_steps,
        std::pmr::memory_resource* memory);

  /// Makes every kink exact.
  void begin();

  /// Finds how much each argument changes over the variables' scales, about `at`.
  void measure(const math::Blocks& at, const double* scales);

  /// Smooths the expected kinks over their arguments' own size at `at`, for want of scales.
  void smooth_roughly(const math::Blocks& at);

  /// Smooths each over `level` times its size: the expected ones, or `all`. With `last`, the steps
  /// that are far from a kink get no offset, and so keep their constraints exactly.
  void smooth(double level, bool all, bool last);

  /// Puts the duals where a barrier would have them at the last point measured.
  void reset_duals() const;

  /// Whether the last point measured reaches a kink that is not expected.
  [[nodiscard]] bool touches_unexpected() const { return touches_unexpected_; }

  [[nodiscard]] bool is_smoothed() const { return features::kinks && smoothed_ && !suspended; }

  [[nodiscard]] bool smooths_dynamics() const { return is_smoothed() && smooths_dynamics_; }

  /// Whether the smoothing is so narrow that its curvature says nothing of the problem's sizes.
  [[nodiscard]] bool is_sharp() const { return is_smoothed() && sharp_; }

  /// The stage's kernels, and the dynamics', as things stand. They take `inputs` last.
  [[nodiscard]] Kernels kernels() const;
  [[nodiscard]] Kernels kernels(const DynamicsTable& exact) const;
  [[nodiscard]] const Lanes* inputs() const { return inputs_.data(); }

  /// The next `linearise` is at the end of a step of this length, which the duals follow.
  void note_step(double alpha) { step_ = alpha; }

  /// The most that the last full step would have moved an argument, over its distance from its
  /// kink.
  [[nodiscard]] double motion() const { return motion_; }

  /// Readies the inputs for derivatives at the stage's `z`, or for values anywhere.
  void linearise();
  void straighten() const;

  bool suspended = false;  ///< the exact kernels serve for now

 private:
  template <class Body>
  void each_kink(const Body& body) const;
  void read_arguments(const math::Blocks& at, const math::Blocks& arguments) const;
  [[nodiscard]] math::Simd length(const KinkInfo& kink, int k) const;
  [[nodiscard]] bool touches(const KinkInfo& kink, double size) const;
  void follow(const KinkInfo& kink, int k);
  void centre(const KinkInfo& kink, int k) const;

  const Stage& stage_;
  const KinkTable* table_;
  math::Blocks inputs_;
  math::Blocks arguments_;
  math::Blocks duals_;
  math::Blocks moved_;  ///< variables and arguments, for `measure`
  math::Blocks moved_arguments_;
  math::Buffer<double> sizes_;
  double step_ = 0.0;
  double motion_ = 0.0;
  bool smoothed_ = false;
  bool smooths_dynamics_ = false;
  bool sharp_ = false;
  bool touches_unexpected_ = false;
};

}  // namespace etude::solve
