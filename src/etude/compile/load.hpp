#pragma once

#include <memory>
#include <span>
#include <string>

#include "etude/compile/model.hpp"

// Tables that are ready to run. A process keeps those that it made last, so that the same structure
// is not compiled twice. Any thread may load, also while another forks.

namespace etude {
struct AdjointTable;
}

namespace etude::compile {

std::shared_ptr<const ModelTable> load_model(const Problem& problem, const ModelOptions& options);

/// For these of a Model's parameters, and every signal.
std::shared_ptr<const AdjointTable> load_adjoint(const Problem& problem,
                                                 std::span<const int> parameters);

std::shared_ptr<const FunctionTable> load_function(const Problem& problem,
                                                   std::span<const Expression> resolved,
                                                   std::span<const std::string> with_respect_to);

}  // namespace etude::compile
