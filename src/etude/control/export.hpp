#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "etude/design/design.hpp"

namespace etude {

struct Exported {
  int files = 0;
  std::size_t memory_bytes = 0;        ///< all that the controller needs to run
  std::vector<std::string> kept = {};  ///< files that the user has edited, and that stay so
};

/// Writes the controller as sources that need only the standard library. `name` is the prefix of
/// all that they declare. The folder may be new, empty or an earlier export; any other throws
/// InputError, and so does an edit of the user's that would be lost.
Exported export_controller(const ControllerDesign& design, const std::filesystem::path& folder,
                           const std::string& name = "etude");

}  // namespace etude
