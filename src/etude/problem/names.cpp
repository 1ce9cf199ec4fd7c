#include "etude/problem/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/problem/arrays/shape.hpp"
#include "etude/problem/edit_distance.hpp"

namespace etude::problem {

std::vector<std::string> joined(std::initializer_list<std::vector<std::string>> lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::string delay_name(const std::string& control) {
  return std::string(control).insert(arrays::array_name(control).size(), "_delay");
}

FreshNames::FreshNames(const Problem& problem) {
  for (std::string& name :
       joined({problem.states, problem.controls, names_of(problem.parameters),
               names_of(problem.signals), names_of(problem.tables), names_of(problem.definitions),
               names_of(problem.algebraic), names_of(problem.outputs), names_of(problem.arrays)})) {
    taken_.insert(std::move(name));
  }
  for (const Phase& phase : problem.phases) {
    for (const Parameter& parameter : phase.parameters) taken_.insert(parameter.name);
    for (const Formula& definition : phase.definitions) taken_.insert(definition.name);
  }
}

std::string FreshNames::operator()(std::string wanted) {
  std::ranges::replace(wanted, '[', '_');
  std::erase(wanted, ']');
  while (!taken_.insert(wanted).second) wanted.insert(wanted.begin(), '_');
  return wanted;
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         std::span<const std::string> known) {
  constexpr std::size_t longest = 64;
  const std::string message = fmt::format("unknown {} '{:.{}}'", kind, name, longest);
  if (known.empty()) return message + "; there are none";
  const bool is_element = arrays::array_name(name) != name;
  const auto suggested = [&](std::string_view other) {
    return is_element ? other : arrays::array_name(other);
  };
  const auto distance = [&](std::string_view other) { return unlikeness(name, suggested(other)); };
  const std::string& likest = *std::ranges::min_element(known, {}, distance);
  const std::string_view nearest = suggested(likest) == name ? likest : suggested(likest);
  if (distance(likest) <= most_unlikeness)
    return fmt::format("{}; did you mean '{}'?", message, nearest);
  const std::vector<std::string> listed = arrays::abbreviated(known);
  if (listed.size() <= 20) return fmt::format("{}; known are {}", message, fmt::join(listed, ", "));
  return fmt::format("{}; the nearest is '{}'", message, nearest);
}

}  // namespace etude::problem
