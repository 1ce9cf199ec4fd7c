#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "etude/problem/problem.hpp"

namespace etude {

/// A plant needs no horizon and no controls.
enum class Role : std::uint8_t { problem, plant };

/// Gives `file:line` for a key of a table, such as "bounds" and "steer".
using Locate = std::function<std::string(const std::string& section, const std::string& key)>;

/// Throws InputError unless the problem makes sense. Reading a file does this already.
void validate(const Problem& problem, Role role = Role::problem, const Locate& locate = {});

/// The parts of that: what it declares, what its expressions use, and its numbers.
void validate_names(const Problem& problem, Role role, const Locate& locate);
void validate_expressions(const Problem& problem, const std::vector<Formula>& jump,
                          const Locate& locate);
void validate_numbers(const Problem& problem, Role role, const Locate& locate);

/// Two parts of its numbers, which concern phases too: one length, and the horizon as a whole.
void validate_length(int steps, double duration, const std::optional<Range>& range,
                     const std::string& section, const Locate& locate);
void validate_horizon(const Problem& problem, const Locate& locate);

/// An entry of a problem, for errors to point at.
struct Place {
  const Locate& locate;  // NOLINT(*-avoid-const-or-ref-data-members)
  std::string section;
  std::string key;

  [[noreturn]] void fail(std::string_view cause) const;
};

}  // namespace etude
