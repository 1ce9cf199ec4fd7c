#include "etude/plan/between_steps.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <unordered_set>

#include "etude/problem/depends_on_controls.hpp"
#include "etude/problem/robot/contacts.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/values.hpp"

namespace etude::plan {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The share of its own size by which a constraint may be broken between steps.
constexpr double dip_tolerance = 0.02;

/// A step of this many parts passes no post that is over a 20th as wide as the step is long.
constexpr int most_parts = 128;

/// A slack as the sum of what varies with the states or controls, and what does not.
struct SlackParts {
  SlackParts(const Expression& slack, const std::set<std::string>& variables) {
    std::unordered_set<const void*> varying;
    std::unordered_set<const void*> one_signed;  // positive, if constant factors are
    for (const Expression& node : in_dependency_order({&slack, 1})) {
      const auto terms = node.arguments();
      const auto among = [](const auto& set) {
        return [&set](const Expression& term) { return set.contains(term.id()); };
      };
      const Op op = node.op();
      if ((op == Op::name && variables.contains(node.name())) ||
          std::ranges::any_of(terms, among(varying))) {
        varying.insert(node.id());
      }
      const bool is_square = (op == Op::power && terms[1].op() == Op::number &&
                              std::fmod(terms[1].number(), 2) == 0) ||
                             (op == Op::multiply && terms[0].id() == terms[1].id());
      const bool keeps_sign = op == Op::add || op == Op::multiply || op == Op::divide ||
                              op == Op::power || op == Op::min || op == Op::max;
      if (!varying.contains(node.id()) || is_square || op == Op::sqrt || op == Op::abs ||
          (keeps_sign && std::ranges::all_of(terms, among(one_signed)))) {
        one_signed.insert(node.id());
      }
    }
    std::set<double> signs;
    for (std::vector<std::pair<Expression, double>> terms{{slack, 1.0}}; !terms.empty();) {
      const auto [term, sign] = terms.back();
      terms.pop_back();
      const Op op = term.op();
      if (!varying.contains(term.id())) {
        constant = constant + sign * term;
      } else if (op == Op::add || op == Op::subtract || op == Op::negate) {
        terms.emplace_back(term.arguments().back(), op == Op::add ? sign : -sign);
        if (op != Op::negate) terms.emplace_back(term.arguments().front(), sign);
      } else {
        signs.insert(one_signed.contains(term.id()) ? sign : 0.0);
      }
    }
    is_bounded = signs.size() == 1 && !signs.contains(0.0);
  }

  Expression constant;
  bool is_bounded;
};

}  // namespace

/// What the samples of one constraint show.
struct BetweenSteps::Tally {
  /// Takes three samples that are evenly spaced within a step.
  void add(int k, double first, double middle, double last) {
    const double least = std::min({first, middle, last});
    const double bend = first - 2 * middle + last;
    if (!std::isfinite(bend)) return;
    if (least < low) std::tie(low, step) = std::pair(least, k);
    high = std::max({high, first, middle, last});
    bulge = std::max(bulge, bend / 2);
    fall = std::max(fall, first - last);
    // That much below the samples is as low as a parabola or a distance's kink can reach.
    doubt = std::min(doubt, least - std::abs(bend));
  }

  double low = unlimited;
  double high = -unlimited;
  double doubt = unlimited;
  double bulge = 0.0;
  double fall = 0.0;
  double constant = 0.0;
  double tolerance = 0.0;
  int step = 0;
};

BetweenSteps::BetweenSteps(const Problem& problem, std::size_t moving_states) {
  const std::set<std::string> moving(problem.states.begin(),
                                     problem.states.begin() + static_cast<int>(moving_states));
  std::set<std::string> variables(problem.states.begin(), problem.states.end());
  variables.insert(problem.controls.begin(), problem.controls.end());
  std::vector<Expression> slacks;
  for (const Constraint& constraint : problem.path_constraints) slacks.push_back(constraint.slack);
  slacks = problem::resolve(problem, slacks);

  for (int rule = 0; rule < std::ssize(slacks); ++rule) {
    const Constraint& constraint = problem.path_constraints[rule];
    if (constraint.equality || std::isfinite(constraint.penalty)) continue;
    if (robot::holds_contact_forces(problem, constraint.slack)) continue;
    Watched watched{constraint.name, rule};
    bool moves = false;
    for (const Expression& node : in_dependency_order({&slacks[rule], 1})) {
      if (node.op() != Op::name) continue;
      moves = moves || moving.contains(node.name());
      const auto signal = std::ranges::find(problem.signals, node.name(), &Signal::name);
      if (signal != problem.signals.end())
        watched.signals.push_back(static_cast<int>(signal - problem.signals.begin()));
    }
    if (!moves) continue;
    const SlackParts parts(slacks[rule], variables);
    watched.is_bounded = parts.is_bounded;
    watched.reads_controls = problem::depends_on_controls(problem, slacks[rule]);
    watched_.push_back(std::move(watched));
    formulas_.insert(formulas_.end(), {slacks[rule], parts.constant});
  }
  for (int state = 0; std::cmp_less(state, moving_states); ++state) {
    const auto found = problem.bounds.find(problem.states[state]);
    if (found == problem.bounds.end()) continue;
    for (const bool upper : {false, true}) {
      if (std::isfinite(problem::constant(problem, upper ? found->second.high : found->second.low)))
        watched_.push_back({found->first, -1, state, upper});
    }
  }
}

std::vector<BetweenSteps::Tally> BetweenSteps::tally(StepSampler& sampler, integrate::Scheme scheme,
                                                     int parts, Rows lower, Rows upper,
                                                     const Matrix& signals) const {
  std::vector<Tally> tallies(watched_.size());
  std::array<Eigen::ArrayXXd, 3> samples;  // the last three, with a column for each that is watched
  std::vector<int> begins_broken(watched_.size());
  int first = 0;
  int part = 0;
  const auto take = [&](const Matrix& states, const Matrix& slacks) {
    std::ranges::rotate(samples, samples.begin() + 1);
    samples[2].resize(states.rows(), std::ssize(watched_));
    for (int c = 0; c < std::ssize(watched_); ++c) {
      const Watched& watched = watched_[c];
      const Rows bounds = (watched.upper ? upper : lower).from(first + 1);
      auto now = samples[2].col(c);
      if (watched.rule >= 0) now = slacks.col(2 * c);
      for (int k = 0; watched.rule < 0 && k < now.size(); ++k)
        now[k] = (watched.upper ? -1 : 1) * (states(k, watched.state) - bounds[k][watched.state]);
      if (part == 0) {
        begins_broken[c] = first == 0 && now[0] < 0 ? 1 : 0;
        const double constant = watched.rule >= 0 ? slacks.col(2 * c + 1).cwiseAbs().maxCoeff()
                                                  : std::abs(bounds[0][watched.state]);
        tallies[c].constant = std::max(tallies[c].constant, constant);
      }
      if (part == 0 || part % 2 == 1) continue;
      for (int k = begins_broken[c]; k < now.size(); ++k) {
        const auto jumps = [&](int i) {
          return signals(first + k, i) != signals(first + k + 1, i);
        };
        if (signals.rows() == 0 || std::ranges::none_of(watched.signals, jumps))
          tallies[c].add(first + k, samples[0](k, c), samples[1](k, c), now[k]);
      }
    }
    ++part;
  };
  double noise = 0.0;
  sampler.each_window([&](int first_step) {
    first = first_step;
    part = 0;
    sampler.sample(scheme, parts, take);
    const auto starts = sampler.starts().colwise();
    noise = std::max(noise, 1e-9 * (starts.maxCoeff() - starts.minCoeff()).maxCoeff());
  });

  // A post's size is its radius. A wall has none, so there it is how far the plan moves across it.
  for (std::size_t c = 0; c < tallies.size(); ++c) {
    Tally& each = tallies[c];
    const bool has_size = watched_[c].is_bounded && each.constant > 0;
    const double extent = std::max(each.high - each.low, 0.01 * each.constant);
    each.tolerance = has_size ? dip_tolerance * each.constant : dip_tolerance * extent + noise;
  }
  return tallies;
}

std::vector<Dip> BetweenSteps::dips(StepSampler& sampler, integrate::Scheme scheme, Rows lower,
                                    Rows upper, const Matrix& signals) const {
  if (watched_.empty()) return {};
  std::vector<Tally> tallies;
  const auto is_unsure = [](const Tally& each) {
    return each.doubt < -each.tolerance && each.doubt < 1.5 * each.low;
  };
  for (int parts = 2; parts <= 4 * most_parts; parts *= 4) {
    tallies = tally(sampler, scheme, parts, lower, upper, signals);
    if (std::ranges::none_of(tallies, is_unsure)) break;
  }
  std::vector<Dip> found;
  for (std::size_t c = 0; c < tallies.size(); ++c) {
    const auto& [name, rule, state, is_upper, is_bounded, reads_controls, read] = watched_[c];
    const Tally& each = tallies[c];
    if (each.low < -each.tolerance)
      found.push_back({name, rule, state, is_upper, each.step, -each.low, each.tolerance});
  }
  return found;
}

std::vector<Dip> BetweenSteps::possible_dips(StepSampler& sampler, integrate::Scheme scheme,
                                             Rows lower, Rows upper) const {
  if (watched_.empty()) return {};
  const std::vector<Tally> tallies = tally(sampler, scheme, 2, lower, upper, {});
  std::vector<Dip> found;
  for (std::size_t c = 0; c < tallies.size(); ++c) {
    const auto& [name, rule, state, is_upper, is_bounded, reads_controls, read] = watched_[c];
    const Tally& each = tallies[c];
    // One that reads a control holds only as a step begins, and may fall from there.
    const double depth = std::max(
        each.bulge, reads_controls && each.fall > each.tolerance ? 2 * each.tolerance : 0.0);
    if (depth > each.tolerance)
      found.push_back({name, rule, state, is_upper, 0, depth, each.tolerance});
  }
  return found;
}

// A dip falls with the square of the distance between check points.
void add_check_points(std::span<const Dip> dips, Refinement& refinement) {
  for (const Dip& dip : dips) {
    int& parts = (dip.rule < 0 ? refinement.bound_parts : refinement.constraint_parts)[dip.name];
    const double wanted = std::max(parts, 1) * std::max(2.0, std::sqrt(dip.depth / dip.tolerance));
    parts = static_cast<int>(
        std::bit_ceil(static_cast<unsigned>(std::ceil(std::min<double>(wanted, most_parts)))));
  }
}

}  // namespace etude::plan
