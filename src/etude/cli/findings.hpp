#pragma once

#include "etude/cli/output.hpp"
#include "etude/practice/method.hpp"

namespace etude::cli {

/// Adds what was learned: `parameters`, `intervals` and `notes` in JSON, and a line each for
/// people.
void add_findings(Record& record, const Findings& findings, bool json);

}  // namespace etude::cli
