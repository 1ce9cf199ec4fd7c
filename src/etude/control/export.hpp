#pragma once

#include <cstddef>
#include <filesystem>

#include "etude/control/design.hpp"

namespace etude {

struct Exported {
  int files = 0;
  std::size_t memory_bytes = 0;  ///< all that the controller needs to run
};

/// Writes the controller as sources that need only the standard library. The folder may be new,
/// empty or an earlier export; any other throws InputError.
Exported export_controller(const ControllerDesign& design, const std::filesystem::path& folder);

}  // namespace etude
