#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "etude/experience/experience.hpp"
#include "etude/plan/planner.hpp"
#include "etude/plan/step_bounds.hpp"
#include "etude/plant/episode.hpp"

namespace etude {

/// The changes of `--set`, in order: a parameter, a signal or a cost weight, and its value.
using Settings = std::vector<std::pair<std::string, double>>;

/// What a method has learned, for people to read.
struct Findings {
  struct Estimate {
    std::string name;
    double value = 0.0;
    std::optional<Range> interval = {};  ///< 95%; none if the value was not fitted
  };
  std::vector<Estimate> parameters;
  std::vector<std::pair<std::string, std::string>> notes;  ///< a label, and a line of text
};

/// A way to get better with practice. It works on one Experience, which outlives it, and is made
/// with the Settings that hold for its plans. They win over fitted values, and reach no fit.
class Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  /// Catches up, in memory, with the episodes that anyone has added or removed. It is called
  /// before all else, so what was last saved may be behind, or missing.
  virtual void learn() = 0;

  /// Stores what spares the next process work. It is called inside Experience::write.
  virtual void save() {}

  /// A plan for each start, on the threads that oneTBB allows. With `options.gains` it is to run
  /// under feedback, and otherwise open loop. It keeps inside `limit`, if there is one.
  virtual std::vector<Plan> plan(std::span<const Start> starts, const PlanOptions& options,
                                 const plan::ControlBox* limit) = 0;

  /// What runs a plan from plan() on a plant: under feedback if the plan has gains. The plan
  /// outlives the policy.
  virtual Policy policy(const Plan& plan) = 0;

  /// Whether `practice` asks for gains, unless told to run open loop.
  [[nodiscard]] virtual bool uses_feedback() const { return false; }

  /// The user's problem with the settings and with what was learned, which may add hidden states.
  /// A fitted parameter's range is what the episodes have left of it.
  [[nodiscard]] virtual Problem learned_problem() const = 0;

  [[nodiscard]] virtual Findings findings() const = 0;

  /// Gives an episode that is about to be stored its rank and trust.
  virtual void rank(Episode& /*episode*/) {}

  /// The start of the one move that it practises, if it does not draw its starts.
  [[nodiscard]] virtual std::optional<Start> repeated_start() const { return {}; }

  /// Which of these starts would teach it the most.
  [[nodiscard]] virtual std::size_t most_revealing(std::span<const Start> /*starts*/) { return 0; }

  /// Whether more episodes would gain nothing.
  [[nodiscard]] virtual bool finished() const { return false; }
};

/// The problem with the settings in it. Throws InputError.
Problem with_settings(Problem problem, const Settings& settings);

}  // namespace etude
