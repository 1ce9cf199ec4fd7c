#pragma once

#include "etude/problem/document.hpp"
#include "etude/problem/validate.hpp"

namespace etude {

/// Gives a document its meaning, and validates it. Throws InputError.
Problem read_problem(const document::Document& file, Role role);

}  // namespace etude
