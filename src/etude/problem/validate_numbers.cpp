#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/problem/evaluate.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/validate.hpp"

namespace etude {
namespace {

void check_finite(const Place& place, std::string_view what, double value) {
  if (!std::isfinite(value)) place.fail(fmt::format("{} must be finite, not {}", what, value));
}

void check_not_negative(const Place& place, std::string_view what, double value) {
  if (std::isnan(value) || value < 0) {
    place.fail(fmt::format("{} cannot be negative ({})", what, value));
  }
}

void check_range(const Place& place, Range range) {
  if (range.low > range.high) {
    place.fail(fmt::format("low ({}) is above high ({})", range.low, range.high));
  }
  if (!(range.low < Range().high && range.high > Range().low)) {
    place.fail(fmt::format("no number lies between {} and {}", range.low, range.high));
  }
}

void check_parameter(const Place& place, const Parameter& parameter) {
  check_finite(place, "the value", parameter.value);
  if (parameter.range) check_range(place, *parameter.range);
}

void check_points(const Place& place, const std::vector<double>& points) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    check_finite(place, "each point", points[i]);
    if (i > 0 && points[i] <= points[i - 1]) {
      place.fail(fmt::format("its points must rise, but {} follows {}", points[i], points[i - 1]));
    }
  }
}

void check_table(const Place& place, const Table& table) {
  const std::size_t points = table.over.size() * std::max<std::size_t>(table.across.size(), 1);
  if (table.across.size() == 1) place.fail("needs 2 or more points for its second argument");
  if (points != table.values.size() || table.over.size() < 2) {
    place.fail(fmt::format("needs 2 or more points and as many values, not {} and {}", points,
                           table.values.size()));
  }
  check_points(place, table.over);
  check_points(place, table.across);
  for (const double value : table.values) check_finite(place, "each value", value);
  if (!table.across.empty()) return;
  const auto [least, most] = std::ranges::minmax(table.values);
  if (table.periodic && std::abs(table.values.back() - table.values[0]) > 1e-4 * (most - least)) {
    place.fail(fmt::format(
        "a periodic table ends one period on with its first value, but has {} first and {} last",
        table.values[0], table.values.back()));
  }
}

void check_declared_numbers(const Problem& problem, const Locate& locate) {
  for (const Parameter& parameter : problem.parameters) {
    check_parameter({locate, "parameters", parameter.name}, parameter);
  }
  for (const Parameter& delay : problem.delays) {
    const Place place{locate, "delays", delay.name};
    check_parameter(place, delay);
    check_not_negative(place, "a delay", std::min(delay.value, delay.range ? delay.range->low : 0));
    if (delay.range) check_finite(place, "the range", delay.range->high);
  }
  for (const Signal& signal : problem.signals) {
    const Place place{locate, "signals", signal.name};
    check_range(place, signal.range);
    check_finite(place, "the value", signal.value);
    check_not_negative(place, "max_rate", signal.max_rate);
    check_not_negative(place, "max_acceleration", signal.max_acceleration);
  }
  for (const Table& table : problem.tables) check_table({locate, "tables", table.name}, table);
  for (const auto& [name, deviation] : problem.measurement_noise) {
    check_not_negative({locate, "noise.measurement", name}, "a standard deviation", deviation);
  }
  for (const auto& [name, deviation] : problem.process_noise) {
    check_not_negative({locate, "noise.process", name}, "a standard deviation", deviation);
    check_finite({locate, "noise.process", name}, "a standard deviation", deviation);
  }
}

void check_prices(const Problem& problem, const Locate& locate) {
  const auto check_weights = [&](const char* section, const std::vector<CostTerm>& costs) {
    for (const CostTerm& cost : costs) {
      check_finite({locate, section, cost.name}, "the weight", cost.weight);
    }
  };
  const auto check_penalties = [&](const char* section, const std::vector<Constraint>& rules) {
    for (const Constraint& rule : rules) {
      if (rule.penalty > 0) continue;
      Place{locate, section, rule.name}.fail(
          fmt::format("the penalty must be above 0, not {}", rule.penalty));
    }
  };
  check_weights("cost.running", problem.running_cost);
  check_weights("cost.integral", problem.integral_cost);
  check_weights("cost.terminal", problem.terminal_cost);
  check_penalties("constraints.start", problem.start_constraints);
  check_penalties("constraints.path", problem.path_constraints);
  check_penalties("constraints.terminal", problem.terminal_constraints);
}

void check_constants(const Problem& problem, const Locate& locate) {
  problem::Evaluator evaluator(problem);
  // A plant without a horizon is asked for `dt`, and a typical value stands in.
  const auto value = [&](const Expression& expression) {
    return evaluator(expression, [&](const std::string& name) {
      return name == "duration" ? problem.duration : 0.01;
    });
  };
  for (const auto& [name, ends] : problem.bounds) {
    check_range({locate, "bounds", name}, {value(ends.low), value(ends.high)});
  }
  for (const auto& [name, ends] : problem.starts) {
    const Place place{locate, "starts", name};
    const Range range{value(ends.low), value(ends.high)};
    for (const double end : {range.low, range.high}) check_finite(place, "a start", end);
    check_range(place, range);
  }
  for (const auto& [name, control] : problem.guess) {
    check_finite({locate, "guess", name}, "a control", value(control));
  }
  for (const auto& [name, path] : problem.guessed_paths) {
    for (const Expression& point : path) {
      if (path.size() == 1 && point.op() != Op::number) continue;
      check_finite({locate, "guess", name}, "a guess", value(point));
    }
  }
  for (const auto& [name, control] : problem.safe) {
    check_finite({locate, "safe", name}, "a control", value(control));
  }
}

}  // namespace

void validate_length(int steps, double duration, const std::optional<Range>& range,
                     const std::string& section, const Locate& locate) {
  if (steps < 1) Place{locate, section, "steps"}.fail("must be 1 or more");
  const Place place{locate, section, "duration"};
  if (!std::isfinite(duration) || duration <= 0) {
    place.fail(fmt::format("must be finite and above 0, not {}", duration));
  }
  if (!range) return;
  check_range(place, *range);
  check_not_negative(place, "a duration", range->low);
  if (duration < range->low || duration > range->high) {
    place.fail(fmt::format("the value ({}) must lie in its range, {} to {}", duration, range->low,
                           range->high));
  }
}

void validate_horizon(const Problem& problem, const Locate& locate) {
  validate_length(problem.steps, problem.duration, problem.duration_range, "horizon", locate);
  if (problem.receding && (problem.duration_range || !problem.phases.empty())) {
    Place{locate, "horizon", "receding"}.fail(
        "a receding horizon never ends, so it has no free duration and no [[phases]]");
  }
  if (!problem.delays.empty() && !problem::has_one_step_length(problem)) {
    Place{locate, "delays", problem.delays[0].name}.fail(
        "a delay needs one fixed dt, so no free duration, and [[phases]] with equal steps");
  }
  auto states = std::ssize(problem.states);
  for (const Parameter& delay : problem.delays) {
    const int steps = problem::delay_steps(problem, delay);
    states += steps;
    if (states <= limits::states) continue;
    Place{locate, "delays", delay.name}.fail(fmt::format(
        "it spans {} steps, which takes over {} states; is it in seconds?", steps, limits::states));
  }
  const auto variables = static_cast<double>(states + std::ssize(problem.controls));
  const double most =
      std::min<double>(limits::steps, std::floor(limits::plan_size / (variables * variables)));
  if (problem.steps > most) {
    Place{locate, "horizon", "steps"}.fail(fmt::format(
        "{} states and controls allow {} steps at most, not {}", variables, most, problem.steps));
  }
}

void validate_numbers(const Problem& problem, Role role, const Locate& locate) {
  if (problem.integrator == Integrator::discrete && problem.substeps > 1) {
    Place{locate, "model", "substeps"}.fail("a discrete model has no substeps");
  }
  check_declared_numbers(problem, locate);
  check_prices(problem, locate);
  if (role == Role::problem || problem.steps > 0) validate_horizon(problem, locate);
  check_constants(problem, locate);
}

}  // namespace etude
