#pragma once

#include "etude/commands/fields.hpp"
#include "etude/plant/violations.hpp"

namespace etude::commands {

/// The worst amount by name.
inline Fields violation_fields(const std::vector<Violation>& violations) {
  Fields fields;
  for (const auto& [name, amount] : violations) fields.add(name, amount);
  return fields;
}

}  // namespace etude::commands
