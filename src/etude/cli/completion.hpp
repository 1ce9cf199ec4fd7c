#pragma once

#include <string>
#include <vector>

namespace etude::cli {

/// What a shell needs to know of an option, or of a positional argument.
struct OptionSummary {
  std::string name;
  std::string value;  ///< as the help shows it: `FILE`, `N` or `a|b`, and nothing for a flag
  std::string help;
};

struct CommandSummary {
  std::string name;
  std::string help;
  std::vector<OptionSummary> options = {};
};

/// From the commands' own declarations.
std::vector<CommandSummary> summarise_commands();

}  // namespace etude::cli
