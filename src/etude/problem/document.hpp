#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etude/problem/expression.hpp"

// A problem file with those that it extends, merged, before any of it has a meaning.

namespace etude::document {

struct Value {
  enum class Kind : std::uint8_t { number, text, flag, list, table, date };
  Kind kind = Kind::number;
  std::uint32_t line = 0;
  double number = 0.0;       ///< of a flag too
  std::string text;          ///< of a number, its spelling if that must be a whole one's
  std::string key;           ///< within its table
  std::vector<Value> items;  ///< of a list or a table, in the file's order
  std::optional<Expression> formula = {};  ///< what `text` means, where that is known already
};

struct Entry {
  std::string file;
  Value value;
};

struct Section {
  std::string place;  ///< `file:line` of its header
  std::vector<Entry> entries;
  std::map<std::string, std::size_t> positions;  ///< in `entries`, by key

  /// Adds the entry, or replaces the one of its key.
  void put(Entry entry);
};

struct Document {
  std::string file;
  std::vector<std::string> files;  ///< those that it extends, the furthest first, and then itself
  std::map<std::string, Section> sections;  ///< such as "cost.running"; the top level is ""
  int phases = 0;  ///< each has sections of its own: "phases[0]", "phases[0].bounds" and so on
  std::size_t text_bytes = 0;

  [[nodiscard]] const Entry* find(const std::string& section, const std::string& key) const;

  /// `file:line` of the entry, or else of its section, or else the file alone. For an entry that
  /// a phase leaves as it is, that is the place of the file's own.
  [[nodiscard]] std::string place(const std::string& section, const std::string& key) const;
};

/// Throws InputError for bad TOML, an unknown table or a bad `extends`.
Document parse(std::string_view text, const std::filesystem::path& origin);

/// The same for a table that was built in memory, whose values have no lines.
Document from_table(Value top, const std::filesystem::path& origin);

/// "phases[2]" for the third.
std::string phase_section(int index);

/// `file:line`, or the file alone for line 0.
std::string place_of(const std::string& file, std::uint32_t line);

}  // namespace etude::document
