#pragma once

#include <memory>

#include "etude/compile/model.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude::plan {

/// The outputs of a Model's problem() as code, with their Jacobian by the states. Null if it has
/// none.
std::shared_ptr<const FunctionTable> output_function(const Problem& problem);

/// Fills `trajectory.outputs` from its states, which may lack the hidden ones. A row's outputs are
/// under its own controls, and the last row's under the last controls. Without outputs, it returns
/// at once.
void add_outputs(const Model& model, Trajectory& trajectory);

}  // namespace etude::plan
