#pragma once

#include <set>
#include <string>

#include "etude/problem/arrays/spread.hpp"

namespace etude::arrays {

/// The names of a document, its phases included. A name has one shape in all of them.
struct Declarations {
  /// Throws InputError.
  Declarations(const document::Document& file, const Functions& functions);

  SpreadReader reader;
  Scope scope;
  std::set<std::string> sized_keys;  ///< such as "a[3]", where it stands for all of `a`
};

}  // namespace etude::arrays
