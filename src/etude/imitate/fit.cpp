#include "etude/imitate/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "etude/base/threads.hpp"
#include "etude/fit/bounded_step.hpp"
#include "etude/fit/levenberg_marquardt.hpp"
#include "etude/imitate/schur_complement.hpp"

namespace etude::imitation {
namespace {

constexpr int max_passes = 100;
constexpr double first_damping = 1e-7;  ///< all but Gauss-Newton, since the first guess is near

// The fit ends at these gains in chi-squared. 0.01 is a tenth of a standard error, squared.
constexpr double negligible_for_values = 0.01;
constexpr double negligible_for_ends = 0.05;     ///< for each demonstration
constexpr double negligible_discrepancy = 1e-3;  ///< or this share of what is more than noise
constexpr double stalled_ratio = 0.25;  ///< a small step with a lower gain ratio meets solver noise

// Sizes of a step, as shares of the unknowns' scales.
constexpr double negligible_step = 1e-9;
constexpr double small_step = 1e-6;
constexpr double step_to_retry = 1e-3;  ///< a smaller one would fail again where a solve has failed

/// The damped step of the values, of which those that press against their range stay there:
///
///     (H + damping * curvature + 1 / scale^2 + s s' / (s' w)) d = -gradient.
///
/// The last term, with the weights w and s = curvature * w, keeps a free scale where it is. The
/// step is 0 if that matrix is not positive definite.
Vector step_of_values(const SchurComplement& equations, const Unknowns& unknowns,
                      const Vector& values, double damping) {
  Matrix matrix = equations.hessian;
  matrix.diagonal() += damping * equations.curvature;
  // What the data say nothing of should not wander: a large change must gain a unit of chi-squared.
  matrix.diagonal() += unknowns.scales(values).cwiseAbs2().cwiseInverse();
  if (unknowns.free_scale) {
    const Vector weights = unknowns.weights_of(values);
    const Vector stiff = equations.curvature.cwiseProduct(weights);
    matrix += stiff * stiff.transpose() / stiff.dot(weights);
  }
  // Bounds that are further off shorten the whole step instead, which keeps its direction.
  const Vector open = Vector::Constant(values.size(), infinity);
  const fit::Box box{(values.array() <= unknowns.low.array()).select(0.0, -open),
                     (values.array() >= unknowns.high.array()).select(0.0, open)};
  const auto result = fit::bounded_step(std::move(matrix), -equations.gradient, box);
  return result ? result->step : Vector::Zero(values.size());
}

/// The largest share of the step, up to all of it, that stays in range and is no large change.
double share_allowed(const Unknowns& unknowns, const Vector& values, const Vector& step) {
  const Vector scales = unknowns.scales(values);
  double share = 1.0;
  for (int i = 0; i < step.size(); ++i) {
    // A hair past the bound, so that clipping puts the value exactly on it.
    const double room = step[i] > 0 ? unknowns.high[i] - values[i] : values[i] - unknowns.low[i];
    if (step[i] != 0.0)
      share = std::min(share, std::min(room * (1 + 1e-12), scales[i]) / std::abs(step[i]));
  }
  return share;
}

}  // namespace

struct Fitting::Step {
  Vector values;
  std::vector<Vector> end_changes;  ///< in the group's order; empty for the unsolved
  double gain_of_values = 0.0;      ///< how far the cost should fall, with the ends following
  double gain_of_ends = 0.0;        ///< and for the ends' own sake
  double size = 0.0;                ///< the largest change of anything, as a share of its scale
};

Fitting::Fitting(Demonstrator& demonstrator, Vector values, const Progress& progress)
    : demonstrator_(&demonstrator),
      progress_(&progress),
      values_(std::move(values)),
      replays_(demonstrator.evidence().demonstrations.size()) {}

void Fitting::for_each(const Group& group, const std::function<void(std::size_t)>& body) {
  const std::string stage = fmt::format("fitting, pass {}", ++passes_);
  std::atomic<std::size_t> done = 0;
  parallel_for(group.size(), [&](std::size_t i) {
    body(i);
    if (*progress_) (*progress_)(stage, ++done, group.size());
  });
}

void Fitting::refresh(const Group& group) {
  Group stale = group;
  std::erase_if(stale, [&](int index) {
    return replays_[index].values.size() > 0 && replays_[index].values == values_;
  });
  if (stale.empty()) return;
  const bool allowed = demonstrator_->assume(values_);
  for_each(stale, [&](std::size_t i) {
    Replay& replay = replays_[stale[i]];
    replay = allowed ? demonstrator_->replay(stale[i], {.ends = replay.ends, .earlier = &replay})
                     : Replay{.values = values_};
  });
}

Fitting::Step Fitting::propose(const Group& group, const Weighting& weighting, Moving moving,
                               double damping) const {
  const Unknowns& unknowns = demonstrator_->unknowns();
  const SchurComplement equations(*demonstrator_, replays_, group, weighting, values_, damping);
  Vector change = Vector::Zero(values_.size());
  Step step{.values = values_, .gain_of_ends = equations.gain_of_ends};
  if (moving == Moving::everything) {
    change = step_of_values(equations, unknowns, values_, damping);
    change *= share_allowed(unknowns, values_, change);
    step.values = unknowns.admissible(values_ + change);
  }
  step.gain_of_values = -change.dot(2 * equations.gradient + equations.hessian * change);
  step.size = change.cwiseQuotient(unknowns.scales(values_)).cwiseAbs().maxCoeff();
  for (const SchurComplement::Part& part : equations.parts) {
    Vector& ends = step.end_changes.emplace_back();
    if (part.response.size() == 0) continue;
    ends = part.response.leftCols(change.size()) * change + part.response.rightCols(1);
    step.size =
        std::max(step.size, ends.cwiseQuotient(demonstrator_->end_scales()).cwiseAbs().maxCoeff());
  }
  return step;
}

std::vector<Replay> Fitting::try_out(const Group& group, const Step& step) {
  std::vector<Replay> trial(group.size());
  if (!demonstrator_->assume(step.values)) return trial;
  for_each(group, [&](std::size_t i) {
    const Replay& now = replays_[group[i]];
    if (!now.solved) {
      trial[i] = step.size > step_to_retry ? demonstrator_->replay(group[i], {})
                                           : Replay{.values = step.values};
      return;
    }
    // One start that moves to where no plan exists must not hold back the others.
    for (const double share : {1.0, 0.0}) {
      const Vector ends = now.ends + share * step.end_changes[i];
      trial[i] = demonstrator_->replay(group[i], {.ends = ends, .earlier = &now});
      if (trial[i].solved) return;
    }
  });
  return trial;
}

double Fitting::cost_change(const Group& group, const Weighting& weighting,
                            const std::vector<Replay>& trial) const {
  double change = 0.0;
  for (std::size_t i = 0; i < group.size(); ++i) {
    change += weighting.cost(group[i], trial[i]) - weighting.cost(group[i], replays_[group[i]]);
  }
  return change;
}

double Fitting::cost_of_moving(const Group& group, const Vector& values) {
  Step step{.values = values};
  step.end_changes.assign(group.size(), Vector::Zero(demonstrator_->end_scales().size()));
  return cost_change(group, weighting(group), try_out(group, step));
}

void Fitting::move_to(const Group& group, const Vector& values) {
  values_ = values;
  refresh(group);
}

bool Fitting::descend(const Group& group, Moving moving) {
  refresh(group);
  if (std::ranges::none_of(group, [&](int index) { return replays_[index].solved; })) return false;
  const bool learning = moving == Moving::everything;
  if (learning && history_.empty()) history_.push_back({loss_of(replays_, group), values_});

  const auto try_step = [&](double damping) -> std::optional<fit::Trial> {
    const Weighting weights = weighting(group);
    const Step step = propose(group, weights, moving, damping);
    const double slack = negligible_discrepancy * weights.discrepancy().chi_squared;
    const bool settled = step.gain_of_values < negligible_for_values + slack;
    const bool ends_settled =
        step.gain_of_ends < negligible_for_ends * static_cast<double>(group.size()) + slack;
    if (!(step.size > negligible_step) || (settled && ends_settled)) return std::nullopt;

    std::vector<Replay> trial = try_out(group, step);
    const double gain = -cost_change(group, weights, trial);
    const double ratio = gain / (step.gain_of_values + step.gain_of_ends);
    const bool stalled = ratio < stalled_ratio && (settled || step.size < small_step);
    return fit::Trial{gain > 0.0, ratio, stalled,
                      [&, values = step.values, taken = std::move(trial)]() mutable {
                        values_ = values;
                        for (std::size_t i = 0; i < group.size(); ++i)
                          replays_[group[i]] = std::move(taken[i]);
                        if (learning) history_.push_back({loss_of(replays_, group), values_});
                      }};
  };
  double damping = first_damping;
  return fit::levenberg_marquardt(try_step, max_passes, damping);
}

double loss_of(std::span<const Replay> replays, const Group& group) {
  double total = 0.0;
  int count = 0;
  for (const int index : group) {
    if (!replays[index].solved) continue;
    total += replays[index].squares.sum();
    ++count;
  }
  return total / count;
}

}  // namespace etude::imitation
