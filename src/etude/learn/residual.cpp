#include <algorithm>
#include <cmath>

#include "etude/base/random.hpp"
#include "etude/learn/basis.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/transform.hpp"

namespace etude::learn {
namespace {

// These keep the time to compile, to fit and to plan within bounds on a large problem.
constexpr std::size_t most_states_with_any_row = 8;
constexpr std::size_t most_terms = 4;
constexpr int most_units = 20;
constexpr int network_weights = 300;

constexpr int fewest_units = 4;  ///< a smaller network is not worth its cost

// A unit begins on its own input and about two more, with weights that keep it off its flat ends.
constexpr double inputs_at_first = 2.0;
constexpr double first_weight_spread = 0.8;
constexpr double weight_spread = 0.25;  ///< of the prior: a wider one lets units grow steep sooner

/// Of each term's prior, as a share of its state's rate. The evidence rescales it.
constexpr double term_spread = 0.2;

/// What a state is to the dynamics.
struct StateTraits {
  Expression rate;        ///< its change per second, under the controls as they act
  bool driven = false;    ///< a control acts on it
  bool felt = false;      ///< the dynamics depend on it, as they do not on a position in free space
  bool velocity = false;  ///< it is another state's rate
  bool angle = false;
  bool quaternion = false;
  bool defining = false;  ///< its rate is a state that is not measured, which that equation defines
  Expression seen = {};   ///< as residuals see it
};

std::vector<StateTraits> traits_of(Basis& basis, const Actuators& actuators) {
  const Problem& problem = basis.user;
  const std::vector<Expression> commanded = problem::resolve(problem, problem.dynamics);
  const std::vector<Expression> acting =
      substitute(commanded, [&](const std::string& name) -> std::optional<Expression> {
        const auto found = std::ranges::find(problem.controls, name);
        if (found == problem.controls.end()) return std::nullopt;
        return actuators.controls[found - problem.controls.begin()];
      });
  const std::set<std::string> felt = names_in(problem, commanded);
  const bool discrete = problem.integrator == Integrator::discrete;
  std::vector<StateTraits> traits;
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    const std::string& state = problem.states[i];
    const std::set<std::string> used = names_in(problem, {&commanded[i], 1});
    const auto is_state = [&](const Expression& e) {
      return e.op() == Op::name && e.name() == state;
    };
    const auto holds_state = [&](const auto& list) { return std::ranges::count(list, state) > 0; };
    traits.push_back({
        discrete ? (acting[i] - Expression::named(state)) / Expression::named("dt") : acting[i],
        std::ranges::any_of(problem.controls, [&](auto& name) { return used.contains(name); }),
        felt.contains(state),
        std::ranges::any_of(commanded, is_state),
        holds_state(problem.angles),
        std::ranges::any_of(problem.quaternions, holds_state),
        commanded[i].op() == Op::name && !discrete &&
            std::ranges::count(problem.states, commanded[i].name()) > 0 &&
            !problem::is_measured(problem, commanded[i].name()),
        // What the given dynamics do not depend on may matter, but only where that was seen.
        felt.contains(state) || holds_state(problem.angles)
            ? Expression::named(state)
            : basis.within_data(static_cast<int>(i)),
    });
  }
  return traits;
}

void split_sum(const Expression& sum, std::vector<Expression>& terms) {
  if (sum.op() == Op::add || sum.op() == Op::subtract) {
    for (const Expression& part : sum.arguments()) split_sum(part, terms);
  } else if (sum.op() != Op::number) {
    terms.push_back(sum);
  }
}

/// What a residual may depend on, each of about unit size.
struct Inputs {
  std::vector<Expression> all;
  std::vector<Expression> linear;  ///< those in which a straight line is safe to extend
};

Inputs inputs_of(Basis& basis, const std::vector<StateTraits>& traits, const Actuators& actuators) {
  Inputs inputs{actuators.standard, actuators.standard};
  const auto add = [&](const Expression& input, bool linear) {
    inputs.all.push_back(input);
    if (linear) inputs.linear.push_back(input);
  };
  for (int i = 0; i < std::ssize(traits); ++i) {
    const Expression& state = traits[i].seen;
    if (traits[i].angle) {
      add(Expression(Op::sin, {state}), true);
      add(Expression(Op::cos, {state}), true);
    } else if (!traits[i].quaternion) {
      const Expression centred = state - basis.number(basis.scales.centre[i]);
      add(centred * basis.number(1 / basis.scales.spread[i]), traits[i].felt);
    }
  }
  for (const auto& names : basis.user.quaternions) {  // the body's z axis, the same for q and -q
    const auto q = [&](int part) { return Expression::named(names[part]); };
    add(2.0 * (q(1) * q(3) + q(0) * q(2)), true);
    add(2.0 * (q(2) * q(3) - q(0) * q(1)), true);
    add(2.0 * (q(1) * q(1) + q(2) * q(2)), true);
  }
  if (!basis.user.receding) add(3.0 * basis.progress() - 1.5, true);
  return inputs;
}

// One hidden layer. Each unit begins on a few inputs, and the fit turns it to where it is of use.
// Its output is bounded, so far from the data it cannot run away. The weights on one input are a
// group, so that units grow steep along the few inputs that matter.
std::vector<Expression> add_units(Basis& basis, const std::vector<Expression>& inputs, int rows) {
  const int width = static_cast<int>(inputs.size());
  const int count = std::min(most_units, network_weights / (width + 1 + rows));
  if (count < fewest_units) return {};
  const int biases = basis.group({"", "", ModelLevel::fields, false, true});
  std::vector<int> groups(width);
  for (int& group : groups) group = basis.group({"", "", ModelLevel::fields, true, true});
  base::Random random(0, 0, "network");
  std::vector<Expression> units;
  for (int unit = 0; unit < count; ++unit) {
    Expression sum = basis.coefficient(biases, 1.0, random.normal());
    for (int i = 0; i < width; ++i) {
      const bool chosen = i == unit % width || random.uniform() * width < inputs_at_first;
      const double weight = chosen ? first_weight_spread * random.normal() : 0.0;
      sum = sum + basis.coefficient(groups[i], weight_spread, weight) * inputs[i];
    }
    units.push_back(soft_sign(sum));
  }
  return units;
}

Expression speed_of(const Problem& problem, const std::vector<StateTraits>& traits,
                    const Expression& floor) {
  Expression squares = floor;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    const Expression state = Expression::named(problem.states[i]);
    if (traits[i].velocity) squares = squares + state * state;
  }
  return root_of(squares);
}

}  // namespace

std::vector<Expression> add_residuals(Basis& basis, const Actuators& actuators) {
  const Problem& problem = basis.user;
  const std::vector<StateTraits> traits = traits_of(basis, actuators);
  const auto has_row = [&](const StateTraits& state) {
    return !state.quaternion && !state.defining &&
           (state.driven || traits.size() <= most_states_with_any_row);
  };
  const Inputs inputs = inputs_of(basis, traits, actuators);
  const int rows = static_cast<int>(std::ranges::count_if(traits, has_row));
  const std::vector<Expression> units = add_units(basis, inputs.all, rows);
  const bool several_velocities = std::ranges::count_if(traits, &StateTraits::velocity) > 1;
  const Expression speed = speed_of(problem, traits, 1e-4);

  std::vector<Expression> residuals(traits.size());
  for (int i = 0; i < std::ssize(traits); ++i) {
    if (!has_row(traits[i])) continue;
    Expression sum = 0.0;  // in units of the state's rate
    const auto add = [&](const char* part, ModelLevel level,
                         const std::vector<Expression>& features) {
      const int group = basis.group({part, problem.states[i], level, true, true});
      sum = sum + basis.weighted(group, features, term_spread);
    };
    std::vector<Expression> terms;
    if (problem.integrator != Integrator::discrete) split_sum(traits[i].rate, terms);
    if (terms.empty() || terms.size() > most_terms) terms = {traits[i].rate};
    const Expression per_rate = basis.number(1 / basis.scales.rate[i]);
    for (const Expression& term : terms) add("gain", ModelLevel::mechanisms, {term * per_rate});
    add("offset", ModelLevel::mechanisms, {1.0});
    if (traits[i].driven && !traits[i].angle) {
      const double size = std::hypot(basis.scales.centre[i], basis.scales.spread[i]);
      const Expression per_size = basis.number(1 / size);
      const Expression v = traits[i].seen * per_size;
      add("damping", ModelLevel::mechanisms, {v});
      add("drag", ModelLevel::mechanisms, {v * root_of(v * v + 1e-3)});
      if (traits[i].velocity && several_velocities) {
        add("drag", ModelLevel::mechanisms, {v * speed * per_size});
      }
      // Steps of three widths, which mix to a friction curve with or without a peak.
      add("friction", ModelLevel::mechanisms,
          {soft_sign(v * 50.0), soft_sign(v * 15.0), soft_sign(v * 4.0)});
    }
    if (!units.empty()) {
      add("coupling", ModelLevel::fields, inputs.linear);
      add("field", ModelLevel::fields, units);
    }
    residuals[i] = sum * basis.number(basis.scales.rate[i]);
  }
  return residuals;
}

}  // namespace etude::learn
