#include "etude/design/design.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/compile/load.hpp"
#include "etude/compile/parameters.hpp"
#include "etude/design/frozen_problem.hpp"
#include "etude/design/model_probes.hpp"
#include "etude/math/turns.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/robot/robot.hpp"
#include "etude/problem/stillness.hpp"
#include "etude/problem/values.hpp"

namespace etude {
namespace {

// Longer times keep further from the signals, at more cost. Users can set each.
constexpr int default_reaction_steps = 4;
constexpr int least_escape_steps = 12;
constexpr int escapes_per_horizon = 10;
constexpr int least_silent_steps = 10;  // so that a burst of lost samples stops no machine
constexpr int silences_per_task = 4;

// Priors of the model's errors. Larger ones learn sooner, and pass more of the sensors' noise to
// the plan.
constexpr double spreads_per_range = 4.0;  // a parameter's range is two deviations either way
constexpr double parameter_drift = 1e-4;   // of its spread, in a step
constexpr double least_rate_error = 1e-2;  // of a state's scale, in a second
constexpr double push_drift = 0.2;         // of the state's process noise, in a step

/// Where a state's rate is another state, only a biased sensor needs a push. With a full one, a
/// position would no longer tell its speed.
constexpr double kinematic_push = 0.05;

/// The default foresight's steps times the model's variables, which is about 3 MB of memory.
constexpr int foresight_size = 3072;

/// Whether a bound or a path constraint depends on a state that users see.
bool limits_states(const Model& model, const Task& task) {
  const int visible = problem::visible_count(model.problem());
  const auto is_finite = [](double bound) { return std::isfinite(bound); };
  const Pattern& gradients = model.table().path.rule_gradients;
  return std::ranges::any_of(task.lower[0].first(visible), is_finite) ||
         std::ranges::any_of(task.upper[0].first(visible), is_finite) ||
         std::ranges::any_of(std::span(gradients.entries, gradients.size),
                             [&](const Entry& entry) { return entry.row < visible; });
}

int foresight_steps(const Problem& problem, std::optional<double> seconds) {
  constexpr double most_steps = 1e5;
  const auto variables = static_cast<int>(problem.states.size() + problem.controls.size());
  const int price = problem.refinement.substeps * (problem.refinement.implicit ? 4 : 1);
  // A gait swings its joints towards their limits for ever, so no continuation of it settles.
  const robot::Robot* robot = robot::robot_of(problem);
  if (!seconds && robot != nullptr && robot->floating && !robot->contacts.empty()) return 0;
  if (!seconds) return std::max(foresight_size / (variables * price), problem.steps);
  const double steps = std::round(*seconds / problem.dt());
  if (!(steps >= 0.0 && steps <= most_steps)) {
    throw InputError(fmt::format("foresight: {:g} s is not from 0 to {:g} steps of {:g} s",
                                 *seconds, most_steps, problem.dt()));
  }
  return static_cast<int>(steps);
}

bool declares_noise(const Problem& problem) {
  const auto is_noise = [&](const auto& entry) {
    const bool of_signal = std::ranges::count(problem.signals, entry.first, &Signal::name) > 0;
    return !of_signal && entry.second > 0.0 && entry.second < infinity;
  };
  return std::ranges::any_of(problem.measurement_noise, is_noise) ||
         std::ranges::any_of(problem.process_noise, is_noise);
}

Problem posed_for(ControlMethod method, const Problem& problem) {
  problem::require_task(problem, "a controller");
  problem::require_one_step_length(problem, "a controller");
  return method == ControlMethod::frozen ? design::with_distance_rule(problem) : problem;
}

int whole_steps(const Problem& problem, const char* name, std::optional<double> seconds,
                int otherwise, int least) {
  if (!seconds) return std::min(otherwise, problem.steps);
  const double steps = std::round(*seconds / problem.dt());
  if (!(steps >= least)) {
    throw InputError(fmt::format("{}: {:g} s is less than {} of {:g} s", name, *seconds,
                                 least == 0 ? "no steps" : "one step", problem.dt()));
  }
  return static_cast<int>(std::min<double>(steps, problem.steps));
}

realtime::SignalLimits limits_of(const Problem& problem, const Signal& signal, double value) {
  const auto noise = problem.measurement_noise.find(signal.name);
  const bool noisy = noise != problem.measurement_noise.end() && std::isfinite(noise->second);
  const bool angle = std::ranges::count(problem.angles, signal.name) > 0;
  // An angle that can go all the way round has no ends.
  const Range range =
      angle && !math::is_under_a_turn(signal.range.low, signal.range.high) ? Range() : signal.range;
  return {value,
          range.low,
          range.high,
          signal.max_rate,
          signal.max_acceleration,
          noisy ? noise->second : 0.0,
          angle};
}

/// A receding plan trusts the model for its horizon. A task with an end must notice well before it.
double default_max_silence(const Problem& problem) {
  return std::max(problem.duration / (problem.receding ? 1 : silences_per_task),
                  least_silent_steps * problem.dt());
}

}  // namespace

ControlMethod control_method(const std::string& name) {
  if (name == "auto") return ControlMethod::automatic;
  if (name == "frozen") return ControlMethod::frozen;
  throw InputError(fmt::format("method: '{}' is neither auto nor frozen", name));
}

std::vector<std::string> settable_names(const Problem& problem) {
  std::vector<std::string> names = compile::parameter_names(problem);
  names.erase(names.begin());  // dt
  for (const Parameter& delay : problem.delays) std::erase(names, problem::delay_name(delay.name));
  return names;
}

ControllerDesign::ControllerDesign(const Problem& problem, const ControlOptions& options)
    : options_(options),
      model_(posed_for(options.method, refined_for_control(problem::with_safe_controls(problem)))),
      start_(make_start(model_.problem())),
      sensing_(model_.problem()),
      safe_(problem::safe_controls_of(model_.problem())) {
  if (options.budget && !(*options.budget > 0.0)) throw InputError("budget: it must be above 0");
  if (options.max_silence && !(*options.max_silence > 0.0)) {
    throw InputError("max silence: it must be above 0");
  }
  model_.compile_all();
  const Problem& full = model_.problem();
  for (const Signal& signal : full.signals) {
    signals_.push_back(limits_of(full, signal, start_.signals[std::ssize(signals_)]));
  }
  for (const Constraint& rule : full.path_constraints) limit_names_.push_back(rule.name);
  for (const Constraint& rule : full.terminal_constraints) limit_names_.push_back(rule.name);
  limit_names_.insert(limit_names_.end(), full.states.begin(), full.states.end());
  const bool automatic = options.method == ControlMethod::automatic;
  if (automatic || options.adapt) find_unknowns(problem);
  find_memories(problem);

  const Task task = model_.task(start_);
  for (const int i : task.free_states) {
    if (!std::isfinite(sensing_.measurement_noise[i])) free_states_.push_back(i);
  }
  const bool guards_states = automatic && limits_states(model_, task);
  const int foresight = foresight_steps(full, options.foresight);
  if (guards_states && foresight > 0) recovery_ = design::recovery_motions(model_, sensing_);
  setup_ = {
      .model = &model_.table(),
      .method = options.method,
      .steps = full.steps,
      .receding = full.receding,
      .lookahead = whole_steps(full, "lookahead", options.lookahead, full.steps, 1),
      .reaction = whole_steps(full, "reaction", options.reaction, default_reaction_steps, 0),
      .escape = whole_steps(full, "escape", options.escape,
                            std::max(least_escape_steps, full.steps / escapes_per_horizon), 0),
      .budget = options.budget.value_or(infinity),
      .max_silence = options.max_silence.value_or(default_max_silence(full)),
      .hidden_states = full.hidden_states,
      .foresight = guards_states ? foresight : 0,
      .stopping_steps = guards_states ? foresight : 0,
      .guards_states = guards_states,
      .guards_safe = problem.safe.empty(),
      .noisy = declares_noise(full),
      .parameters = task.parameters,
      .lower = task.lower[0],
      .upper = task.upper[0],
      .guess = task.guess_controls[0],
      .safe = safe_,
      .start = task.start,
      .scales = sensing_.scale,
      .recovery = {recovery_.data(), static_cast<std::size_t>(recovery_.size())},
      .rules = task.rules,
      .signals = signals_,
      .memories = memories_,
      .free_states = free_states_,
      .estimator = sensing_.setup(),
      .limit_places = limits_.places};
  if (!limits_.places.empty()) limit_function_ = compile::load_function(full, limits_.formulas, {});
  setup_.limit_formulas = limit_function_.get();
  Task guessed = task;
  guess_.apply(model_, nullptr, guessed);
  setup_.guessed_states = guessed.guess_states;
  if (!guessed.guess_states.empty()) setup_.guessed_controls = guessed.guess_controls;
  setup_.escape = std::max(setup_.escape, setup_.reaction);
  setup_.estimator.unknowns = unknowns_;
  setup_.estimator.covariance = !unknowns_.empty() || !sensing_.exact;
  setup_.estimator.gate = setup_.estimator.covariance;
  const estimate::PartStep shorter{problem::visible_count(full), delays_};
  if (design::follows_dt(model_, sensing_, shorter)) setup_.estimator.part = shorter;
}

// The model has the states of `with_control_memory` after those of `problem`. Each takes the value
// of a control, or of the state before it.
void ControllerDesign::find_memories(const Problem& problem) {
  Problem copy = problem;
  const std::vector<Expression> nodes =
      in_dependency_order(problem::values_at(problem::expressions_of(copy)));
  const Problem& full = model_.problem();
  for (int i = static_cast<int>(problem.states.size()); i < std::ssize(full.states); ++i) {
    if (full.dynamics[i].op() != Op::name) break;  // those of `start(x)` come last
    const auto control = std::ranges::find(full.controls, full.dynamics[i].name());
    if (control != full.controls.end()) {
      const bool slewed = std::ranges::any_of(nodes, [&](const Expression& node) {
        return node.op() == Op::slew && node.name() == *control;
      });
      memories_.push_back({static_cast<int>(control - full.controls.begin()), i, 0, slewed});
    }
    ++memories_.back().length;
  }
  for (const Parameter& delay : problem.delays) {
    delays_.push_back(model_.parameter_index(problem::delay_name(delay.name)));
  }
}

// The uncertain parameters, and a slowly changing push on each state for all that they leave out.
void ControllerDesign::find_unknowns(const Problem& stated) {
  const Problem& problem = model_.problem();
  for (const Parameter& parameter : problem.parameters) {
    if (!parameter.range) continue;
    const auto [low, high] = *parameter.range;
    const double spread =
        std::isfinite(high - low) ? (high - low) / spreads_per_range : std::abs(parameter.value);
    if (!(spread > 0.0)) continue;
    unknowns_.push_back({.parameter = true,
                         .index = model_.parameter_index(parameter.name),
                         .spread = spread,
                         .drift = parameter_drift * spread,
                         .low = std::min(low - parameter.value, 0.0),
                         .high = std::max(high - parameter.value, 0.0)});
  }
  const std::vector<int> pushed = design::observable_pushes(model_, sensing_);
  const int visible = problem::visible_count(problem);
  for (int i = 0; i < visible; ++i) {
    double& noise = sensing_.process_noise[i];
    noise = std::max(noise, least_rate_error * sensing_.scale[i] * problem.dt());
    if (!std::ranges::binary_search(pushed, i)) continue;
    // Where every state has its own push, those take up what the others spread.
    const bool spreads = stated.integrator == Integrator::rk4 && std::ssize(pushed) < visible;
    const bool kinematic = stated.dynamics[i].op() == Op::name &&
                           std::ranges::count(stated.states, stated.dynamics[i].name()) > 0;
    const double spread = kinematic ? kinematic_push * noise : noise;
    unknowns_.push_back(
        {.index = i, .spread = spread, .drift = push_drift * spread, .spreads = spreads});
  }
}

std::vector<std::string> ControllerDesign::relaxed(const Reply& reply) const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < reply.relaxed.size(); ++i) {
    if (reply.relaxed[i] != 0) names.push_back(limit_names_[i]);
  }
  return names;
}

std::vector<std::string> ControllerDesign::breached(const Reply& reply) const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < reply.breached.size(); ++i) {
    if (reply.breached[i] != 0) names.push_back(model_.problem().signals[i].name);
  }
  return names;
}

}  // namespace etude
