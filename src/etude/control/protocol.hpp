#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "etude/control/server.hpp"

namespace etude::control {

/// A longer line is refused, so a reader need keep only one byte more than this.
inline constexpr std::size_t max_query_bytes = std::size_t{16} << 20;

/// It has an entry for each element of the problem's arrays. Throws InputError.
Query parse_query(std::string_view text, const Problem& problem = {});

/// The JSON line that answers a JSON line. A bad one gets its error and the `[safe]` controls.
std::string answer_line(Server& server, std::string_view line);

/// A line with an error and the `[safe]` controls.
std::string error_line(const Server& server, const std::string& message);

}  // namespace etude::control
