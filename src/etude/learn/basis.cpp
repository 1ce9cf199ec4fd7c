#include "etude/learn/basis.hpp"

#include <algorithm>

#include "etude/learn/smooth_inputs.hpp"
#include "etude/problem/graph.hpp"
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

std::vector<Expression> simplified(std::span<const Expression> expressions) {
  return problem::rewrite(expressions, [](const Expression& node) {
    const auto is = [&](std::size_t argument, double value) {
      const Expression& operand = node.arguments()[argument];
      return operand.op() == Op::number && operand.number() == value;
    };
    const bool adds = node.op() == Op::add;
    const bool multiplies = node.op() == Op::multiply;
    const bool scales = multiplies || node.op() == Op::divide;
    if (((adds || node.op() == Op::subtract) && is(1, 0.0)) ||
        (scales && (is(0, 0.0) || is(1, 1.0))))
      return node.arguments()[0];
    if ((adds && is(0, 0.0)) || (multiplies && (is(1, 0.0) || is(0, 1.0))))
      return node.arguments()[1];
    return node;
  });
}

Basis::Basis(Structure plain, const Scales& data_scales)
    : user(plain.problem), scales(data_scales), structure_(std::move(plain)), fresh_(user) {
  structure_.problem = with_input_shapes(std::move(structure_.problem));
  for (const std::string& state : user.states) {
    const Expression middle = number(0.0);
    const Expression per_half_width = number(0.0);
    structure_.extents.push_back({middle.name(), per_half_width.name()});
    places_.push_back((Expression::named(state) - middle) * per_half_width);
  }
  if (user.receding) return;
  const double per_duration = scales.duration > 0.0 ? 1 / scales.duration : 0.0;
  progress_ = Expression(Op::min, {Expression::named("t") * number(per_duration), 1.0});
}

// With z a state's place over the reach:   1 / (1 + sum of max(z^2 - 1, 0)^3).
Expression Basis::fading(std::span<const int> states, double reach) const {
  Expression sum = 1.0;
  for (const int state : states) {
    const Expression squared = places_[state] * places_[state] * (1 / (reach * reach));
    sum = sum + Expression(Op::power, {Expression(Op::max, {squared - 1.0, 0.0}), 3.0});
  }
  return 1.0 / sum;
}

std::string Basis::fresh_name() { return fresh_(learned_prefix + std::to_string(names_++)); }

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
  return std::move(structure_);
}

}  // namespace etude::learn
