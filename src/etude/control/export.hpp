#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "etude/design/design.hpp"

namespace etude {

enum class Precision : std::uint8_t { full, single };

/// "double" or "single". Throws InputError.
Precision precision_named(const std::string& name);

struct Exported {
  int files = 0;
  std::size_t memory_bytes = 0;           ///< all that the controller needs to run
  std::vector<std::string> kept = {};     ///< files that the user has edited, and that stay so
  std::size_t microcontroller_bytes = 0;  ///< that on a 32-bit processor without vectors
  std::size_t stack_bytes = 0;            ///< that a step needs there
  double stopping_time = 0.0;             ///< the longest stop that it can plan, in seconds
};

/// Writes the controller as sources that need only the standard library. `name` is the prefix of
/// all that they declare. The folder may be new, empty or an earlier export; any other throws
/// InputError, and so do an edit of the user's that would be lost, and a problem that the precision
/// cannot solve.
Exported export_controller(const ControllerDesign& design, const std::filesystem::path& folder,
                           const std::string& name = "etude",
                           Precision precision = Precision::full);

}  // namespace etude
