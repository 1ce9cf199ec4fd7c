#pragma once

#include <span>
#include <vector>

#include "etude/problem/expression.hpp"

// Formulas that bring their own first derivatives, such as the solution of a linear system. They
// are an `if` and a product with a tag, so that only the compiler needs to know of them.

namespace etude::problem {

/// `value`, whose derivatives are those of `tangent`. Gauss-Newton takes it to be linear.
Expression with_tangent(const Expression& value, const Expression& tangent);

/// Within a tangent: `factor * change`, whose derivative is `factor` times that of `change`.
Expression scaled_change(const Expression& factor, const Expression& change);

/// Then its arguments are 1, the value and the tangent.
bool has_tangent(const Expression& node);
bool is_scaled_change(const Expression& node);

/// The same formulas as their values alone.
std::vector<Expression> without_tangents(std::span<const Expression> formulas);

}  // namespace etude::problem
