#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "etude/base/matrix.hpp"
#include "etude/problem/problem.hpp"

namespace etude {

/// Where an episode begins: every state (hidden ones too) and every signal, in the problem's order.
struct Start {
  Vector states;
  Vector signals;
};

/// The given values; the rest are as `[starts]` says, a range giving its middle. Quaternions get
/// unit length. Throws InputError for an unknown name or a value that is not finite.
Start make_start(const Problem& problem, const std::map<std::string, double>& given = {});

/// Draw number `index` from `[starts]`, heeding `require`. It depends on seed and index alone.
Start draw_start(const Problem& problem, std::uint64_t seed, std::uint64_t index);

}  // namespace etude
