#pragma once

#include "etude/learn/fit.hpp"

namespace etude::learn {

/// Lets groups out of the model, and then others in, by their evidence on the tempered equations
/// about the present values. It gives each the prior variance that the data bear out, and so sets
/// `relevance` and `support`. `squares` is the part of the equations' sum that one state has.
///
/// Returns by how much the groups that left may raise that sum.
double select_groups(const Structure& structure, fit::NormalEquations normal, double squares,
                     Fit& fit);

}  // namespace etude::learn
