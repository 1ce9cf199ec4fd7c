#include "etude/control/constants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "etude/base/error.hpp"
#include "etude/problem/arrays/assignments.hpp"
#include "etude/problem/names.hpp"

namespace etude {

Problem with_constants(Problem problem, std::span<const std::string> names) {
  const std::vector<std::string> elements = arrays::elements_of(problem, names);
  for (const std::string& name : std::set(elements.begin(), elements.end())) {
    const auto found = std::ranges::find(problem.parameters, name, &Parameter::name);
    if (found == problem.parameters.end()) {
      throw InputError("constant: " + problem::unknown_name("parameter", name,
                                                            problem::names_of(problem.parameters)));
    }
    if (found->range) {
      throw InputError(
          fmt::format("constant: {} has a range, so the controller estimates it", name));
    }
    for (const Phase& phase : problem.phases) {
      if (std::ranges::count(phase.parameters, name, &Parameter::name) == 0) continue;
      throw InputError(fmt::format("constant: the phase {} changes {}", phase.name, name));
    }
    problem.definitions.insert(problem.definitions.begin(), {name, found->value});
    problem.parameters.erase(found);
  }
  return problem;
}

}  // namespace etude
