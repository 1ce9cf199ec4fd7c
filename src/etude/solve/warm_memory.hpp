#pragma once

#include "etude/solve/iterate.hpp"

namespace etude {

/// A solution with its multipliers, step by step, so that it can be shifted in time or copied.
class WarmMemory {
 public:
  WarmMemory(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory);

  /// The numbers that stand for the iterate. The first is its number of steps.
  std::span<const double> take(const Iterate& iterate);
  void assign(std::span<const double> numbers);
  [[nodiscard]] std::span<const double> numbers() const;

  /// Fills the trial point, the costates and the multipliers of an iterate just begun.
  void give(Iterate& iterate, int shift) const;

  /// Only the trial point.
  void give_variables(Iterate& iterate, int shift) const;

 private:
  [[nodiscard]] int steps() const { return static_cast<int>(numbers_[0]); }

  /// Each row holds the variables, the costates, then a multiplier for each Row::slot.
  [[nodiscard]] MutableRows rows() const { return {numbers_.data() + 1, steps() + 1, width_}; }

  int width_;
  Buffer<double> numbers_;
};

}  // namespace etude
