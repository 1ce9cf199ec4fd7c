#pragma once

#include <memory_resource>
#include <span>

#include "etude/math/rows.hpp"
#include "etude/solve/model_table.hpp"

namespace etude {

/// Where a model is evaluated.
struct Point {
  std::span<const double> states;
  std::span<const double> controls;
  std::span<const double> signals;
  double time = 0.0;
};

/// Evaluates a model at single points, without allocating. Results last until the next call.
class Stepper {
 public:
  /// Unless it `differentiates`, it has no room for the Jacobian.
  explicit Stepper(const ModelTable& model,
                   std::pmr::memory_resource* memory = std::pmr::get_default_resource(),
                   bool differentiates = true);

  /// The states one step later.
  std::span<const double> next(std::span<const double> parameters, const Point& point);

  /// The same, and their Jacobian: a row for each state, a column for each state and control.
  std::span<const double> next(std::span<const double> parameters, const Point& point,
                               std::span<double> jacobian);

  /// The rollout `states[k + 1] = f(states[k], ...) + offsets[k]`, from the first row to the last.
  /// `point_at(k)` gives the rest of each point. The first `known` columns are left as they are.
  template <class PointAt>
  void roll_out(std::span<const double> parameters, MutableRows states, const PointAt& point_at,
                Rows offsets = {}, int known = 0) {
    for (int k = 0; k + 1 < states.rows; ++k) {
      Point point = point_at(k);
      point.states = states[k];
      const auto after = next(parameters, point);
      for (int i = known; i < states.columns; ++i) {
        states[k + 1][i] = offsets.empty() ? after[i] : after[i] + offsets[k][i];
      }
    }
  }

  struct Readings {
    std::span<const double> running_cost;   ///< each term, weighted
    std::span<const double> terminal_cost;  ///< each term, weighted
    std::span<const double> slacks;         ///< path constraints, then terminal ones
    std::span<const double> stops;          ///< not zero where the condition holds
  };
  Readings read(std::span<const double> parameters, const Point& point);

 private:
  void gather(const Point& point);

  const ModelTable* model_;
  std::pmr::vector<double> inputs_;
  std::pmr::vector<double> outputs_;
  std::pmr::vector<Lanes> lanes_;
};

}  // namespace etude
