#include "etude/imitate/candidate_terms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "etude/base/statistics.hpp"

namespace etude::imitation {
namespace {

// More bumps can show finer shapes, and a fit's work grows with the square of their number. How
// smooth the term is does not rest on these, but on its ridge.
constexpr int bumps_in_time = 24;
constexpr int most_bumps_in_time = 200;  ///< over all the positions
constexpr int bumps_on_line = 16;
constexpr int bumps_on_plane = 8;  ///< along each axis
constexpr int bumps_of_flow = 6;   ///< likewise, for each of its two fields
constexpr int fewest_bumps = 4;

constexpr std::size_t most_positions = 3;  ///< that fields lie over: those with the largest errors
constexpr double unequal_durations = 1.1;  ///< from this ratio on, they show how force scales

class Candidates {
 public:
  Candidates(const Problem& problem, const Demonstrator& demonstrator, const Kinematics& kinematics,
             std::span<const Replay> replays, const Group& group)
      : problem_(problem),
        demonstrator_(demonstrator),
        kinematics_(kinematics),
        low_(Vector::Constant(demonstrator.visible(), infinity)),
        high_(-low_),
        errors_(Vector::Zero(low_.size())) {
    const Evidence& evidence = demonstrator.evidence();
    for (const int index : group) {
      const Demonstration& demonstration = evidence.demonstrations[index];
      steps_.push_back(demonstration.steps);
      for (int state = 0; state < low_.size(); ++state) {
        const bool measured = demonstration.counts[state] > 1;
        for (const double x : (measured ? demonstration.samples : replays[index].plan).col(state)) {
          low_[state] = std::fmin(low_[state], x);
          high_[state] = std::fmax(high_[state], x);
        }
        errors_[state] += replays[index].squares[state] / std::pow(evidence.spread[state], 2);
      }
    }
  }

  /// A force on each position, which depends on the share of the time that has passed.
  void add_forces() {
    if (problem_.receding || kinematics_.positions.empty()) return;
    const double steps = base::upper_median(steps_);
    const int bumps =
        std::max(fewest_bumps,
                 std::min({bumps_in_time, static_cast<int>(steps / 2),
                           most_bumps_in_time / static_cast<int>(kinematics_.positions.size())}));
    SmoothTerm term;
    term.form = fmt::format("a force on {} that varies with time", listed(kinematics_.positions));
    term.usual_duration = steps * problem_.dt();
    for (const int state : kinematics_.positions) {
      term.fields.push_back(
          {{Axis(Axis::time, 0.0, 1.0, bumps)}, state, (low_[state] + high_[state]) / 2});
    }
    // A force works against a cost on speed, on acceleration, or on the position itself.
    const auto [shortest, longest] = std::ranges::minmax(steps_);
    for (const int stretch : {2, 4, 0}) {
      term.stretch = stretch;
      terms.push_back(term);
      if (longest < unequal_durations * shortest) break;
    }
  }

  void add_fields() {
    std::vector<int> states = kinematics_.positions;
    std::erase_if(states, [&](int state) { return !moves(state); });
    std::ranges::stable_sort(states, {}, [&](int state) { return -errors_[state]; });
    states.resize(std::min(states.size(), most_positions));
    std::ranges::sort(states);
    if (states.size() == 1) add_over({states[0]});
    for (std::size_t i = 0; i < states.size(); ++i) {
      for (std::size_t j = i + 1; j < states.size(); ++j) add_over({states[i], states[j]});
    }
  }

  std::vector<SmoothTerm> terms;

 private:
  [[nodiscard]] bool moves(int state) const {
    constexpr double rounding = 1e-6;
    return state != Kinematics::none && state < low_.size() &&
           high_[state] - low_[state] > rounding * demonstrator_.evidence().spread[state];
  }

  [[nodiscard]] std::string listed(std::span<const int> variables) const {
    std::vector<std::string> names;
    for (const int variable : variables) names.push_back(variable_name(demonstrator_, variable));
    return fmt::to_string(fmt::join(names, names.size() == 2 ? " and " : ", "));
  }

  [[nodiscard]] Field field_over(std::span<const int> states, int bumps) const {
    Field field;
    for (const int state : states) {
      field.axes.emplace_back(state, low_[state], high_[state],
                              states.size() == 1 ? bumps_on_line : bumps);
    }
    return field;
  }

  SmoothTerm& add(const std::string& form, std::span<const int> states) {
    SmoothTerm& term = terms.emplace_back();
    term.form = fmt::format("{} that varies with {}", form, listed(states));
    term.fields.push_back(field_over(states, bumps_on_plane));
    return term;
  }

  void add_over(const std::vector<int>& states) {
    add("a cost", states);
    const std::vector<CostTerm>& running = demonstrator_.model().problem().running_cost;
    for (int i = 0; i < std::ssize(running); ++i) {
      const bool is_own =
          std::ranges::count(problem_.running_cost, running[i].name, &CostTerm::name) > 0;
      if (is_own) add(fmt::format("a factor on '{}'", running[i].name), states).scaled = i;
    }
    std::vector<int> rates;
    for (const int state : states) rates.push_back(kinematics_.rate_of[state]);
    if (std::ranges::all_of(rates, [&](int rate) { return moves(rate); })) add("a cost", rates);
    // Along one position, a flow would only depend on the ends.
    if (states.size() == 1 || std::ranges::count(rates, Kinematics::none) > 0) return;
    SmoothTerm& flow = add("a preferred direction", states);
    flow.fields.assign(rates.size(), field_over(states, bumps_of_flow));
    for (std::size_t i = 0; i < rates.size(); ++i) flow.fields[i].carrier = rates[i];
  }

  const Problem& problem_;
  const Demonstrator& demonstrator_;
  const Kinematics& kinematics_;
  Vector low_;  ///< of each state
  Vector high_;
  Vector errors_;
  std::vector<double> steps_;
};

}  // namespace

std::vector<SmoothTerm> candidate_terms(const Problem& problem, const Demonstrator& demonstrator,
                                        const Kinematics& kinematics,
                                        std::span<const Replay> replays, const Group& group) {
  Candidates candidates(problem, demonstrator, kinematics, replays, group);
  candidates.add_forces();
  candidates.add_fields();
  return std::move(candidates.terms);
}

}  // namespace etude::imitation
