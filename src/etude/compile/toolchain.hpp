#pragma once

#include <filesystem>
#include <string>

#include "etude/compile/library.hpp"

namespace etude {

/// Tells apart the compilers and processors whose code may not be exchanged. Throws Error if there
/// is no compiler.
const std::string& toolchain_identity();

/// Compiles the source for this processor inside `folder`, and returns the shared library there.
std::filesystem::path compile_library(const GeneratedCode& source,
                                      const std::filesystem::path& folder);

}  // namespace etude
