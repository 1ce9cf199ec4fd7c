#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "etude/compile/model.hpp"
#include "etude/design/limit_formulas.hpp"
#include "etude/plan/guess.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/realtime/controller.hpp"

namespace etude {

/// Times are in seconds, and are rounded to whole steps.
struct ControlOptions {
  ControlMethod method = ControlMethod::automatic;
  std::optional<double> lookahead = {};  ///< optimised in full; the default is the whole horizon
  std::optional<double> budget = {};     ///< for a step's computation
  std::optional<double> reaction = {};   ///< margins cover the signals' worst motion for this long
  std::optional<double> escape = {};     ///< and an escape from it must remain for this long
  bool adapt = false;                    ///< record episodes; and `frozen` too learns within them
  std::optional<double> max_silence = {};  ///< of a sensor, before the status is `stale`
  std::optional<double> foresight = {};    ///< how far a step may look for a way to stay safe
};

/// "auto" or "frozen". Throws InputError.
ControlMethod control_method(const std::string& name);

/// The parameters and cost weights of a Model's problem that may change while it is controlled.
std::vector<std::string> settable_names(const Problem& problem);

/// A problem's controller as a compiled model and the numbers that a Controller views. It is
/// constant, and serves any number of Controllers, which it must outlive.
class ControllerDesign {
 public:
  /// Throws InputError for options that do not fit the problem.
  explicit ControllerDesign(const Problem& problem, const ControlOptions& options = {});
  ControllerDesign(const ControllerDesign&) = delete;
  ControllerDesign& operator=(const ControllerDesign&) = delete;
  ~ControllerDesign() = default;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const ControllerSetup& setup() const { return setup_; }

  [[nodiscard]] const ControlOptions& options() const { return options_; }
  [[nodiscard]] const design::LimitFormulas& limits() const { return limits_; }

  /// What each flag of Reply::relaxed stands for: a constraint, or a state with bounds.
  [[nodiscard]] const std::vector<std::string>& limit_names() const { return limit_names_; }

  /// The user's names for what a reply has flagged.
  [[nodiscard]] std::vector<std::string> relaxed(const Reply& reply) const;
  [[nodiscard]] std::vector<std::string> breached(const Reply& reply) const;

 private:
  void find_unknowns(const Problem& stated);
  void find_memories(const Problem& problem);

  ControlOptions options_;
  Model model_;
  Start start_;
  plan::Sensing sensing_;
  plan::Guess guess_;
  design::LimitFormulas limits_{model_.problem()};
  std::shared_ptr<const FunctionTable> limit_function_;
  std::vector<double> safe_;
  Matrix recovery_;
  std::vector<realtime::SignalLimits> signals_;
  std::vector<estimate::Unknown> unknowns_;
  std::vector<realtime::ControlMemory> memories_;
  std::vector<int> delays_;
  std::vector<int> free_states_;
  std::vector<std::string> limit_names_;
  ControllerSetup setup_;
};

}  // namespace etude
