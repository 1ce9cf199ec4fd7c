#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "etude/problem/problem.hpp"

namespace etude {

/// Reads and validates a problem file. Throws InputError as `file:line: key: cause`.
Problem load_problem(const std::filesystem::path& path);

/// The same for text. `origin` names it in errors, and its folder anchors `extends` and tables.
Problem parse_problem(std::string_view text, const std::filesystem::path& origin = "problem");

/// A plant file needs no cost and no horizon.
Problem load_plant(const std::filesystem::path& path);
Problem parse_plant(std::string_view text, const std::filesystem::path& origin = "plant");

/// A problem file that stands alone, tables included, and reads back exactly.
std::string to_toml(const Problem& problem);

}  // namespace etude
