#pragma once

#include <cstddef>

// Input past these limits is refused, so that no file can exhaust the memory or the stack.

namespace etude::limits {

inline constexpr std::size_t file_bytes = std::size_t{32} << 20;
inline constexpr std::size_t file_values = 2'000'000;
inline constexpr std::size_t extended_files = 32;
inline constexpr std::size_t expression_bytes = 4'000'000;  ///< all of a problem's together
inline constexpr int nesting = 200;
inline constexpr std::size_t operations = 4'000'000;           ///< in one step of the integrator
inline constexpr std::size_t derived_operations = 30'000'000;  ///< with all derivatives
inline constexpr std::size_t table_samples = 500'000;          ///< all of a problem's together
inline constexpr int states = 500;  ///< those that remember controls included
inline constexpr int controls = 500;
inline constexpr int steps = 1'000'000;
inline constexpr std::size_t phases = 100;
inline constexpr int substeps = 1000;
inline constexpr double plan_size = 2e8;  ///< steps * (states + controls)^2

}  // namespace etude::limits
