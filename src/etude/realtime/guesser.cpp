#include "etude/realtime/guesser.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "etude/math/features.hpp"
#include "etude/realtime/idle_controls.hpp"
#include "etude/realtime/relaxation.hpp"
#include "etude/solve/obstacles.hpp"

namespace etude::realtime {
namespace {

// A run that only makes a guess need not be exact.
constexpr double guess_tolerance = 1e-2;
constexpr double guess_violation = 1e-4;

/// In following guessed states, an error of this share of their size costs as much as a control of
/// its whole size. Less takes corners more sharply, and more iterations.
constexpr double following_error = 0.01;
constexpr int following_iterations = 30;

// Each roadmap has four times the points of the last, and reaches twice as far.
constexpr int first_points = 256;
constexpr double first_margin = 0.25;
constexpr int most_roadmaps = 4;
constexpr int reserved_roadmaps =
    2;  ///< for a controller, which has neither time nor memory for more

/// Of a way's length over the plan's. Following a way takes about as long as solving from it.
constexpr double most_similar_stretch = 1.4;
constexpr int most_unscreened = 64;

constexpr bool has_obstacles = features::path_rules && features::local_minima;

constexpr int points_of(int roadmap) { return first_points << (2 * roadmap); }

/// Whether the controls are as near to zero as their bounds allow, which they are without a guess.
bool guesses_nothing(const Task& task, int states) {
  if (!task.guess_states.empty() || !task.anchor.states.empty()) return false;
  if (task.guess_controls.empty()) return true;
  for (int a = 0; a < task.guess_controls.columns; ++a) {
    const double low = task.lower.empty() ? -infinity : task.lower[0][states + a];
    const double high = task.upper.empty() ? infinity : task.upper[0][states + a];
    if (task.guess_controls[0][a] != std::min(std::max(0.0, low), high)) return false;
  }
  return task.guess_controls.rows == 1;
}

GuessedStates usual_states(const Task& task, int states) {
  return guesses_nothing(task, states) ? GuessedStates::steady : GuessedStates::rollout;
}

bool has_gaps(Rows values) {
  const std::span all(values.data, static_cast<std::size_t>(values.rows) * values.columns);
  return std::ranges::any_of(all, [](double value) { return std::isnan(value); });
}

MutableRows copy_rows(Rows values, int rows, int columns, std::pmr::vector<double>& room) {
  room.resize(static_cast<std::size_t>(rows) * columns);
  const MutableRows copy{room.data(), rows, columns};
  if (values.empty()) std::ranges::fill(room, 0.0);
  for (int k = 0; k < rows && !values.empty(); ++k) std::ranges::copy(values[k], copy[k].begin());
  return copy;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): a solve is repeatable
Guesser::Guesser(const ModelTable& model, Solver& solver, Budget& budget,
                 std::pmr::memory_resource* memory)
    : model_(model),
      solver_(solver),
      budget_(budget),
      probe_(model, memory),
      roadmap_(probe_, memory),
      sampler_(probe_, memory),
      obstacles_(std::ranges::count_if(
          std::span(model.end.rule_info, model.end.rules),
          [&](const RuleInfo& info) { return solve::is_obstacle(model, info); })),
      states_(memory),
      controls_(memory),
      tracking_(memory),
      rules_(model.path_rules + model.terminal_rules, memory) {}

void Guesser::reserve(int max_steps) {
  const std::size_t rows = max_steps + 1;
  states_.reserve(rows * model_.states);
  controls_.reserve(rows * model_.controls);
  tracking_.reserve(2 * rows * model_.path.variables);
  if (has_obstacles && obstacles_ > 0) roadmap_.reserve(points_of(reserved_roadmaps - 1));
}

void Guesser::reset() {
  roadmaps_ = 0;
  has_perturbed_ = false;
  random_.seed();  // NOLINT(bugprone-random-generator-seed): a solve is repeatable
}

Summary Guesser::run(const Task& task, int iterations, Strategy strategy) {
  SolveOptions options = budget_.part(iterations);
  options.tolerance = std::max(options.tolerance, guess_tolerance);
  options.max_violation = std::max(options.max_violation, guess_violation);
  strategy.first_iteration = budget_.spent;
  const Summary summary = solver_.solve(task, options, strategy);
  budget_.spent = summary.iterations;
  return summary;
}

MutableRows Guesser::keep_states(Rows states, int steps) {
  return copy_rows(states, steps + 1, model_.states, states_);
}

MutableRows Guesser::keep_controls(Rows controls, int steps) {
  return copy_rows(controls, steps, model_.controls, controls_);
}

void Guesser::adopt_solution(Task& task) {
  task.guess_states = keep_states(solver_.states(), task.steps);
  task.guess_controls = keep_controls(solver_.controls(), task.steps);
}

// The first time, each control gets a small, slow wave, whose phase differs from the last one's by
// the golden angle: enough to break a symmetry, and little enough to keep the guess's shape. Later
// waves have any frequency and phase, and up to the control's size or half its range.
void Guesser::perturb(Task& task) {
  constexpr double first_share = 0.1;
  constexpr double golden_angle = 2.4;
  constexpr double first_sweep = 5.0;  // radians: it changes sign, and its mean is not 0
  constexpr double most_sweep = 40.0;
  const auto uniform = [&] { return static_cast<double>(random_()) / std::minstd_rand::max(); };
  const MutableRows controls = keep_controls(
      task.guess_controls.empty() ? task.anchor.controls : task.guess_controls, task.steps);
  const bool is_first = !std::exchange(has_perturbed_, true);
  for (int a = 0, j = model_.states; a < model_.controls; ++a, ++j) {
    const double size = solver_.sizes().variables[j];
    const double width = solve::width_of(task, j);
    const double amplitude = uniform() * (width < infinity ? 0.5 * width : size);
    const double sweep = is_first ? first_sweep : most_sweep * uniform();
    const double phase = is_first ? 1.0 + golden_angle * j : 2.0 * std::numbers::pi * uniform();
    for (int k = 0; k < task.steps; ++k) {
      double& control = controls[k][a];
      control += (is_first ? first_share * std::max(size, std::abs(control)) : amplitude) *
                 std::sin(phase + sweep * k / task.steps);
    }
  }
  task.guess_controls = controls;
  task.guess_states = {};
}

// Where only some states are guessed, such as a car's position, the rest of the guess is what
// tracks those. A run of no iterations finds the sizes.
void Guesser::follow(Task& task) {
  run(task, 0, {});
  Task tracking = task;
  drop_rules(tracking, rules_, [](int) { return true; });
  tracking.running_scale = tracking.terminal_scale = 0.0;
  tracking.end_value = {};
  const int rows = task.steps + 1;
  const int variables = model_.path.variables;
  tracking_.assign(2 * static_cast<std::size_t>(rows) * variables, 0.0);
  const MutableRows weights{tracking_.data(), rows, variables};
  const MutableRows targets{tracking_.data() + tracking_.size() / 2, rows, variables};
  for (int k = 0; k < rows; ++k) {
    for (int j = 0, a = -model_.states; j < variables; ++j, ++a) {
      if (a < 0 && std::isnan(task.guess_states[k][j])) continue;
      if (a < 0) targets[k][j] = task.guess_states[k][j];
      if (a >= 0 && !task.guess_controls.empty()) targets[k][j] = task.guess_controls[k][a];
      const double error = solver_.sizes().variables[j] * (a < 0 ? following_error : 1.0);
      weights[k][j] = error > 0.0 ? 1.0 / (error * error) : 0.0;
    }
  }
  tracking.tracking_weights = weights;
  tracking.tracking_targets = targets;
  if (std::isfinite(run(tracking, following_iterations, {}).violation)) adopt_solution(task);
}

void Guesser::sample(Task& task) {
  task.guess_states = {};
  run(task, 0, {.states = GuessedStates::held});  // for sizes that owe nothing to a wild rollout
  const MutableRows controls = keep_controls(task.guess_controls, task.steps);
  sampler_.search(task, solver_.sizes(), controls);
  task.guess_controls = controls;
}

// The plan without the obstacles says where to go, and at what pace. Its other states and its
// controls suit a way that is not much longer.
bool Guesser::go_round(Outset& outset) {
  Task& task = outset.task;
  Task open = task;
  drop_path_rules(open, rules_, model_);
  if (has_gaps(open.guess_states)) open.guess_states = {};
  const Summary summary =
      run(open, quick_iterations, {.states = usual_states(open, model_.states)});
  const bool is_blocked = roadmap_.survey(task, solver_.states(), solver_.sizes().variables);
  const MutableRows way = keep_states({}, task.steps);
  bool found = false;
  for (; is_blocked && !found && offers(task, FirstGuess::detour); ++roadmaps_) {
    found = roadmap_.find_way(points_of(roadmaps_), std::ldexp(first_margin, roadmaps_), way);
  }
  if (!found) {
    roadmaps_ = most_roadmaps;
    adopt_solution(task);
    return summary.usable;
  }
  task.guess_states = way;
  task.guess_controls = keep_controls(solver_.controls(), task.steps);
  if (roadmap_.stretch() > most_similar_stretch) {
    follow(task);
  } else {
    for (std::size_t i = 0; i < states_.size(); ++i) {
      if (std::isnan(states_[i])) states_[i] = solver_.states().data[i];
    }
  }
  if (obstacles_ > most_unscreened) outset.resumes = solve_screened(task);
  return true;
}

// Among many obstacles, runs that heed only the near ones are many times quicker.
bool Guesser::solve_screened(Task& task) {
  constexpr int most_screenings = 4;
  Task near = task;
  drop_rules(near, rules_, [](int) { return false; });
  for (const RuleInfo& info : std::span(model_.end.rule_info, model_.end.rules)) {
    if (solve::is_obstacle(model_, info)) rules_[info.rule].enabled = false;
  }
  bool converged = false;
  for (int round = 0; round < most_screenings && roadmap_.screen(near.guess_states, rules_);
       ++round) {
    const Summary summary =
        solver_.solve(near, budget_.part(quick_iterations), {.first_iteration = budget_.spent});
    budget_.spent = summary.iterations;
    converged = summary.status == Status::converged;
    if (!summary.usable) break;
    adopt_solution(near);
    adopt_solution(task);
  }
  return converged;
}

bool Guesser::offers(const Task& task, FirstGuess guess) const {
  // Searches are not counted in iterations, so they are for solves that have many left.
  constexpr int points_per_iteration = 8;
  const bool is_own_model = task.anchor.states.empty() && task.offsets.empty();
  switch (guess) {
    case FirstGuess::detour:
      return obstacles_ > 0 && roadmaps_ < most_roadmaps &&
             points_of(roadmaps_) <= points_per_iteration * budget_.left();
    case FirstGuess::sampled:
      return is_own_model && budget_.left() >= quick_iterations;
    case FirstGuess::straight:
      return model_.terminal_rules > 0;
    default:
      return true;
  }
}

std::optional<Outset> Guesser::make(const Task& given, FirstGuess guess) {
  Outset outset{.task = given, .resumes = guess == FirstGuess::warm};
  Task& task = outset.task;
  Strategy& strategy = outset.strategy;
  switch (guess) {
    case FirstGuess::warm:
      break;
    case FirstGuess::permissive:
      strategy = {.states = usual_states(task, model_.states), .permissive = true};
      break;
    case FirstGuess::given:
      // Constant controls say little of the way round obstacles.
      strategy.gives_way = task.guess_states.empty() && !model_.has_one_minimum();
      strategy.states = usual_states(task, model_.states);
      strategy.trusts_guess = strategy.states != GuessedStates::steady &&
                              (!task.guess_states.empty() || obstacles_ == 0);
      if (!model_.has_one_minimum() && has_gaps(task.guess_states)) follow(task);
      if (has_obstacles && obstacles_ > most_unscreened && !task.guess_states.empty()) {
        run(task, 0, {});
        roadmap_.take_axes(task, solver_.sizes().variables);
        outset.resumes = solve_screened(task);
      }
      break;
    case FirstGuess::detour:
      if (!has_obstacles || !go_round(outset)) return std::nullopt;
      break;
    case FirstGuess::sampled:
      if (features::local_minima) sample(task);
      break;
    case FirstGuess::straight:
    case FirstGuess::held:
      task.guess_states = {};
      strategy.states = guess == FirstGuess::held ? GuessedStates::held : GuessedStates::straight;
      break;
    case FirstGuess::perturbed:
      if (features::local_minima) perturb(task);
      break;
    case FirstGuess::engaged:
      if (!features::local_minima) break;
      adopt_solution(task);
      engage_controls(solver_.iterate(), probe_, {controls_.data(), task.steps, model_.controls});
      break;
  }
  return outset;
}

}  // namespace etude::realtime
