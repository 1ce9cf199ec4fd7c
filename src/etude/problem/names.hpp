#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// In the order of `Integrator`.
inline constexpr std::array integrator_names{"rk4", "euler", "discrete", "semi_implicit", "radau"};

/// The `name` of each parameter, signal, cost term or the like.
template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) names.push_back(item.name);
  return names;
}

/// One list after another.
std::vector<std::string> joined(std::initializer_list<std::vector<std::string>> lists);

/// The parameter that a control's dead time becomes: `steer_delay` for `steer`.
std::string delay_name(const std::string& control);

/// Hands out names that the problem does not use yet.
class FreshNames {
 public:
  explicit FreshNames(const Problem& problem);

  /// `wanted`, with as many underscores in front as make it new.
  std::string operator()(std::string wanted);

 private:
  std::unordered_set<std::string> taken_;
};

/// Such as "unknown state 'thetta'; did you mean 'theta'?".
std::string unknown_name(std::string_view kind, std::string_view name,
                         std::span<const std::string> known);

}  // namespace etude::problem
