#pragma once

#include <array>
#include <compare>
#include <random>

#include "etude/realtime/probe.hpp"
#include "etude/solve/sizes.hpp"

namespace etude::realtime {

/// Searches among slowly changing controls, without derivatives, for those whose rollout comes
/// nearest to the constraints, and then costs least. It is a (1 + λ) evolution strategy, with a
/// rollout in each lane.
class RolloutSampler {
 public:
  RolloutSampler(const Probe& probe, std::pmr::memory_resource* memory);

  /// Writes the best controls that it finds. The result depends on its arguments alone.
  void search(const Task& task, const Sizes& sizes, MutableRows controls);

 private:
  struct Score {
    double violation = 0.0;
    double cost = 0.0;
    auto operator<=>(const Score&) const = default;
  };
  using Scores = std::array<Score, probe_width>;

  void draw(const Task& task, const Sizes& sizes, double spread, std::minstd_rand& random) const;
  [[nodiscard]] Scores roll_out(const Task& task, const Sizes& sizes) const;
  void add_stage(const Task& task, const Sizes& sizes, int step, Scores& scores) const;

  const Probe& probe_;
  math::Blocks knots_;         ///< of each control in turn, for each lane
  math::Buffer<double> best_;  ///< the same for one
};

}  // namespace etude::realtime
