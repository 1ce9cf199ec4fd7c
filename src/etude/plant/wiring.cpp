#include "etude/plant/wiring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/transform.hpp"
#include "etude/solve/task.hpp"

namespace etude::plant {
namespace {

int position_of(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

Sensor wire_sensor(const Problem& problem, Problem& plant, const std::string& name) {
  const auto noise = plant.measurement_noise.find(name);
  Sensor sensor{.name = name,
                .noise = noise != plant.measurement_noise.end() ? noise->second : 0.0};
  const auto output = std::ranges::find(plant.outputs, name, &Formula::name);
  if (sensor.index = position_of(plant.states, name); sensor.index >= 0) {
    sensor.kind = Sensor::Kind::state;
  } else if (sensor.index = position_of(problem::names_of(plant.signals), name);
             sensor.index >= 0) {
    sensor.kind = Sensor::Kind::signal;
  } else if (position_of(problem::joined({problem::names_of(plant.definitions),
                                          problem::names_of(plant.parameters),
                                          problem::output_names(plant)}),
                         name) >= 0) {
    sensor.kind = Sensor::Kind::formula;
    sensor.index = static_cast<int>(plant.running_cost.size());
    plant.running_cost.push_back(
        {problem::FreshNames(plant)("observed_" + name),
         output != plant.outputs.end() ? output->expression : Expression::named(name)});
  }
  if (!problem::is_measured(problem, name)) sensor.noise = infinity;
  const bool lacking = sensor.kind == Sensor::Kind::none || std::isinf(sensor.noise);
  const bool is_state = position_of(problem.states, name) >= 0;
  const bool is_output = position_of(problem::output_names(problem), name) >= 0;
  if (lacking && (is_state ? problem::is_measured(problem, name)
                           : is_output && problem::is_needed_output(problem, name))) {
    throw InputError(fmt::format(
        "the plant does not measure the {1} '{0}'; if that is meant, put `{0} = inf` under the "
        "problem's [noise.measurement]",
        name, is_state ? "state" : "output"));
  }
  return sensor;
}

/// A plant that says nothing of a sensor has the problem's, if it has every name that this reads.
void add_missing_outputs(const Problem& problem, Problem& plant) {
  const std::vector<std::string> known = problem::joined({plant.states,
                                                          plant.controls,
                                                          problem::names_of(plant.signals),
                                                          problem::names_of(plant.parameters),
                                                          problem::names_of(plant.definitions),
                                                          problem::output_names(plant),
                                                          {"t", "dt"}});
  const std::vector<Expression> formulas = problem::output_formulas(problem);
  for (std::size_t j = 0; j < problem.outputs.size(); ++j) {
    const auto is_foreign = [&](const Expression& node) {
      return node.op() == Op::lookup ? position_of(problem::names_of(plant.tables), node.name()) < 0
                                     : node.op() == Op::name && position_of(known, node.name()) < 0;
    };
    if (position_of(known, problem.outputs[j].name) < 0 &&
        std::ranges::none_of(in_dependency_order({&formulas[j], 1}), is_foreign)) {
      plant.outputs.push_back({problem.outputs[j].name, formulas[j]});
    }
  }
}

}  // namespace

Wiring wire(const Problem& problem, const Problem& file) {
  if (!std::ranges::is_permutation(problem.controls, file.controls)) {
    throw InputError(fmt::format("the plant's controls ({}) are not the problem's ({})",
                                 fmt::join(file.controls, ", "),
                                 fmt::join(problem.controls, ", ")));
  }
  Wiring wiring{file};
  Problem& plant = wiring.plant;
  plant.steps = problem.steps;
  plant.duration = problem.duration;
  plant.duration_range.reset();
  problem::require_one_step_length(problem, "a plant");
  problem::require_one_step_length(plant, "a plant file");
  plant.running_cost = plant.integral_cost = plant.terminal_cost = {};
  plant.start_constraints = plant.path_constraints = plant.terminal_constraints = {};
  for (const auto& name : plant.controls)
    wiring.controls.push_back(position_of(problem.controls, name));
  for (const auto& [name, spread] : file.process_noise) {
    const int state = position_of(file.states, name);
    if (state >= 0) wiring.kicks.emplace_back(state, spread * std::sqrt(problem.dt()));
  }

  const Layout layout = layout_of(problem);
  const std::vector<std::string> observed = problem::joined({layout.states, layout.signals});
  for (const auto& name : observed) wiring.sensors.push_back(wire_sensor(problem, plant, name));
  add_missing_outputs(problem, plant);
  for (const std::string& name : layout.outputs) {
    // An algebraic unknown is no sensor, unless the problem says so.
    const bool read = position_of(problem::names_of(problem.outputs), name) >= 0 ||
                      problem::is_needed_output(problem, name);
    wiring.sensors.push_back(read ? wire_sensor(problem, plant, name) : Sensor{name});
  }

  // The problem's start is given, so only what bears on hidden values can be redrawn.
  const auto variables = problem::joined({plant.states, problem::names_of(plant.signals)});
  std::erase_if(plant.start_requirements, [&](const Expression& condition) {
    return std::ranges::none_of(
        in_dependency_order(problem::resolve(plant, {&condition, 1})), [&](auto& node) {
          return position_of(variables, node.name()) >= 0 && position_of(observed, node.name()) < 0;
        });
  });
  return wiring;
}

}  // namespace etude::plant
