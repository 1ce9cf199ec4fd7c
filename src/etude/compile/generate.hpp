#pragma once

#include <span>
#include <string>

#include "etude/compile/formulas.hpp"
#include "etude/compile/library.hpp"

// The source of each kind of table. CasADi stays behind this header.

namespace etude {

/// A ModelTable without its ChangeTable; without `solver`, only what simulation needs.
GeneratedCode generate_model(const Problem& problem, const Formulas& formulas, bool solver,
                             const std::string& symbol);

/// A ChangeTable.
GeneratedCode generate_change(const Problem& problem, const Formulas& formulas);

/// A FunctionTable of resolved expressions.
GeneratedCode generate_function(const Problem& problem, std::span<const Expression> outputs,
                                std::span<const std::string> with_respect_to);

}  // namespace etude
