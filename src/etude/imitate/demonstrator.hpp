#pragma once

#include <memory_resource>
#include <mutex>
#include <vector>

#include "etude/compile/model.hpp"
#include "etude/imitate/evidence.hpp"
#include "etude/imitate/unknowns.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/realtime/multistart.hpp"

namespace etude::imitation {

/// One demonstration, planned again under some values of the unknowns.
struct Replay {
  Vector values;
  Vector ends;  ///< the demonstration's own unknowns: its start, then its fixed end if any
  bool solved = false;
  Matrix plan;  ///< every state of the model and the controls, at steps 0..N
  std::pmr::vector<double> snapshot;

  bool converged = false;  ///< if not, the plan is only as far as the solver got
  Vector squares;          ///< for each column, the sum of its squared errors
  Vector lagged;           ///< and of the products of successive errors

  /// For each column, a row that holds [J e]' [J e], where e is the column's errors and J their
  /// derivative along the values and the ends. So columns can be weighted anew without solving.
  Matrix products;
};

/// The model of whoever gave the demonstrations: a solver of the problem, under trial values.
/// Its const members serve any number of threads.
class Demonstrator {
 public:
  /// `end_states` have terminal rules from `with_fixed_ends`. It views `unknowns` and `evidence`.
  Demonstrator(const Problem& problem, std::vector<int> end_states, const Unknowns& unknowns,
               const Evidence& evidence);

  /// Takes these values of the unknowns. False if the problem refuses them, as with crossed bounds.
  bool assume(const Vector& values);

  struct Request {
    Vector ends = {};                 ///< empty: as observed, or the nearest that can be solved
    const Replay* earlier = nullptr;  ///< a plan to start from, if it was near the demonstration
    bool derivatives = true;          ///< fill in `products`
  };
  [[nodiscard]] Replay replay(int index, const Request& request) const;

  class Attempt;

  /// The measurements at each step, with the problem's start and guess for what is missing.
  [[nodiscard]] Matrix as_observed(int index) const;

  /// A Replay's `ends`, from anything that is shaped like a plan.
  [[nodiscard]] Vector ends_of(const Matrix& trajectory) const;

  /// The demonstration at steps 0..N, shaped like a plan: as measured if it is complete, and
  /// otherwise the nearest trajectory that obeys the dynamics and the constraints.
  [[nodiscard]] Matrix reconstruct(int index) const;

  /// Which of the model's constraints apply to a demonstration.
  [[nodiscard]] std::vector<Rule> rules_for(int index) const;

  /// The size of a large change of each of a Replay's `ends`.
  [[nodiscard]] const Vector& end_scales() const { return end_scales_; }

  /// The size of each state of the model, and of each control.
  [[nodiscard]] const Vector& variable_scales() const { return variable_scales_; }

  /// Where a column of the demonstrations stands among the variables of a plan.
  [[nodiscard]] int variable_of(int column) const {
    return column < visible_ ? column : column + model_.problem().hidden_states;
  }

  /// The states that users see, and those of them that a fixed end holds.
  [[nodiscard]] int visible() const { return visible_; }
  [[nodiscard]] const std::vector<int>& end_states() const { return end_states_; }

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Unknowns& unknowns() const { return *unknowns_; }
  [[nodiscard]] const Evidence& evidence() const { return *evidence_; }

 private:
  /// How the bounds move with one unknown; empty if they do not.
  struct BoundSlope {
    Vector lower;
    Vector upper;
  };

  [[nodiscard]] BoundSlope bound_slope(int unknown);
  [[nodiscard]] Matrix smooth(int index) const;

  Model model_;
  const Unknowns* unknowns_;
  const Evidence* evidence_;
  plan::Sensing sensing_;
  Start default_start_;
  int visible_;  ///< the states that users see
  std::vector<int> end_states_;
  Vector values_;
  std::vector<int> parameter_indices_;
  std::vector<BoundSlope> bound_slopes_;
  Vector variable_scales_;
  Vector end_scales_;

  mutable std::mutex mutex_;
  mutable std::vector<Multistart> idle_solvers_;
};

}  // namespace etude::imitation
