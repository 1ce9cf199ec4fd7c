#pragma once

#include <string>
#include <vector>

#include "etude/base/error.hpp"

namespace etude {

/// The program is not on the PATH, or cannot be run.
class MissingProgram : public Error {
 public:
  using Error::Error;
};

struct ProcessResult {
  int status = 0;      ///< the exit status, or 128 plus the signal that ended it
  std::string output;  ///< standard output and standard error, as they came
};

/// Runs a program to its end, without a shell, from any thread. Throws MissingProgram, and
/// Interrupted once it has ended the program.
ProcessResult run_process(const std::vector<std::string>& arguments);

}  // namespace etude
