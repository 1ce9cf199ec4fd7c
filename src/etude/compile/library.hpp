#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace etude {

/// Generated C++. The formulas are straight-line code that gains little from optimising, and each
/// can be compiled alone after the preamble. All joined, in this order, are one valid file.
struct GeneratedCode {
  std::string preamble;
  std::vector<std::string> formulas;
  std::string tables;
};

/// What each generated library exports.
inline constexpr const char* exported_symbol = "etude_table";

/// The exported table of the library with this fingerprint: from this process, from the cache on
/// disk, or else generated and compiled. It stays loaded. Calls to `generate` never overlap.
const void* load_library(std::string_view fingerprint,
                         const std::function<GeneratedCode()>& generate);

}  // namespace etude
