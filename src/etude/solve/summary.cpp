#include "etude/solve/summary.hpp"

#include <array>

namespace etude {

const char* to_string(Status status) {
  static constexpr std::array names{"converged",  "infeasible", "iteration_limit", "time_limit",
                                    "not_finite", "unbounded",  "stalled",         "inaccurate"};
  return names[static_cast<std::size_t>(status)];
}

}  // namespace etude
