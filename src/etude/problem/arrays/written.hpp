#pragma once

#include <memory>
#include <string>
#include <vector>

#include "etude/problem/arrays/shape.hpp"
#include "etude/problem/document.hpp"
#include "etude/problem/problem.hpp"

namespace etude::robot {
struct Declaration;
}

namespace etude::problem {

/// An entry with arrays, as it was typed.
struct WrittenEntry {
  document::Value value;
  std::vector<std::string> keys;  ///< of the scalar entries that it gave
  arrays::Shape shape = {};       ///< of what its key names
};

/// The entries of one section for one name, such as `p` and `"p[2]"` under `[bounds]`.
struct WrittenGroup {
  std::string section;
  std::vector<WrittenEntry> entries;
};

struct WrittenForm {
  std::vector<WrittenGroup> groups;
  document::Document as_read;  ///< the scalar entries, to tell what has changed since
  std::shared_ptr<const robot::Declaration> robot = {};
};

}  // namespace etude::problem

namespace etude::arrays {

/// Whether two values say the same, whatever their own keys and lines.
bool same_value(const document::Value& a, const document::Value& b);

/// Puts what the user wrote in place of the scalar entries that still say the same. Changed values
/// and weights are written into it.
void restore_written_form(document::Document& scalars, const Problem& problem);

}  // namespace etude::arrays
