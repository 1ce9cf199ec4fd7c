#include "etude/practice/controlled_problem.hpp"

#include <algorithm>

namespace etude::practising {

Problem controlled_problem(const Method& method, const Problem& user) {
  // A fit's 95% interval, this many times as wide: the machine may have changed a little since.
  constexpr double widening = 3.0;
  Problem learned = method.learned_problem();
  learned.safe = user.safe;
  const auto is_uncertain = [](const Parameter& parameter) { return parameter.range.has_value(); };
  if (std::ranges::none_of(user.parameters, is_uncertain)) return learned;
  for (const Findings::Estimate& fitted : method.findings().parameters) {
    const auto own = std::ranges::find(learned.parameters, fitted.name, &Parameter::name);
    if (own == learned.parameters.end() || !own->range || !fitted.interval) continue;
    const double radius = widening * (fitted.interval->high - fitted.interval->low) / 2;
    const double centre = std::clamp(own->value, own->range->low, own->range->high);
    own->range = {std::max(own->range->low, centre - radius),
                  std::min(own->range->high, centre + radius)};
  }
  return learned;
}

}  // namespace etude::practising
