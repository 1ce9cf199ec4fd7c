#include "etude/problem/starts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "etude/base/random.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/start_rotations.hpp"

namespace etude {
namespace {

/// Where the start keeps a state or a signal.
double& slot_of(const Problem& problem, Start& start, const std::string& name) {
  const auto state = std::ranges::find(problem.states, name);
  if (state != problem.states.end()) return start.states[state - problem.states.begin()];
  const auto signal = std::ranges::find(problem.signals, name, &Signal::name);
  if (signal != problem.signals.end()) return start.signals[signal - problem.signals.begin()];
  const auto visible = problem::visible_names(problem);
  throw InputError(problem::unknown_name(
      "state or signal", name, problem::joined({visible, problem::names_of(problem.signals)})));
}

/// Each entry of `[starts]` is `pick(low, high)`.
template <class Pick>
Start start_from_ranges(const Problem& problem, problem::Evaluator& evaluator, const Pick& pick) {
  Start start{Vector::Zero(std::ssize(problem.states)), Vector(std::ssize(problem.signals))};
  std::ranges::transform(problem.signals, start.signals.data(), &Signal::value);
  for (const auto& [name, interval] : problem.starts) {
    const double low = evaluator(interval.low);
    const double high = evaluator(interval.high);
    const double value = low == high ? low : pick(low, high);
    if (!std::isfinite(value)) throw InputError(fmt::format("starts.{}: it is {}", name, value));
    slot_of(problem, start, name) = value;
  }
  return start;
}

/// A quaternion that nobody set is no rotation, with its scalar first.
void normalise_quaternions(const Problem& problem, Start& start,
                           const std::map<std::string, double>& given) {
  for (const auto& names : problem.quaternions) {
    double length = 0.0;
    for (const std::string& name : names)
      length = std::hypot(length, slot_of(problem, start, name));
    if (length > 0) {
      for (const std::string& name : names) slot_of(problem, start, name) /= length;
    } else if (given.contains(names[0])) {
      throw InputError(fmt::format("the quaternion {} has length 0", fmt::join(names, ", ")));
    } else {
      slot_of(problem, start, names[0]) = 1.0;
    }
  }
}

}  // namespace

Start make_start(const Problem& problem, const std::map<std::string, double>& given) {
  if (problem::has_unmerged_phases(problem)) {
    return make_start(problem::in_phase(problem, problem.phases[0]), given);
  }
  problem::Evaluator evaluator(problem);
  Start start = start_from_ranges(problem, evaluator,
                                  [](double low, double high) { return std::midpoint(low, high); });
  for (const auto& [name, value] : given) {
    slot_of(problem, start, name) = value;
    if (!std::isfinite(value)) {
      throw InputError(fmt::format("the start of {} is {}, but must be finite", name, value));
    }
  }
  normalise_quaternions(problem, start, given);
  problem::place_rotations(problem, start);
  return start;
}

Start draw_start(const Problem& problem, std::uint64_t seed, std::uint64_t index) {
  if (problem::has_unmerged_phases(problem)) {
    return draw_start(problem::in_phase(problem, problem.phases[0]), seed, index);
  }
  constexpr int attempts = 100'000;
  base::Random random(seed, index, "start");
  problem::Evaluator evaluator(problem);
  auto broken = problem.start_requirements.end();
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Start start = start_from_ranges(
        problem, evaluator, [&](double low, double high) { return random.uniform(low, high); });
    normalise_quaternions(problem, start, {});
    broken = std::ranges::find_if(problem.start_requirements, [&](const Expression& condition) {
      return evaluator(condition, [&](const std::string& name) {
               return name == "t" ? 0.0 : slot_of(problem, start, name);
             }) == 0;
    });
    if (broken != problem.start_requirements.end()) continue;
    problem::place_rotations(problem, start);
    return start;
  }
  throw InputError(
      fmt::format("starts.require: none of {} draws met them all; the last broke \"{}\"", attempts,
                  grammar::excerpt(*broken, 200)));
}

}  // namespace etude
