#include "etude/imitate/kinematics.hpp"

#include <algorithm>

#include "etude/imitate/ends.hpp"

namespace etude::imitation {
namespace {

/// A rate differs from a state's change over a step by the integrator's error. Its square may be
/// this share of the rate's own.
constexpr double most_rate_error = 0.1;

int rate_among(const Demonstrator& demonstrator, std::span<const Replay> replays,
               const Group& group, int state) {
  const Eigen::Index columns = demonstrator.evidence().spread.size();
  Vector misses = Vector::Zero(columns);
  double squares = 0.0;
  for (const int index : group) {
    const Matrix& plan = replays[index].plan;
    for (Eigen::Index k = 0; k + 1 < plan.rows(); ++k) {
      const double rate =
          (plan(k + 1, state) - plan(k, state)) / demonstrator.model().problem().dt();
      squares += rate * rate;
      for (int column = 0; column < columns; ++column) {
        const int j = demonstrator.variable_of(column);
        const double held =
            column < demonstrator.visible() ? (plan(k, j) + plan(k + 1, j)) / 2 : plan(k, j);
        misses[column] += (rate - held) * (rate - held);
      }
    }
  }
  misses[state] = infinity;
  Eigen::Index best = 0;
  return misses.minCoeff(&best) < most_rate_error * squares
             ? demonstrator.variable_of(static_cast<int>(best))
             : Kinematics::none;
}

}  // namespace

Kinematics::Kinematics(const Problem& problem, const Demonstrator& demonstrator,
                       std::span<const Replay> replays, const Group& group) {
  for (int state = 0; state < demonstrator.visible(); ++state) {
    rate_of.push_back(rate_among(demonstrator, replays, group, state));
  }
  std::vector<int> measured = steerable_states(problem);
  std::erase_if(measured, [&](int state) {
    return std::ranges::none_of(group, [&](int index) {
      return demonstrator.evidence().demonstrations[index].counts[state] > 0;
    });
  });
  positions = measured;
  std::erase_if(positions, [&](int state) { return std::ranges::count(rate_of, state) > 0; });
  if (positions.empty()) positions = measured;
}

const std::string& variable_name(const Demonstrator& demonstrator, int variable) {
  const Problem& problem = demonstrator.model().problem();
  const auto control = variable - std::ssize(problem.states);
  return control < 0 ? problem.states[variable] : problem.controls[control];
}

}  // namespace etude::imitation
