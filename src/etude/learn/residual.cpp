#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "etude/base/random.hpp"
#include "etude/learn/basis.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/values.hpp"

namespace etude::learn {
namespace {

// These keep the time to compile, to fit and to plan within bounds on a large problem.
constexpr std::size_t most_states_with_any_row = 8;
constexpr int most_units = 24;
constexpr int network_weights = 330;

constexpr int fewest_units = 4;  ///< a smaller network is not worth its cost

// A unit begins on its own input and about two more, with weights that keep it off its flat ends.
constexpr double inputs_at_first = 2.0;
constexpr double first_weight_spread = 0.8;
constexpr double weight_spread = 0.25;  ///< of the prior: a wider one lets units grow steep sooner

// Likewise for a wave, in radians over a place's spread: a few crests across the data.
constexpr double first_wave_number = 1.3;
constexpr double wave_spread = 0.5;

/// Of each term's prior, as a share of its state's rate. The evidence rescales it.
constexpr double term_spread = 0.2;

// How far a part holds, in ranges of the data. A physical law outlasts a free-form fit.
constexpr double field_reach = 1.25;
constexpr double law_reach = 3.0;

/// What a state is to the dynamics.
struct StateTraits {
  Expression rate;        ///< its change per second, under the controls as they act
  Expression drift;       ///< the same under `[guess]`
  bool driven = false;    ///< a control acts on it
  bool felt = false;      ///< the dynamics depend on it, as they do not on a position in free space
  bool velocity = false;  ///< it is another state's rate
  bool angle = false;
  bool quaternion = false;
  bool kinematic = false;  ///< its rate is another state
  bool defining = false;   ///< and that is not measured, so this equation defines it
};

std::vector<StateTraits> traits_of(Basis& basis, const Actuators& actuators) {
  const Problem& problem = basis.user;
  const bool discrete = problem.integrator == Integrator::discrete;
  std::vector<Expression> rates = simplified(problem::resolve(problem, problem.dynamics));
  const std::set<std::string> felt = names_in(problem, rates);
  for (std::size_t i = 0; discrete && i < rates.size(); ++i) {
    rates[i] = (rates[i] - Expression::named(problem.states[i])) / Expression::named("dt");
  }
  const std::vector<double> guess = problem::guess_of(problem);
  std::map<std::string, Expression> acting;
  std::map<std::string, Expression> resting;
  for (std::size_t j = 0; j < problem.controls.size(); ++j) {
    acting[problem.controls[j]] = actuators.controls[j];
    resting[problem.controls[j]] = basis.number(guess[j]);
  }
  const std::vector<Expression> acted = substitute(rates, acting);
  const std::vector<Expression> drifts = substitute(rates, resting);
  const auto name_of = [](const Expression& e) { return e.op() == Op::name ? e.name() : ""; };
  std::vector<StateTraits> traits;
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    const std::string& state = problem.states[i];
    const std::set<std::string> used = names_in(problem, {&rates[i], 1});
    const auto holds_state = [&](const auto& list) { return std::ranges::count(list, state) > 0; };
    const bool kinematic = std::ranges::count(problem.states, name_of(rates[i])) > 0;
    traits.push_back({
        acted[i],
        drifts[i],
        std::ranges::any_of(problem.controls, [&](auto& name) { return used.contains(name); }),
        felt.contains(state),
        std::ranges::count(rates, state, name_of) > 0,
        holds_state(problem.angles),
        std::ranges::any_of(problem.quaternions, holds_state),
        kinematic,
        kinematic && !problem::is_measured(problem, rates[i].name()),
    });
  }
  return traits;
}

/// What a free-form part may depend on, each of about unit size.
struct Inputs {
  std::vector<Expression> values;
  std::vector<int> states;  ///< those among them that the data's range limits
};

/// The controls, and the states that the given dynamics depend on; or else the others, and time.
Inputs inputs_of(Basis& basis, const std::vector<StateTraits>& traits, const Actuators& actuators,
                 bool felt) {
  Inputs inputs;
  if (felt) inputs.values = actuators.standard;
  const auto add = [&](const Expression& input) { inputs.values.push_back(input); };
  for (int i = 0; i < std::ssize(traits); ++i) {
    if (traits[i].felt != felt || traits[i].quaternion) continue;
    const Expression state = Expression::named(basis.user.states[i]);
    if (traits[i].angle) {
      add(Expression(Op::sin, {state}));
      add(Expression(Op::cos, {state}));
    } else {
      add((state - basis.number(basis.scales.centre[i])) *
          basis.number(1 / basis.scales.spread[i]));
      inputs.states.push_back(i);
    }
  }
  if (!felt && !basis.user.receding) add(3.0 * basis.progress() - 1.5);
  for (const auto& names : basis.user.quaternions) {  // the body's z axis, the same for q and -q
    if (!felt) break;
    const auto q = [&](int part) { return Expression::named(names[part]); };
    add(2.0 * (q(1) * q(3) + q(0) * q(2)));
    add(2.0 * (q(2) * q(3) - q(0) * q(1)));
    add(2.0 * (q(1) * q(1) + q(2) * q(2)));
  }
  return inputs;
}

// One hidden layer, of bounded units. The fit turns each to where it is of use, and the weights on
// one input are a group, so that units grow steep along the few inputs that matter. With `places`
// first inputs, a unit begins as a wave across those; otherwise as a soft step along a few inputs.
std::vector<Expression> add_units(Basis& basis, const std::vector<Expression>& inputs, int count,
                                  int places) {
  const int width = static_cast<int>(inputs.size());
  if (count < fewest_units || width == 0) return {};
  const int biases = basis.group({"", "", GroupKind::shape, true});
  std::vector<int> groups(width);
  for (int& group : groups) group = basis.group({"", "", GroupKind::shape, true});
  base::Random random(0, 0, "network");
  std::vector<Expression> units;
  for (int unit = 0; unit < count; ++unit) {
    const double bias = places > 0 ? random.uniform(0, 2 * std::numbers::pi) : random.normal();
    Expression sum = basis.coefficient(biases, 1.0, bias);
    for (int i = 0; i < width; ++i) {
      const bool chosen = i == unit % width || random.uniform() * width < inputs_at_first;
      double weight = chosen && places == 0 ? first_weight_spread * random.normal() : 0.0;
      if (i < places) weight = first_wave_number * random.normal();
      sum = sum + basis.coefficient(groups[i], i < places ? wave_spread : weight_spread, weight) *
                      inputs[i];
    }
    units.push_back(places > 0 ? Expression(Op::sin, {sum}) : soft_sign(sum));
  }
  return units;
}

/// Free-form parts of one kind: a term in each input, and a network.
struct Field {
  std::vector<Expression> linear;
  std::vector<Expression> units;
  Expression fading;
};

/// One of what the given dynamics depend on, and one of the place and time too.
std::array<Field, 2> add_fields(Basis& basis, const std::vector<StateTraits>& traits,
                                const Actuators& actuators, int rows) {
  const Inputs felt = inputs_of(basis, traits, actuators, true);
  const Inputs places = inputs_of(basis, traits, actuators, false);
  Inputs all = places;
  all.values.insert(all.values.end(), felt.values.begin(), felt.values.end());
  all.states.insert(all.states.end(), felt.states.begin(), felt.states.end());
  const int count =
      std::min(most_units, network_weights / (static_cast<int>(all.values.size()) + 1 + rows));
  const int placed = places.states.empty() ? 0 : 2 * count / 3;
  return {Field{felt.values, add_units(basis, felt.values, count - placed, 0),
                basis.fading(felt.states, field_reach)},
          Field{places.values,
                add_units(basis, all.values, placed, static_cast<int>(places.states.size())),
                basis.fading(all.states, field_reach)}};
}

Expression speed_of(const Problem& problem, const std::vector<StateTraits>& traits) {
  Expression squares = 1e-4;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    const Expression state = Expression::named(problem.states[i]);
    if (traits[i].velocity) squares = squares + state * state;
  }
  return root_of(squares);
}

/// What is added to one state's rate, in units of that rate's scale.
Expression residual_of(Basis& basis, const std::vector<StateTraits>& traits, int i,
                       const std::array<Field, 2>& fields) {
  const StateTraits& state = traits[i];
  const auto part = [&](const char* name, GroupKind kind, const std::vector<Expression>& features) {
    if (features.empty()) return Expression(0.0);
    const int group = basis.group(
        {name, basis.user.states[i], state.kinematic ? GroupKind::unlikely : kind, true});
    return basis.weighted(group, features, term_spread);
  };
  const Expression per_rate = basis.number(1 / basis.scales.rate[i]);
  Expression sum = part("gain", GroupKind::mechanism, {state.rate * per_rate});
  sum = sum + part("offset", GroupKind::mechanism, {1.0});
  if (state.driven) sum = sum + part("gain", GroupKind::mechanism, {state.drift * per_rate});
  if (state.driven && !state.angle) {
    const GroupKind kind = state.felt ? GroupKind::mechanism : GroupKind::unlikely;
    const Expression per_size =
        basis.number(1 / std::hypot(basis.scales.centre[i], basis.scales.spread[i]));
    const Expression v = Expression::named(basis.user.states[i]) * per_size;
    Expression losses = part("damping", kind, {v});
    losses = losses + part("drag", kind, {v * root_of(v * v + 1e-3)});
    if (state.velocity && std::ranges::count_if(traits, &StateTraits::velocity) > 1) {
      losses = losses + part("drag", kind, {v * speed_of(basis.user, traits) * per_size});
    }
    // Steps of three widths, which mix to a friction curve with or without a peak.
    losses = losses +
             part("friction", kind, {soft_sign(v * 50.0), soft_sign(v * 15.0), soft_sign(v * 4.0)});
    sum = sum + losses * basis.fading({&i, 1}, state.felt ? law_reach : field_reach);
  }
  // Unlike a coupling, this leaves at rest what the given model does, as understeer does a car.
  sum = sum + part("varying gain", GroupKind::mechanism, fields[0].linear) * state.rate * per_rate *
                  fields[0].fading;
  for (const GroupKind kind : {GroupKind::field, GroupKind::unlikely}) {
    const Field& field = kind == GroupKind::field ? fields[0] : fields[1];
    const Expression coupling = part("coupling", kind, field.linear);
    sum = sum + (coupling + part("field", kind, field.units)) * field.fading;
  }
  return sum;
}

}  // namespace

std::vector<Expression> add_residuals(Basis& basis, const Actuators& actuators) {
  const std::vector<StateTraits> traits = traits_of(basis, actuators);
  const auto has_row = [&](const StateTraits& state) {
    return !state.quaternion && !state.defining &&
           (state.driven || traits.size() <= most_states_with_any_row);
  };
  const std::array<Field, 2> fields = add_fields(
      basis, traits, actuators, static_cast<int>(std::ranges::count_if(traits, has_row)));
  std::vector<Expression> residuals(traits.size());
  for (int i = 0; i < std::ssize(traits); ++i) {
    if (!has_row(traits[i])) continue;
    const Expression sum = residual_of(basis, traits, i, fields);
    residuals[i] = sum * basis.number(basis.scales.rate[i]);
  }
  return residuals;
}

}  // namespace etude::learn
