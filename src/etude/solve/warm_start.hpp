#pragma once

#include "etude/solve/iterate.hpp"

namespace etude::solve {

/// A solution with its multipliers, step by step, so that it can be shifted in time or copied.
class WarmStart {
 public:
  WarmStart(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory);

  /// The numbers that stand for the iterate: its number of steps, its sizes, whether all its kinks
  /// are smoothed, then its rows.
  void take(const Iterate& iterate);
  void assign(std::span<const double> numbers);
  [[nodiscard]] std::span<const double> numbers() const;
  [[nodiscard]] std::size_t size_for(int count) const {
    return header() + static_cast<std::size_t>(count + 1) * width_;
  }
  void clear_multipliers() const;
  [[nodiscard]] double multiplier(int step, int slot) const {
    return rows()[step][variables_ + states_ + slot];
  }

  /// Fills the trial point, the costates, the multipliers and the sizes of an iterate just begun.
  void give(Iterate& iterate, int shift) const;

 private:
  void give_variables(Iterate& iterate, int shift) const;
  [[nodiscard]] std::size_t header() const { return 2 + 2 * static_cast<std::size_t>(variables_); }
  [[nodiscard]] int steps() const { return static_cast<int>(numbers_[0]); }

  /// Each row holds the variables, the costates, then a multiplier for each Row::slot.
  [[nodiscard]] MutableRows rows() const {
    return {numbers_.data() + header(), steps() + 1, width_};
  }

  int variables_;
  int states_;
  int width_;
  Buffer<double> numbers_;
};

}  // namespace etude::solve
