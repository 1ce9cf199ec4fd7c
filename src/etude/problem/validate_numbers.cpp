#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/problem/evaluate.hpp"
#include "etude/problem/limits.hpp"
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

void check_table(const Place& place, const Table& table) {
  if (table.over.size() != table.values.size() || table.over.size() < 2) {
    place.fail(fmt::format("needs 2 or more points and as many values, not {} and {}",
                           table.over.size(), table.values.size()));
  }
  for (std::size_t i = 0; i < table.over.size(); ++i) {
    check_finite(place, "each point", table.over[i]);
    check_finite(place, "each value", table.values[i]);
    if (i > 0 && table.over[i] <= table.over[i - 1]) {
      place.fail(
          fmt::format("its points must rise, but {} follows {}", table.over[i], table.over[i - 1]));
    }
  }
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

void check_prices(const Problem& problem, const Locate& locate, const std::string& costs_section,
                  const std::string& rules_section) {
  const bool running = costs_section == "cost.running";
  for (const CostTerm& cost : running ? problem.running_cost : problem.terminal_cost) {
    check_finite({locate, costs_section, cost.name}, "the weight", cost.weight);
  }
  for (const Constraint& rule : running ? problem.path_constraints : problem.terminal_constraints) {
    if (rule.penalty > 0) continue;
    Place{locate, rules_section, rule.name}.fail(
        fmt::format("the penalty must be above 0, not {}", rule.penalty));
  }
}

void check_constants(const Problem& problem, const Locate& locate) {
  problem::Evaluator evaluator(problem);
  // Only a plant without a horizon is asked for a name, `dt`, and a typical value stands in.
  const auto value = [&](const Expression& expression) {
    return evaluator(expression, [](const std::string&) { return 0.01; });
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
  for (const auto& [name, control] : problem.safe) {
    check_finite({locate, "safe", name}, "a control", value(control));
  }
}

void check_horizon(const Problem& problem, const Locate& locate) {
  if (problem.steps < 1) Place{locate, "horizon", "steps"}.fail("must be 1 or more");
  if (!std::isfinite(problem.duration) || problem.duration <= 0) {
    Place{locate, "horizon", "duration"}.fail(
        fmt::format("must be finite and above 0, not {}", problem.duration));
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
  const double most = std::floor(limits::plan_size / (variables * variables));
  if (problem.steps > most) {
    Place{locate, "horizon", "steps"}.fail(fmt::format(
        "{} states and controls allow {} steps at most, not {}", variables, most, problem.steps));
  }
}

}  // namespace

void validate_numbers(const Problem& problem, Role role, const Locate& locate) {
  if (problem.integrator == Integrator::discrete && problem.substeps > 1) {
    Place{locate, "model", "substeps"}.fail("a discrete model has no substeps");
  }
  check_declared_numbers(problem, locate);
  check_prices(problem, locate, "cost.running", "constraints.path");
  check_prices(problem, locate, "cost.terminal", "constraints.terminal");
  if (role == Role::problem || problem.steps > 0) check_horizon(problem, locate);
  check_constants(problem, locate);
}

}  // namespace etude
