#pragma once

#include <map>
#include <memory>
#include <string>

#include "etude/problem/arrays/scope.hpp"
#include "etude/problem/document.hpp"
#include "etude/problem/robot/robot.hpp"

namespace etude::robot {

/// The numbers that change one body's inertia: see `changed` in functions.cpp.
inline constexpr int inertia_changes = 10;

/// What `[robot]` says.
struct Declaration {
  Robot robot;
  std::string origin;            ///< the URDF's name, for errors
  document::Section standalone;  ///< the table, with the URDF's text in place of its name
  std::string payload_frame;

  /// What it stands for in other tables, where the file does not say otherwise.
  std::map<std::string, document::Section> entries;

  /// The shape of each parameter among those.
  std::map<std::string, arrays::Shape> parameters;

  [[nodiscard]] bool gives(const std::string& section, const std::string& key) const {
    return entries.contains(section) && entries.at(section).positions.contains(key);
  }
};

/// Null if the file has no `[robot]`. Throws InputError.
std::shared_ptr<const Declaration> read_declaration(const document::Document& file);

/// The file with the robot's entries in place of `[robot]`. Throws InputError.
document::Document with_entries(document::Document file, const Declaration& declaration);

/// The reverse, for a file that is being written. What has changed since stays.
void restore_table(document::Document& file, const Declaration& declaration);

/// `position('frame')` and its like.
arrays::Functions functions_of(const std::shared_ptr<const Declaration>& declaration);

}  // namespace etude::robot
