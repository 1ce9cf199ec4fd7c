#include "etude/problem/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace etude {
namespace {

/// Edits from one name to the other, letter case aside. Swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> second = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    second.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = same(a[i - 1], b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], second[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> joined(std::initializer_list<std::vector<std::string>> lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::string delay_name(const std::string& control) { return control + "_delay"; }

FreshNames::FreshNames(const Problem& problem) {
  for (std::string& name : joined({problem.states, problem.controls, names_of(problem.parameters),
                                   names_of(problem.signals), names_of(problem.tables),
                                   names_of(problem.definitions)})) {
    taken_.insert(std::move(name));
  }
}

std::string FreshNames::operator()(std::string wanted) {
  while (!taken_.insert(wanted).second) wanted.insert(wanted.begin(), '_');
  return wanted;
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         std::span<const std::string> known) {
  constexpr std::size_t longest = 64;
  const std::string message = fmt::format("unknown {} '{:.{}}'", kind, name, longest);
  if (known.empty()) return message + "; there are none";
  name = name.substr(0, longest);
  // A name that holds the other, as `acceleration` holds `accel`, is nearer than its edits say.
  const auto unlikeness = [&](std::string_view other) {
    other = other.substr(0, longest);
    const double share = static_cast<double>(edit_distance(name, other)) /
                         static_cast<double>(std::max(name.size(), other.size()) + 1);
    const bool holds =
        std::min(name.size(), other.size()) >= 3 &&
        (name.find(other) != std::string::npos || other.find(name) != std::string::npos);
    return holds ? share / 2 : share;
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, unlikeness);
  if (unlikeness(nearest) <= 0.5) return fmt::format("{}; did you mean '{}'?", message, nearest);
  if (known.size() <= 20) return fmt::format("{}; known are {}", message, fmt::join(known, ", "));
  return fmt::format("{}; the nearest is '{}'", message, nearest);
}

}  // namespace etude
