#include "etude/problem/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/base/files.hpp"
#include "etude/problem/arrays/expand.hpp"
#include "etude/problem/field.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/logs/table_file.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/read.hpp"
#include "etude/problem/robot/declaration.hpp"
#include "etude/problem/validate.hpp"
#include "etude/problem/write.hpp"
#include "etude/trajectory/units.hpp"

namespace etude {
namespace {

using document::Document;
using document::Field;
using document::Value;

[[noreturn]] void fail_missing(const Document& file, const std::string& section,
                               const std::string& key) {
  throw InputError(fmt::format("{}: {}: '{}' is missing", file.place(section, key), section, key));
}

Integrator read_integrator(const Field& field) {
  const std::vector<std::string> names(problem::integrator_names.begin(),
                                       problem::integrator_names.end());
  std::string name = field.text();
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) field.fail(problem::unknown_name("integrator", field.text(), names));
  return static_cast<Integrator>(found - names.begin());
}

void read_quaternions(const Field& field, Problem& problem) {
  std::vector<Field> groups = field.items();
  if (!groups.empty() && !groups[0].is(Value::Kind::list)) groups = {field};
  for (const Field& group : groups) {
    const std::vector<std::string> names = group.names();
    if (names.size() != 4) group.fail(fmt::format("each takes 4 states, not {}", names.size()));
    std::ranges::copy(names, problem.quaternions.emplace_back().begin());
  }
}

void read_model(const Document& file, Problem& problem) {
  const std::vector<std::string> keys{"states",   "controls",      "integrator",
                                      "substeps", "angles",        "quaternions",
                                      "free",     "hidden_states", "smooth_inputs"};
  for (const Field& field : fields_in(file, "model")) {
    const std::string& key = field.key();
    if (std::ranges::count(keys, key) == 0) field.fail(problem::unknown_name("key", key, keys));
    if (key == "states") problem.states = field.names();
    if (key == "controls") problem.controls = field.names();
    if (key == "integrator") problem.integrator = read_integrator(field);
    if (key == "substeps") problem.substeps = field.whole_number(1, limits::substeps);
    if (key == "angles") problem.angles = field.names();
    if (key == "quaternions") read_quaternions(field, problem);
    if (key == "free") problem.free = field.names();
    if (key == "smooth_inputs") problem.smooth_inputs = field.names();
    if (key == "hidden_states") problem.hidden_states = field.whole_number(0, limits::states);
  }
  if (file.find("model", "states") == nullptr) fail_missing(file, "model", "states");
}

Parameter read_parameter(const Field& field) {
  Parameter parameter{field.key(), field.main({"value", "range"}).number()};
  if (const auto range = field.find("range")) parameter.range = range->range();
  return parameter;
}

/// Those of `steps`, `dt` and `duration` that count. Of three, an inherited one gives way.
std::map<std::string, Field> length_fields(const Document& file, const std::string& section) {
  std::map<std::string, Field> given;
  const std::array keys{"steps", "dt", "duration"};
  for (const Field& field : fields_in(file, section)) {
    if (std::ranges::count(keys, field.key()) > 0) given.emplace(field.key(), field);
  }
  for (const char* key : keys) {
    if (given.size() == keys.size() && given.at(key).file() != file.file) given.erase(key);
  }
  return given;
}

/// The length of a problem or of a phase, from any two of `steps`, `duration` and `dt`.
template <class Stage>
void read_length(const Document& file, const std::string& section, Stage& stage) {
  const std::map<std::string, Field> given = length_fields(file, section);
  if (given.size() < 2 && stage.steps == 0) {
    throw InputError(fmt::format("{}: {}: '{}' is missing; give two of steps, duration and dt",
                                 file.place(section, ""), section,
                                 given.contains("steps") ? "duration" : "steps"));
  }
  if (given.contains("steps")) stage.steps = given.at("steps").whole_number(1, limits::steps);
  if (given.contains("duration")) {
    const Parameter duration = read_parameter(given.at("duration"));
    stage.duration = duration.value;
    stage.duration_range = duration.range;
  }
  if (!given.contains("dt")) return;
  const Field& field = given.at("dt");
  const double dt = field.number();
  if (!std::isfinite(dt) || dt <= 0)
    field.fail(fmt::format("must be finite and above 0, not {}", dt));
  if (stage.duration_range) field.fail("a free duration leaves dt free too; give steps");
  if (!given.contains("duration")) stage.duration = stage.steps * dt;
  constexpr double most_misfit = 1e-6;  // of the count of steps; it lets dt be a rounded 1 / 3
  const double steps = stage.duration / dt;
  const double whole = given.contains("steps") ? stage.steps : std::round(steps);
  if (!(whole >= 1 && whole <= limits::steps && std::abs(steps / whole - 1) <= most_misfit)) {
    field.fail(fmt::format("duration / dt is {:.8g}, but must be {}", steps,
                           given.contains("steps")
                               ? fmt::format("the {} steps", whole)
                               : fmt::format("a whole number from 1 to {}", limits::steps)));
  }
  stage.steps = static_cast<int>(whole);
}

void read_horizon(const Document& file, Problem& problem, Role role) {
  const std::vector<std::string> keys{"steps", "duration", "dt", "receding"};
  for (const Field& field : fields_in(file, "horizon")) {
    const std::string& key = field.key();
    if (std::ranges::count(keys, key) == 0) field.fail(problem::unknown_name("key", key, keys));
    if (key == "receding") problem.receding = field.flag();
    if (key != "receding" && file.phases > 0) field.fail("[[phases]] give the length already");
  }
  if (file.phases > 0 || (role == Role::plant && !file.sections.contains("horizon"))) return;
  // The learner takes its time scales from this many steps. A power of two gives dt back exactly.
  constexpr int nominal_steps = 128;
  problem.dt_only =
      file.find("horizon", "dt") != nullptr && length_fields(file, "horizon").size() == 1;
  if (problem.dt_only) problem.steps = nominal_steps;
  read_length(file, "horizon", problem);
}

void read_dynamics(const Document& file, Problem& problem) {
  std::map<std::string, Expression> given;
  for (const Field& field : fields_in(file, "dynamics")) {
    if (std::ranges::count(problem.states, field.key()) == 0) {
      field.fail(problem::unknown_name("state", field.key(), problem.states));
    }
    given.emplace(field.key(), field.expression());
  }
  for (const std::string& state : problem.states) {
    bool in_every_phase = file.phases > 0;
    for (int i = 0; i < file.phases; ++i) {
      in_every_phase &= file.find(document::phase_section(i) + ".dynamics", state) != nullptr;
    }
    if (!given.contains(state) && !in_every_phase) fail_missing(file, "dynamics", state);
    problem.dynamics.push_back(given[state]);
  }
}

Signal read_signal(const Field& field) {
  Signal signal{field.key()};
  field.allow({"value", "range", "max_rate", "max_acceleration"});
  if (const auto range = field.find("range")) signal.range = range->range();
  if (const auto rate = field.find("max_rate")) signal.max_rate = rate->number();
  if (const auto rate = field.find("max_acceleration")) signal.max_acceleration = rate->number();
  signal.value = std::min(std::max(0.0, signal.range.low), signal.range.high);
  if (const auto value = field.find("value")) signal.value = value->number();
  if (!field.is(Value::Kind::table)) signal.value = field.number();
  return signal;
}

std::string read_unit(const Field& field) {
  if (!trajectory::is_known_unit(field.text()))
    field.fail(fmt::format("unknown unit '{:.64}'", field.text()));
  return field.text();
}

Expression difference(const Expression& a, const Expression& b) {
  return b.op() == Op::number && b.number() == 0 ? a : a - b;
}

Formula read_formula(const Field& field) { return {field.key(), field.expression()}; }

Formula read_equation(const Field& field) {
  const Expression equation = field.expression();
  if (equation.op() != Op::equal) field.fail("must be one equation: left == right");
  return {field.key(), difference(equation.arguments()[0], equation.arguments()[1])};
}

std::vector<Expression> read_path(const Field& field) {
  std::vector<Expression> points;
  for (const Field& item : field.items()) points.push_back(item.expression());
  if (points.empty()) field.fail("needs a value, a formula or waypoints, not an empty list");
  return points;
}

CostTerm read_cost(const Field& field) {
  CostTerm cost{field.key(), field.main({"term", "weight"}).expression()};
  if (const auto weight = field.find("weight")) cost.weight = weight->number();
  return cost;
}

Constraint read_constraint(const Field& field) {
  const Expression rule = field.main({"rule", "penalty"}).expression();
  const bool at_most = rule.op() == Op::less_equal || rule.op() == Op::less;
  const bool at_least = rule.op() == Op::greater_equal || rule.op() == Op::greater;
  if (!at_most && !at_least && rule.op() != Op::equal) {
    field.fail("must be one comparison: a <= b, a >= b or a == b");
  }
  const Expression& more = rule.arguments()[at_most ? 1 : 0];
  const Expression& less = rule.arguments()[at_most ? 0 : 1];
  Constraint constraint{field.key(), difference(more, less), rule.op() == Op::equal};
  if (const auto penalty = field.find("penalty")) constraint.penalty = penalty->number();
  return constraint;
}

void read_starts(const Document& file, Problem& problem) {
  for (const Field& field : fields_in(file, "starts")) {
    if (field.key() == "require") {
      for (const Field& item : field.items())
        problem.start_requirements.push_back(item.expression());
    } else if (field.is(Value::Kind::list)) {
      problem.starts[field.key()] = field.interval();
    } else {
      problem.starts[field.key()] = {field.expression(), field.expression()};
    }
  }
}

template <class Item, class Read>
void read_each(const std::vector<Field>& fields, std::vector<Item>& items, Read read) {
  for (const Field& field : fields) items.push_back(read(field));
}

template <class Item, class Read>
void read_each(const std::vector<Field>& fields, std::map<std::string, Item>& items, Read read) {
  for (const Field& field : fields) items.emplace(field.key(), std::invoke(read, field));
}

/// The tables that both a file and a phase have. `within` is what their sections begin with.
template <class Stage>
void read_task(const Document& file, const std::string& within, Stage& stage) {
  const auto in = [&](const char* section) { return fields_in(file, within + section); };
  read_each(in("cost.running"), stage.running_cost, read_cost);
  read_each(in("cost.integral"), stage.integral_cost, read_cost);
  read_each(in("cost.terminal"), stage.terminal_cost, read_cost);
  read_each(in("bounds"), stage.bounds, &Field::interval);
  read_each(in("constraints.start"), stage.start_constraints, read_constraint);
  read_each(in("constraints.path"), stage.path_constraints, read_constraint);
  read_each(in("constraints.terminal"), stage.terminal_constraints, read_constraint);
  read_each(in("guess"), stage.guessed_paths, read_path);
}

void read_phases(const Document& file, Problem& problem) {
  for (int i = 0; i < file.phases; ++i) {
    const std::string section = document::phase_section(i);
    if (file.find(section, "name") == nullptr) fail_missing(file, section, "name");
    Phase& phase = problem.phases.emplace_back();
    for (const Field& field : fields_in(file, section)) {
      if (field.key() == "name") phase.name = field.text();
    }
    read_length(file, section, phase);
    read_each(fields_in(file, section + ".jump"), phase.jump, read_formula);
    read_each(fields_in(file, section + ".parameters"), phase.parameters, read_parameter);
    read_each(fields_in(file, section + ".define"), phase.definitions, read_formula);
    read_each(fields_in(file, section + ".dynamics"), phase.dynamics, read_formula);
    read_task(file, section + ".", phase);
    problem.steps += phase.steps;
    problem.duration += phase.duration;
  }
}

/// Moves to `guess` what belongs there: one constant for a control, or an unknown's first value.
void sort_guesses(Problem& problem) {
  const auto varies = [&](const std::string& name) {
    return name == "t" || std::ranges::count(problem.states, name) > 0 ||
           std::ranges::count(problem.controls, name) > 0 ||
           std::ranges::count(problem.signals, name, &Signal::name) > 0;
  };
  std::erase_if(problem.guessed_paths, [&](const auto& entry) {
    const auto& [name, path] = entry;
    if (path.size() > 1 || std::ranges::count(problem.states, name) > 0) return false;
    if (std::ranges::count(problem.controls, name) > 0 &&
        std::ranges::any_of(problem::names_reached(problem, path[0]), varies)) {
      return false;
    }
    return problem.guess.emplace(name, path[0]).second;
  });
}

Problem read_scalars(const Document& file, Role role) {
  const auto in = [&](const std::string& section) { return fields_in(file, section); };
  const Locate locate = [&](const auto& section, const auto& key) {
    return file.place(section, key);
  };
  Problem problem{.name = std::filesystem::path(file.file).stem().string()};
  for (const Field& field : in("")) {
    if (field.key() == "name") problem.name = field.text();
  }
  read_model(file, problem);
  read_each(in("parameters"), problem.parameters, read_parameter);
  read_each(in("signals"), problem.signals, read_signal);
  read_each(in("delays"), problem.delays, read_parameter);
  read_each(in("define"), problem.definitions, read_formula);
  read_each(in("algebraic"), problem.algebraic, read_equation);
  read_each(in("outputs"), problem.outputs, read_formula);
  read_each(in("units"), problem.units, read_unit);
  problem::read_tables(in("tables"), problem);
  validate_names(problem, role, locate);
  read_dynamics(file, problem);
  read_horizon(file, problem, role);
  read_phases(file, problem);
  read_task(file, "", problem);
  sort_guesses(problem);
  read_each(in("safe"), problem.safe, &Field::expression);
  read_starts(file, problem);
  read_each(in("stop"), problem.stops, read_formula);
  read_each(in("noise.measurement"), problem.measurement_noise, &Field::number);
  read_each(in("noise.process"), problem.process_noise, &Field::number);
  validate(problem, role, locate);
  return problem;
}

}  // namespace

Problem read_problem(const Document& file, Role role) {
  const auto declared = robot::read_declaration(file);
  arrays::Expansion expansion =
      declared ? arrays::expand(with_entries(file, *declared), functions_of(declared))
               : arrays::expand(file, {});
  Problem problem = read_scalars(expansion.scalars, role);
  problem.arrays = std::move(expansion.arrays);
  if (expansion.written.empty()) return problem;
  problem::WrittenForm written{std::move(expansion.written), problem::document_of(problem)};
  written.as_read.sections.erase("tables");
  written.robot = declared;
  problem.written = std::make_shared<const problem::WrittenForm>(std::move(written));
  return problem;
}

Problem parse_problem(std::string_view text, const std::filesystem::path& origin) {
  return read_problem(document::parse(text, origin), Role::problem);
}

Problem parse_plant(std::string_view text, const std::filesystem::path& origin) {
  return read_problem(document::parse(text, origin), Role::plant);
}

Problem load_problem(const std::filesystem::path& path) {
  return parse_problem(base::read_text(path, limits::file_bytes), path);
}

Problem load_plant(const std::filesystem::path& path) {
  return parse_plant(base::read_text(path, limits::file_bytes), path);
}

}  // namespace etude
