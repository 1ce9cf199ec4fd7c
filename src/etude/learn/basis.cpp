#include "etude/learn/basis.hpp"

#include <algorithm>

#include "etude/learn/smooth_inputs.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/transform.hpp"

namespace etude::learn {

std::set<std::string> names_in(const Problem& problem, std::span<const Expression> expressions) {
  std::set<std::string> names;
  for (const Expression& node : in_dependency_order(problem::resolve(problem, expressions))) {
    if (node.op() == Op::name) names.insert(node.name());
  }
  return names;
}

Basis::Basis(const Problem& problem, const Scales& data_scales)
    : user(problem), scales(data_scales), structure_(plain_structure(problem)), fresh_(problem) {
  structure_.problem = with_input_shapes(std::move(structure_.problem));
  if (problem.receding) return;
  const double per_duration = scales.duration > 0.0 ? 1 / scales.duration : 0.0;
  progress_ = Expression(Op::min, {Expression::named("t") * number(per_duration), 1.0});
}

// With z from -1 to 1 across the data:   centre + (x - centre) / (1 + max(z^2 - 1, 0)^3).
Expression Basis::within_data(int state) {
  const Expression x = Expression::named(user.states[state]);
  const Expression middle = number(0.0);
  const Expression per_half_width = number(0.0);
  structure_.extents.push_back({state, middle.name(), per_half_width.name()});
  const Expression z = (x - middle) * per_half_width;
  const Expression beyond(Op::max, {z * z - 1.0, 0.0});
  const Expression centre = number(scales.centre[state]);
  return centre + (x - centre) / (1.0 + Expression(Op::power, {beyond, 3.0}));
}

std::string Basis::fresh_name() { return fresh_("_learned_" + std::to_string(names_++)); }

int Basis::group(CoefficientGroup group) {
  structure_.groups.push_back(std::move(group));
  return static_cast<int>(structure_.groups.size()) - 1;
}

Expression Basis::number(double value) {
  structure_.problem.parameters.push_back({fresh_name(), value});
  return Expression::named(structure_.problem.parameters.back().name);
}

Expression Basis::coefficient(int group, double spread, double centre, Range range) {
  Expression result = number(centre);
  structure_.coefficients.push_back({result.name(), group, centre, spread, range});
  return result;
}

Expression Basis::hidden_state(int start_group) {
  const std::string name = fresh_name();
  problem::add_hidden_state(structure_.problem, name);
  if (start_group >= 0) {
    const Expression start = coefficient(start_group, 1.0);
    structure_.coefficients.back().start_of = name;
    structure_.problem.starts[name] = {start, start};
  }
  return Expression::named(name);
}

Expression Basis::weighted(int group, std::span<const Expression> features, double spread) {
  Expression sum = 0.0;
  for (const Expression& feature : features) sum = sum + coefficient(group, spread) * feature;
  return sum;
}

Structure Basis::finish(std::vector<Expression> next) {
  structure_.problem.dynamics = std::move(next);
  structure_.problem.integrator = Integrator::discrete;
  structure_.problem.substeps = 0;
  std::ranges::stable_sort(structure_.coefficients, {}, [&](const Coefficient& coefficient) {
    return structure_.groups[coefficient.group].level;
  });
  return std::move(structure_);
}

}  // namespace etude::learn
