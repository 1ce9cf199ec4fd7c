#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "etude/compile/model.hpp"
#include "etude/realtime/multistart.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

namespace plan {
class RefiningSearch;
}

struct Plan {
  Summary summary;
  std::string message;    ///< why it did not converge, in the problem's names
  Trajectory trajectory;  ///< with every state of the model, hidden ones too
  Matrix gains;           ///< if asked for: du/dx, a row of controls x states for each step
  double seconds = 0.0;
  bool adapted = false;  ///< a usable step from experience, which is the optimum of no model
  FirstGuess first_guess = FirstGuess::given;  ///< the one that the plan came from
  std::vector<std::string> hidden_names;       ///< with gains: of the trajectory's last states
  Refinement refinement = {};  ///< what it took for the equations to follow the plan
  bool extrapolated =
      false;  ///< usable on a learned model, but far from its data; `message` says where

  /// If asked for, on a learned model: how far the machine may be from each visible state at each
  /// sample, as the half-width of a 95% band. With gains, that is under their feedback.
  Matrix uncertainty = {};
};

/// The status that users see.
inline const char* status_of(const Plan& plan) {
  if (plan.extrapolated) return "extrapolated";
  return plan.adapted ? "adapted" : to_string(plan.summary.status);
}

struct PlanOptions {
  SolveOptions solver = {};  ///< its clock is supplied
  bool gains = false;
  bool warm = false;  ///< set out from this planner's last plan and its multipliers
  Rows signals = {};  ///< their values at steps 0..N; without, the start's values hold
  const Trajectory* guess = nullptr;  ///< an earlier plan to set out from, on any grid
  bool uncertainty = false;           ///< on a learned model, fill in `Plan::uncertainty`
  bool probing = false;  ///< it may give up some cost, to reveal what the episodes have left open
};

/// A model with a solver's workspace, for one thread. A copy has a workspace of its own.
class Planner {
 public:
  /// `max_steps` of 0 is the problem's own number.
  explicit Planner(Model model, int max_steps = 0);
  Planner(const Planner& other);
  Planner(Planner&& other) noexcept;
  Planner& operator=(Planner&& other) noexcept;
  Planner& operator=(const Planner&) = delete;
  ~Planner();

  [[nodiscard]] Model& model() { return model_; }
  [[nodiscard]] const Model& model() const { return model_; }

  /// The one that holds the last plan.
  [[nodiscard]] Solver& solver();

  /// The best plan from `start`, whose hidden states may be left out. It is integrated, and kept to
  /// its constraints between steps, as finely as it takes for the equations to follow it.
  Plan solve(const Start& start, const PlanOptions& options = {});

  /// The same for a task from `model().task(...)`, changed at will.
  Plan solve(const Task& given, const PlanOptions& options = {});

 private:
  Model model_;
  int max_steps_;
  std::unique_ptr<plan::RefiningSearch> search_;
};

/// A plan for each start, in order, on the threads that oneTBB allows.
std::vector<Plan> solve_all(const Model& model, std::span<const Start> starts,
                            const PlanOptions& options = {});

/// What users call the hidden states in gains: `u_prev_2` is the control `u` as sent two steps
/// before, and `hidden_1` the first state of a learned model's own.
std::vector<std::string> hidden_names_of(const Problem& problem);

/// Why a solve ended as it did, in the problem's names; empty if it converged.
std::string explain(const Model& model, const Task& task, const Solver& solver,
                    const Summary& summary);

}  // namespace etude
