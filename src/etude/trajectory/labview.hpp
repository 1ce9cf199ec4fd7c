#pragma once

#include <string>
#include <string_view>

#include "etude/trajectory/columns.hpp"

// LabVIEW's measurement files (.lvm): tags about the file, then segments, each of which may have
// tags of its own and a row of titles that begins with `X_Value`.

namespace etude::trajectory {

bool is_labview(std::string_view text);

struct LabviewTable {
  Columns table;       ///< `X_Value`, then the channels
  bool timed = false;  ///< `X_Value` is in seconds, and does not merely count the rows
};

/// Throws InputError.
LabviewTable parse_labview(std::string_view text, const std::string& origin);

}  // namespace etude::trajectory
