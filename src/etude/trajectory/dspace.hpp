#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etude/trajectory/columns.hpp"

// What dSPACE's ControlDesk exports. In its CSV, the first cell of a row says what the row is, and
// the second is for time. Each rate has a section of its own, whose data begin at `trace_values`.

namespace etude::trajectory {

bool is_dspace(std::string_view text);

/// `t`, then the traces. `titles_line` is a line that titles them. Throws InputError.
Columns parse_dspace(std::string_view text, const std::string& origin,
                     std::optional<int> titles_line);

/// A trace goes by its name, or by its block's if that is a port's, such as `Out1`. Where two would
/// be alike, they go by `path/name`.
std::vector<std::string> trace_titles(std::span<const std::string> names,
                                      std::span<const std::string> paths);

}  // namespace etude::trajectory
