#include "etude/plant/plant.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "etude/problem/logs/log_columns.hpp"

namespace etude {

NamedValues named_start(const Problem& problem, const Start& start) {
  NamedValues values;
  const Layout layout = layout_of(problem);
  for (int i = 0; const std::string& name : layout.states) values[name] = start.states[i++];
  for (int i = 0; const std::string& name : layout.signals) values[name] = start.signals[i++];
  return values;
}

Observation observation_of(const Problem& problem, const NamedValues& values) {
  const auto read = [&](const std::string& name, bool needed) {
    const auto found = values.find(name);
    if (!problem::is_measured(problem, name) || (found == values.end() && !needed)) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    if (found == values.end()) {
      throw PlantError(fmt::format(
          "the plant did not report '{0}'; if it is not measured, put `{0} = inf` under the "
          "problem's [noise.measurement]",
          name));
    }
    if (!std::isfinite(found->second)) {
      throw PlantError(fmt::format("the plant reported '{}' as {}", name,
                                   std::isnan(found->second) ? "NaN" : "infinite"));
    }
    return found->second;
  };
  const Layout layout = layout_of(problem);
  Observation observation{Vector(layout.states.size()), Vector(layout.signals.size())};
  for (int i = 0; const auto& name : layout.states) observation.states[i++] = read(name, true);
  for (int i = 0; const auto& name : layout.signals) observation.signals[i++] = read(name, false);
  observation.outputs.resize(std::ssize(layout.outputs));
  for (int i = 0; const auto& name : layout.outputs) {
    observation.outputs[i++] = read(name, problem::is_needed_output(problem, name));
  }
  return observation;
}

}  // namespace etude
