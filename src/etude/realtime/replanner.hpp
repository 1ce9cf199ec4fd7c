#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <optional>

#include "etude/realtime/constraint_screen.hpp"
#include "etude/realtime/controller_setup.hpp"
#include "etude/realtime/multistart.hpp"

namespace etude::realtime {

/// When a step's answer is due.
struct Deadline {
  Instant (*clock)() = nullptr;
  Instant due = infinity;

  [[nodiscard]] double remaining() const { return due < infinity ? due - clock() : infinity; }

  /// A deadline that leaves the rest of the time to later work.
  [[nodiscard]] Deadline share(double part) const {
    return {clock, due < infinity ? due - (1 - part) * remaining() : infinity};
  }
};

class Replanner;

/// Most of a controller's memory is a solver's workspace, so its planners take turns at one.
struct SharedSolver {
  SharedSolver(const ControllerSetup& given, std::pmr::memory_resource* memory);

  const ControllerSetup& setup;
  const ModelTable model;  ///< the setup's, with what saves memory
  Multistart search;
  ConstraintScreen::Room screened;
  Replanner* user = nullptr;  ///< whose solution it holds
};

struct ReplanOptions {
  double tolerance = SolveOptions().tolerance;
  /// Penalties are set for a cost of at least this share of `Sizes::cost`. By default that matters
  /// only where the cost is all but zero.
  double least_cost = 1e-6;
  bool safety_first = true;  ///< when safety is lost, also try without the terminal constraints
};

/// Solves one task again and again as time passes, each time from its last plan. Where the task
/// cannot be met, terminal constraints give way first, and then the others as little as they can.
class Replanner {
 public:
  Replanner(SharedSolver& shared, int max_steps, const ReplanOptions& options,
            std::pmr::memory_resource* memory);

  Replanner(const Replanner&) = delete;
  Replanner& operator=(const Replanner&) = delete;
  ~Replanner() = default;

  void reset();

  /// Moves the plan on.
  void advance(int steps);

  /// Starts the next solve from this trajectory, with no memory of the last.
  void suggest(const TrajectoryView& trajectory, int steps);

  /// Leaves in `task` what was solved, with any penalties.
  /// With `leeway`, which is the bounds without the controls' reserve, the margins give way before
  /// the terminal constraints do.
  Summary solve(Task& task, ConstraintChecker& checker, const Deadline& deadline,
                const Bounds& leeway = {});

  /// Whether they did.
  [[nodiscard]] bool has_yielded() const { return yielded_; }

  /// There is none at first, nor after a solve that was not finite.
  [[nodiscard]] bool has_plan() const { return !controls_.empty(); }
  [[nodiscard]] TrajectoryView plan() const {
    return TrajectoryView{states_.rows(), controls_.rows()}.from(age_);
  }

  /// The next solve sets out from the plan alone, and not from the solver's multipliers.
  void cool() { warm_ = false; }

  /// The task's recent cost, which penalties are set against. A solve that fails says little of it.
  [[nodiscard]] double cost_scale() const {
    return std::max(cost_scale_, (was_met_ ? options_.least_cost : 1.0) * cost_size_);
  }

  /// What the last solve gave up.
  [[nodiscard]] const Violations& violations() const { return violations_; }
  [[nodiscard]] int iterations() const { return iterations_; }
  /// It has this planner's solution until another planner solves.
  [[nodiscard]] Solver& solver() { return search_.solver(); }

 private:
  void take_solver();
  Summary attempt(Task& task, int max_iterations, const Deadline& deadline);
  [[nodiscard]] TrajectoryView solved() const;
  Summary solve_hard(Task& task, ConstraintChecker& checker, const Deadline& deadline);
  Summary solve_through_obstacles(Task& task, ConstraintChecker& checker, const Deadline& deadline);
  void soften(Task& task, const Task& hard, double path_price, double terminal_price,
              const ConstraintChecker& checker);
  std::optional<Summary> yield_margins(Task& task, const Bounds& leeway, ConstraintChecker& checker,
                                       const Deadline& deadline);
  Summary solve_by_priority(Task& task, ConstraintChecker& checker, const Deadline& deadline);
  Summary relax(Task& task, ConstraintChecker& checker, const Deadline& deadline);
  void keep_plan();

  const ModelTable* model_;
  ReplanOptions options_;
  SharedSolver& shared_;
  Multistart& search_ = shared_.search;
  std::pmr::vector<double> snapshot_;  ///< of its solution, while another has the solver
  ConstraintScreen screen_;
  RowStore states_;
  RowStore controls_;
  RowStore yielded_margins_;
  std::pmr::vector<Rule> relaxed_rules_;
  std::pmr::vector<std::uint8_t> firm_;  ///< for each rule: it limits the commands alone
  std::pmr::vector<double> state_units_;
  Violations violations_;
  int age_ = 0;         ///< steps since the plan was made
  int solver_age_ = 0;  ///< and since the solver's last attempt
  bool warm_ = false;
  bool yielded_ = false;
  bool was_met_ = false;    ///< a plan of this episode has met the whole task
  bool keeps_firm_ = true;  ///< those rules can be met
  bool screened_ = false;   ///< the screen has seen the plan
  double cost_scale_ = 0.0;
  double cost_size_ = 0.0;
  int iterations_ = 0;
};

}  // namespace etude::realtime
