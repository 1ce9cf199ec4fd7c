#pragma once

#include <string>
#include <string_view>

#include "etude/control/trial_runs.hpp"
#include "etude/design/design.hpp"

namespace etude::control {

/// The same C++ with `float` for each `double`, literals included. Comments and strings stay.
std::string in_single_precision(std::string_view source);

/// Throws InputError, with the reason, if the controller would not work in single precision.
void require_single_precision(const ControllerDesign& design, const TrialRuns& trials);

}  // namespace etude::control
