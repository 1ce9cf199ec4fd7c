#include <algorithm>
#include <array>
#include <cmath>

#include "etude/learn/basis.hpp"
#include "etude/problem/values.hpp"

// A control passes through a static curve, then a second-order servo with backlash and a rate
// limit, and is then mixed with the others. All is in units of the control's scale, about [guess].

namespace etude::learn {
namespace {

constexpr std::size_t most_mixed_controls = 8;
constexpr int knots = 6;  ///< on each side of the curve, at equal ratios up to past the usual peak

constexpr double first_knot = 0.7;
constexpr double last_knot = 1.4;   ///< in peaks
constexpr double knot_width = 0.3;  ///< as a share of its place, so that neighbouring hinges blend
constexpr std::array dead_zone_widths{0.03, 0.08, 0.2, 0.5};  ///< they mix to any width between

// The priors' standard deviations. The evidence rescales each, so they matter only for the first
// episodes: a wider one finds a large error sooner, and fits more noise.
constexpr double gain_spread = 0.3;
constexpr double minor_spread = 0.1;  ///< of saturation, offset, crosstalk and fading
constexpr double play_spread = 0.05;  ///< of a dead zone and of backlash

Expression fourth_power(const Expression& x) {
  const Expression square = x * x;
  return square * square;
}

Expression fourth_root(const Expression& x) { return root_of(root_of(x)); }

// Each feature is 0 at [guess], so that a machine at rest there stays at rest.
Expression add_curve(Basis& basis, const std::string& control, const Expression& command,
                     double zero, double peak) {
  std::vector<Expression> steps;
  const Expression from_zero = command - basis.number(zero);
  for (const double width : dead_zone_widths) {
    const double at_rest = -zero / std::hypot(width, zero);
    steps.push_back(soft_sign(from_zero * (1 / width)) - basis.number(at_rest));
  }
  std::vector<Expression> hinges;
  for (int i = 0; i < knots; ++i) {
    const double knot = first_knot * std::pow(last_knot * peak / first_knot, i / (knots - 1.0));
    const double width = knot_width * knot;
    const Expression place = basis.number(knot);
    const Expression softness = basis.number(width * width);
    const Expression at_rest = basis.number(std::hypot(knot, width) - knot);
    for (const Expression& past : {command - place, -command - place}) {
      hinges.push_back(past + root_of(past * past + softness) - at_rest);
    }
  }
  const Expression dead_zone =
      basis.weighted(basis.group({"dead zone", control}), steps, play_spread);
  return command + dead_zone +
         basis.weighted(basis.group({"saturation", control}), hinges, minor_spread);
}

// With the error e = input - position:   pull' = e + carry (pull - e)
//                                        position' = position + limit(b slack(pull'))
// For carry in [0, 1) and b in (0, 1] this is stable at any dt. Without a carry, a slack and a
// limit it is a first-order lag, with one state. The output mixes the input with both states, which
// gives the zeros that stand for a short dead time.
Expression add_servo(Basis& basis, const std::string& control, const Expression& input, double peak,
                     std::vector<Expression>& next) {
  // The search for a lag begins at three quarters of a segment, with a rate limit that acts from
  // half the usual peak on. Its ranges allow a lag twenty times as slow.
  const double steps_of_lag = std::clamp(0.75 * basis.scales.segment, 1.5, 12.0);
  const int shape = basis.group({"", control, GroupKind::shape});
  const auto logarithmic = [&](double spread, double centre, double low, double high) {
    const Range range{std::log(low), std::log(high)};
    return Expression(Op::exp, {basis.coefficient(shape, spread, std::log(centre), range)});
  };
  const auto part = [&](const char* name, double spread, double most) {
    return basis.coefficient(basis.group({name, control}), spread, 0.0, {0.0, most});
  };
  const Expression b = logarithmic(1.0, 1 / steps_of_lag, 0.05 / steps_of_lag, 1.0);
  const Expression slowness = logarithmic(1.5, 2 * steps_of_lag / peak, 1e-3, 1e3);
  const Expression trailing = part("lag", 1.0, 2.5);
  const Expression carried_steps = part("lag", steps_of_lag / 3, 10 * steps_of_lag);
  const Expression play = part("backlash", play_spread, 1.0);
  const Expression limited = part("rate limit", 1.0, 1.0);

  const Expression position = basis.hidden_state(basis.group({"starting value", control}));
  const Expression pull = basis.hidden_state();
  const Expression error = input - position;
  const Expression carried = carried_steps / (1.0 + carried_steps) * (pull - error);
  const Expression next_pull = error + carried;
  const Expression slack =
      carried - play * next_pull / fourth_root(fourth_power(next_pull) + fourth_power(play) + 1e-6);
  const Expression wanted = error + slack;
  const Expression limit = 1.0 / fourth_root(1.0 + fourth_power(slowness * b * wanted));
  const Expression excess = slack + limited * wanted * (limit - 1.0);  // over a first-order lag
  next.insert(next.end(), {position + b * (error + excess), next_pull});
  return input - trailing * error + (1.0 - trailing + basis.coefficient(shape, 0.5)) * excess;
}

}  // namespace

Actuators add_actuators(Basis& basis) {
  const std::vector<std::string>& controls = basis.user.controls;
  const std::vector<double> trim = problem::guess_of(basis.user);
  Actuators result;
  std::vector<Expression> outputs;
  std::vector<Expression> trims;
  for (int j = 0; j < std::ssize(controls); ++j) {
    const double scale = basis.scales.controls[j];
    const double peak = basis.scales.peaks[j];
    trims.push_back(basis.number(trim[j] / scale));
    const Expression command = Expression::named(controls[j]) * basis.number(1 / scale) - trims[j];
    const Expression curved = add_curve(basis, controls[j], command, -trim[j] / scale, peak);
    outputs.push_back(add_servo(basis, controls[j], curved, peak, result.next));
  }
  for (int j = 0; j < std::ssize(controls); ++j) {
    const auto part = [&](const char* name, const std::vector<Expression>& features, double size) {
      return basis.weighted(basis.group({name, controls[j]}), features, size);
    };
    const Expression whole = outputs[j] + trims[j];
    Expression acting = outputs[j] + part("gain", {whole}, gain_spread);
    acting = acting + part("offset", {1.0}, minor_spread);
    if (controls.size() > 1 && controls.size() <= most_mixed_controls) {
      std::vector<Expression> others;
      for (int other = 0; other < std::ssize(controls); ++other) {
        if (other != j) others.push_back(outputs[other]);
      }
      acting = acting + part("crosstalk", others, minor_spread);
    }
    if (!basis.user.receding) {
      const Expression& time = basis.progress();
      acting = acting + part("fading", {time * whole, time * time * whole}, minor_spread);
    }
    result.standard.push_back(acting);
    result.controls.push_back((acting + trims[j]) * basis.number(basis.scales.controls[j]));
  }
  return result;
}

}  // namespace etude::learn
