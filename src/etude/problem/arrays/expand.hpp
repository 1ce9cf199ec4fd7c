#pragma once

#include <vector>

#include "etude/problem/arrays/scope.hpp"
#include "etude/problem/arrays/written.hpp"

namespace etude::arrays {

struct Expansion {
  document::Document scalars;  ///< with each expression parsed
  std::vector<Array> arrays;
  std::vector<problem::WrittenGroup> written;
};

/// Gives each element of each array an entry of its own, such as `p[0]`. Throws InputError.
Expansion expand(const document::Document& file, const Functions& functions);

}  // namespace etude::arrays
