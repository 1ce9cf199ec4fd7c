#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include "etude/estimate/output_model.hpp"
#include "etude/realtime/controller_setup.hpp"

namespace etude {

/// A new value for a parameter or a cost weight.
struct Setting {
  int index = 0;  ///< in ControllerSetup::parameters
  double value = 0.0;
};

namespace realtime {

/// The numbers of a setup that may change while it runs: the parameters and weights, and the
/// bounds, safe controls and priors that follow from them.
class Settings {
 public:
  Settings(const ControllerSetup& given, std::pmr::memory_resource* memory);

  /// `given`, with this object's numbers in place of its own.
  [[nodiscard]] ControllerSetup in_place_of(ControllerSetup given) const;

  /// Keeps them for `apply`. False, with nothing kept, if one is not finite or bounds would cross.
  bool propose(std::span<const Setting> settings);

  /// Calls `changed(index)` for each parameter that gets a new value.
  template <class Changed>
  void apply(const Changed& changed) {
    if (!std::exchange(is_pending_, false)) return;
    for (int i = 0; i < std::ssize(parameters_); ++i) {
      if (proposed_[i] == parameters_[i]) continue;
      move_to(i, proposed_[i]);
      changed(i);
    }
    std::ranges::copy(proposed_limits_, limits_.begin());
  }

 private:
  bool find_limits(std::span<double> limits);
  void move_to(int index, double value);

  const ModelTable* model_;
  std::span<const int> places_;
  std::span<const double> given_safe_;
  estimate::OutputModel formulas_;
  std::pmr::vector<double> parameters_;
  std::pmr::vector<double> proposed_;
  std::pmr::vector<double> limits_;  ///< lower bounds, upper bounds, then the safe controls
  std::pmr::vector<double> proposed_limits_;
  std::pmr::vector<double> values_;  ///< of the formulas
  std::pmr::vector<double> before_;  ///< the proposal, while another is tried
  std::pmr::vector<estimate::Unknown> unknowns_;
  bool is_pending_ = false;
};

}  // namespace realtime
}  // namespace etude
