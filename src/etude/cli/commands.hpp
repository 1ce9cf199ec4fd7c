#pragma once

#include <array>
#include <memory>

#include "etude/cli/command.hpp"

namespace etude::cli {

std::unique_ptr<Command> check_command();
std::unique_ptr<Command> solve_command();
std::unique_ptr<Command> simulate_command();
std::unique_ptr<Command> prepare_command();
std::unique_ptr<Command> record_command();
std::unique_ptr<Command> practice_command();
std::unique_ptr<Command> episodes_command();
std::unique_ptr<Command> score_command();
std::unique_ptr<Command> imitate_command();
std::unique_ptr<Command> mpc_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> completion_command();

struct Listing {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

/// In the order of `etude --help`.
inline constexpr std::array listings{
    Listing{"check", "Validate a problem or experience, and describe it", check_command},
    Listing{"solve", "Find the best plan from each start", solve_command},
    Listing{"simulate", "Roll given controls out", simulate_command},
    Listing{"prepare", "Make an experience file for a problem", prepare_command},
    Listing{"record", "Add real episodes from logs, and learn from them", record_command},
    Listing{"practice", "Plan, run on a plant, record, and repeat", practice_command},
    Listing{"episodes", "List, remove or write out real episodes", episodes_command},
    Listing{"score", "Measure how well the model predicts logs", score_command},
    Listing{"imitate", "Learn weights or parameters from demonstrations", imitate_command},
    Listing{"mpc", "Control a plant in closed loop", mpc_command},
    Listing{"serve", "Control or filter for your own loop, in JSON lines", serve_command},
    Listing{"export", "Write the controller as source code", export_command},
    Listing{"completion", "Print the script that completes commands in a shell",
            completion_command},
};

}  // namespace etude::cli
