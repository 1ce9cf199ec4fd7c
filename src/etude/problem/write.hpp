#pragma once

#include "etude/problem/document.hpp"
#include "etude/problem/problem.hpp"

namespace etude::problem {

/// The problem as the entries of a file, one for each scalar. Expressions are left as formulas.
document::Document document_of(const Problem& problem);

/// A value as it stands in a TOML file.
std::string toml_of(const document::Value& value);

}  // namespace etude::problem
