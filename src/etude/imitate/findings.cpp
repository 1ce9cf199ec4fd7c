#include "etude/imitate/findings.hpp"

#include <algorithm>
#include <cmath>

#include "etude/problem/values.hpp"

namespace etude::imitation {
namespace {

/// Multiplies the whole cost, so that its parts keep their proportions.
template <class Stage>
void scale_cost(Stage& stage, double factor) {
  for (auto* terms : {&stage.running_cost, &stage.integral_cost, &stage.terminal_cost}) {
    for (CostTerm& term : *terms) term.weight *= factor;
  }
  for (auto* rules :
       {&stage.start_constraints, &stage.path_constraints, &stage.terminal_constraints}) {
    for (Constraint& rule : *rules) rule.penalty *= factor;
  }
  if constexpr (requires { stage.phases; }) {
    for (Phase& phase : stage.phases) scale_cost(phase, factor);
  }
}

void add_values(Imitation& result, const Unknowns& unknowns, const FitOutcome& outcome) {
  const Intervals& intervals = outcome.intervals;
  const double factor = weight_factor(unknowns, outcome);
  const Vector factors = Vector::Ones(unknowns.size()) + (factor - 1) * unknowns.is_weight;
  result.normalised = intervals.free_scale && !outcome.kept;
  if (result.normalised) {
    // Penalties, and terminal weights that fixed ends left out, keep their size beside the rest.
    scale_cost(result.problem,
               unknowns.free_scale ? 1 / unknowns.weights_of(unknowns.given).norm() : factor);
  }
  const Vector finite = intervals.margin.array().isFinite().select(intervals.margin, 0.0);
  const double sag = (factor * unknowns.weights_of(finite)).squaredNorm() / 2;
  for (int i = 0; i < unknowns.size(); ++i) {
    const double value = factors[i] * outcome.values[i];
    // At unit norm, a weight that is nearly all of it falls as the others move either way.
    const double curved = result.normalised ? unknowns.is_weight[i] * std::abs(value) * sag : 0.0;
    const double margin = factors[i] * intervals.margin[i] + curved;
    problem::set_value(result.problem, unknowns.names[i], value);
    const double most = result.normalised && unknowns.is_weight[i] != 0.0 ? 1.0 : infinity;
    const Range interval{std::max({value - margin, unknowns.low[i], -most}),
                         std::min({value + margin, unknowns.high[i], most})};
    result.learned.push_back({unknowns.names[i], value, interval, std::isfinite(margin)});
  }
  for (const Vector& direction : intervals.blind_directions) {
    auto& named = result.blind_directions.emplace_back();
    for (int i = 0; i < unknowns.size(); ++i) {
      if (direction[i] != 0.0) named[unknowns.names[i]] = factors[i] * direction[i];
    }
  }
}

void add_errors(Imitation& result, const Evidence& evidence, const FitOutcome& outcome) {
  enum Row : std::uint8_t { squares, counts, held_out_squares, held_out_counts };
  Matrix sums = Matrix::Zero(4, evidence.spread.size());
  for (const int index : outcome.used) {
    if (!outcome.replays[index].solved) continue;
    sums.row(squares) += outcome.replays[index].squares;
    sums.row(counts) += evidence.demonstrations[index].counts;
    if (const auto held = outcome.held_out_squares.find(index);
        held != outcome.held_out_squares.end()) {
      sums.row(held_out_squares) += held->second;
      sums.row(held_out_counts) += evidence.demonstrations[index].counts;
    }
  }
  std::vector<std::string> names = result.problem.states;
  names.insert(names.end(), result.problem.controls.begin(), result.problem.controls.end());
  for (int i = 0; i < sums.cols(); ++i) {
    if (sums(counts, i) == 0.0) continue;
    result.errors.push_back({names[i], std::sqrt(sums(squares, i) / sums(counts, i)),
                             std::sqrt(sums(held_out_squares, i) / sums(held_out_counts, i))});
  }
}

Trajectory plan_of(const Problem& problem, const Demonstration& demonstration,
                   const Replay& replay) {
  const int steps = demonstration.steps;
  return {
      .time = Vector::LinSpaced(steps + 1, 0.0, steps * problem.dt()),
      .states = replay.plan.leftCols(std::ssize(problem.states)),
      .controls = replay.plan.topRightCorner(steps, std::ssize(problem.controls)),
      .signals = demonstration.signals.replicate((steps + 1) / demonstration.signals.rows(), 1)};
}

void add_demonstrations(Imitation& result, const Evidence& evidence, const FitOutcome& outcome) {
  using enum DemonstrationFit::Verdict;
  const Weighting weighting(evidence, outcome.replays, outcome.used);
  for (int index = 0; index < std::ssize(evidence.demonstrations); ++index) {
    const Replay& replay = outcome.replays[index];
    DemonstrationFit& each = result.demonstrations.emplace_back();
    each.held_out = outcome.held_out_squares.contains(index);
    each.verdict = !replay.solved                                    ? unsolved
                   : std::ranges::binary_search(outcome.used, index) ? used
                                                                     : misfit;
    each.misfit = replay.solved ? std::sqrt(weighting.misfit(index, replay)) : infinity;
    if (replay.solved) each.plan = plan_of(result.problem, evidence.demonstrations[index], replay);
  }
}

}  // namespace

double weight_factor(const Unknowns& unknowns, const FitOutcome& outcome) {
  const bool normalises = outcome.intervals.free_scale && !outcome.kept;
  return normalises ? 1 / unknowns.weights_of(outcome.values).norm() : 1.0;
}

Imitation findings(const Problem& problem, const Demonstrator& demonstrator,
                   const FitOutcome& outcome) {
  Imitation result;
  result.problem = problem;
  result.loss = loss_of(outcome.replays, outcome.used);
  result.history = outcome.history;
  result.kept = outcome.kept;
  result.converged = outcome.converged;
  add_values(result, demonstrator.unknowns(), outcome);
  add_errors(result, demonstrator.evidence(), outcome);
  add_demonstrations(result, demonstrator.evidence(), outcome);
  return result;
}

}  // namespace etude::imitation
