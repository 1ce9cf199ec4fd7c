#pragma once

#include <algorithm>

#include "etude/problem/problem.hpp"

namespace etude::problem {

/// Whether a resolved expression depends on a control, and so has no value at the end.
inline bool depends_on_controls(const Problem& problem, const Expression& resolved) {
  return std::ranges::any_of(in_dependency_order({&resolved, 1}), [&](const Expression& node) {
    return node.op() == Op::slew ||
           (node.op() == Op::name && std::ranges::count(problem.controls, node.name()) > 0);
  });
}

}  // namespace etude::problem
