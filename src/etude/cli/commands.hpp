#pragma once

#include <array>
#include <memory>

#include "etude/cli/command.hpp"

namespace etude::cli {

std::unique_ptr<Command> check_command();
std::unique_ptr<Command> solve_command();
std::unique_ptr<Command> simulate_command();

struct Listing {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

/// In the order of `etude --help`.
inline constexpr std::array commands{
    Listing{"check", "Validate a problem or experience, and describe it", check_command},
    Listing{"solve", "Find the best plan from each start", solve_command},
    Listing{"simulate", "Roll given controls out", simulate_command},
};

}  // namespace etude::cli
