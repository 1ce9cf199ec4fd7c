#pragma once

#include <vector>

#include "etude/problem/field.hpp"

namespace etude {

/// The entries of `[tables]`: each names a CSV file beside its own file, or lists its samples.
std::vector<Table> read_tables(const std::vector<document::Field>& fields);

}  // namespace etude
