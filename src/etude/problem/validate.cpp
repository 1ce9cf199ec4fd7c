#include "etude/problem/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "etude/base/error.hpp"
#include "etude/problem/arrays/shape.hpp"
#include "etude/problem/document.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"
#include "etude/trajectory/units.hpp"

namespace etude {
namespace {

using Names = std::vector<std::string>;

void check_spelling(const Place& place, const std::string& element, std::string_view kind) {
  const std::string_view name = arrays::array_name(element);
  if (name.empty() || grammar::name_length(name) != name.size()) {
    place.fail(
        fmt::format("'{}' is no name: use letters, digits and _, with no digit first", name));
  }
  const auto among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, name) > 0;
  };
  const bool is_column = kind == "state" || kind == "control" || kind == "signal" ||
                         kind == "output" || kind == "algebraic unknown";
  if (among({"t", "dt", "pi", "inf", "and", "or", "not"}) ||
      (is_column && among({"episode", "require"})) ||
      (kind == "table" && std::ranges::count(grammar::calls, name, &grammar::Call::name) > 0)) {
    place.fail(fmt::format("'{}' is reserved; give this {} another name", name, kind));
  }
}

template <class Item>
Names keys_of(const std::map<std::string, Item>& items) {
  Names keys;
  for (const auto& [key, item] : items) keys.push_back(key);
  return keys;
}

/// Each of `names` is one of `known`, once. Without a `key`, each name is its own.
void check_members(const Locate& locate, const std::string& section, const std::string& key,
                   const Names& names, std::string_view kind, const Names& known) {
  const std::set<std::string> members(known.begin(), known.end());
  std::set<std::string> seen;
  for (const std::string& name : names) {
    const Place place{locate, section, key.empty() ? name : key};
    if (!members.contains(name)) place.fail(problem::unknown_name(kind, name, known));
    if (!seen.insert(name).second) place.fail(fmt::format("'{}' is listed twice", name));
  }
}

void check_references(const Problem& problem, const Locate& locate) {
  const Names& states = problem.states;
  const Names& controls = problem.controls;
  const Names observed = problem::joined({states, problem::names_of(problem.signals)});
  const Names unknowns = problem::names_of(problem.algebraic);
  const Names variables = problem::joined({states, controls, unknowns});
  const Names measured = problem::joined({observed, problem::names_of(problem.outputs), unknowns});
  Names rotations = problem.angles;
  check_members(locate, "model", "angles", rotations, "state", measured);
  for (const auto& parts : problem.quaternions) {
    rotations.insert(rotations.end(), parts.begin(), parts.end());
    check_members(locate, "model", "quaternions", {parts.begin(), parts.end()}, "state", states);
  }
  check_members(locate, "model", "quaternions", rotations, "state", measured);
  check_members(locate, "model", "free", problem.free, "state", states);
  check_members(locate, "model", "smooth_inputs", problem.smooth_inputs, "control", controls);
  check_members(locate, "delays", "", problem::names_of(problem.delays), "control", controls);
  check_members(locate, "bounds", "", keys_of(problem.bounds), "state or control", variables);
  check_members(locate, "guess", "", keys_of(problem.guess), "state or control", variables);
  for (const auto& [name, path] : problem.guessed_paths) {
    check_members(locate, "guess", "", {name}, "state or control", variables);
    if (std::ranges::count(unknowns, name) == 0) continue;
    Place{locate, "guess", name}.fail("an algebraic unknown takes one constant, in [guess] itself");
  }
  check_members(locate, "safe", "", keys_of(problem.safe), "control", controls);
  check_members(locate, "starts", "", keys_of(problem.starts), "state or signal", observed);
  check_members(locate, "noise.measurement", "", keys_of(problem.measurement_noise),
                problem.outputs.empty() ? "state or signal" : "state, signal or output", measured);
  check_members(locate, "noise.process", "", keys_of(problem.process_noise), "state", states);
}

void check_units(const Problem& problem, const Locate& locate) {
  if (problem.units.empty()) return;
  Names known = problem::joined({problem.states,
                                 problem.controls,
                                 problem::names_of(problem.signals),
                                 problem::names_of(problem.tables),
                                 problem::names_of(problem.parameters),
                                 problem::names_of(problem.definitions),
                                 problem::names_of(problem.algebraic),
                                 problem::names_of(problem.outputs),
                                 {"t"}});
  for (const Parameter& delay : problem.delays) known.push_back(problem::delay_name(delay.name));
  check_members(locate, "units", "", keys_of(problem.units), "name", known);
  for (const auto& [name, unit] : problem.units) {
    const bool is_angle = std::ranges::count(problem.angles, name) > 0;
    if (!is_angle && name != "t") continue;
    const auto convert = trajectory::conversion(unit, is_angle ? "rad" : "s");
    if (convert && convert->scale == 1) continue;
    Place{locate, "units", name}.fail(
        fmt::format("{}, not {}; a file's own unit goes in its header, as '{} [{}]'",
                    is_angle ? "a declared angle is in rad" : "time is in s", unit, name, unit));
  }
}

void check_cost_names(const Problem& problem, const Locate& locate) {
  std::map<std::string, std::string> kinds;
  const auto declare = [&](const std::string& kind, const std::vector<CostTerm>& costs) {
    for (const CostTerm& cost : costs) {
      const auto [earlier, is_new] = kinds.emplace(cost.name, kind);
      if (is_new) continue;
      Place{locate, "cost." + kind, cost.name}.fail(
          fmt::format("the {} cost has a term of this name already", earlier->second));
    }
  };
  declare("running", problem.running_cost);
  declare("integral", problem.integral_cost);
  declare("terminal", problem.terminal_cost);
}

/// Of a problem without phases, or of one as it stands in a phase with this jump.
void check_entries(const Problem& problem, const std::vector<Formula>& jump, Role role,
                   const Locate& locate) {
  validate_names(problem, role, locate);
  check_references(problem, locate);
  check_members(locate, "jump", "", problem::names_of(jump), "state", problem.states);
  check_cost_names(problem, locate);
  validate_expressions(problem, jump, locate);
  validate_numbers(problem, role, locate);
}

void check_phases(const Problem& problem, Role role, const Locate& locate) {
  if (problem::declares(problem, "phase")) {
    Place{locate, "phases[0]", "name"}.fail(
        "plans of phases have a column 'phase', so nothing else may have that name");
  }
  std::set<std::string> names;
  for (int i = 0; const Phase& phase : problem.phases) {
    const std::string section = document::phase_section(i++);
    if (phase.name.empty() || !names.insert(phase.name).second) {
      Place{locate, section, "name"}.fail("each phase needs a name of its own");
    }
    check_members(locate, section + ".dynamics", "", problem::names_of(phase.dynamics), "state",
                  problem.states);
    validate_length(phase.steps, phase.duration, phase.duration_range, section, locate);
  }
  validate_horizon(problem, locate);
  for (int i = 0; const Phase& phase : problem.phases) {
    const std::string within = document::phase_section(i++) + ".";
    const Locate inside = [&](const std::string& section, const std::string& key) {
      return fmt::format("{}in phase '{}'", locate ? locate(within + section, key) + ": " : "",
                         phase.name);
    };
    check_entries(problem::in_phase(problem, phase), phase.jump, role, inside);
  }
}

}  // namespace

void Place::fail(std::string_view cause) const {
  const std::string prefix = locate ? locate(section, key) + ": " : "";
  throw InputError(fmt::format("{}{}.{}: {}", prefix, section, key, cause));
}

void validate_names(const Problem& problem, Role role, const Locate& locate) {
  const auto count = [&](const char* key, const Names& names, int least, int most) {
    if (std::ssize(names) >= least && std::ssize(names) <= most) return;
    Place{locate, "model", key}.fail(
        fmt::format("must list from {} to {} names, not {}", least, most, names.size()));
  };
  count("states", problem.states, 1 + problem.hidden_states, limits::states);
  count("controls", problem.controls, role == Role::plant ? 0 : 1, limits::controls);

  std::map<std::string, std::string_view> kinds;
  const auto declare = [&](const Place& place, const std::string& name, std::string_view kind) {
    check_spelling(place, name, kind);
    const auto [earlier, is_new] = kinds.emplace(name, kind);
    if (is_new) return;
    const char* const article = earlier->second.find_first_of("ao") == 0 ? "an" : "a";
    place.fail(fmt::format("'{}' is {} {} already", name, article, earlier->second));
  };
  const auto declare_keys = [&](const char* section, const Names& names, std::string_view kind) {
    for (const std::string& name : names) declare({locate, section, name}, name, kind);
  };
  for (const auto& name : problem.states) declare({locate, "model", "states"}, name, "state");
  for (const auto& name : problem.controls) declare({locate, "model", "controls"}, name, "control");
  declare_keys("parameters", problem::names_of(problem.parameters), "parameter");
  declare_keys("signals", problem::names_of(problem.signals), "signal");
  declare_keys("tables", problem::names_of(problem.tables), "table");
  declare_keys("define", problem::names_of(problem.definitions), "definition");
  declare_keys("algebraic", problem::names_of(problem.algebraic), "algebraic unknown");
  declare_keys("outputs", problem::names_of(problem.outputs), "output");
  for (const Parameter& delay : problem.delays) {
    declare({locate, "delays", delay.name}, problem::delay_name(delay.name), "delay");
  }
}

void validate(const Problem& problem, Role role, const Locate& locate) {
  validate_names(problem, role, locate);
  if (problem.dynamics.size() != problem.states.size()) {
    Place{locate, "model", "states"}.fail("each state needs one expression under [dynamics]");
  }
  check_units(problem, locate);
  if (problem.phases.empty()) return check_entries(problem, {}, role, locate);
  check_phases(problem, role, locate);
}

}  // namespace etude
