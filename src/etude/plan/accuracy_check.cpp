#include "etude/plan/accuracy_check.hpp"

#include <fmt/format.h>

#include <cmath>

#include "etude/problem/flow.hpp"
#include "etude/problem/transform.hpp"

namespace etude::plan {
namespace {

using integrate::Family;
using integrate::Scheme;

/// Whether an error is too large to call a plan converged, when no finer scheme may be taken.
/// Those who choose Euler's method expect its error, so it counts only where a step is so long
/// beside a mode that it overshoots by half, and where that shows in the plan.
bool is_wrong(const IntegrationError& error, Scheme scheme, StepSampler& sampler) {
  if (scheme.family != Family::euler) return error.sum > 10 * integration_tolerance * error.range;
  return error.largest > 0.05 * error.range && sampler.fastest_mode().rate > 1.5 * scheme.substeps;
}

}  // namespace

AccuracyCheck::AccuracyCheck(const Problem& problem) : problem_(problem) {
  const std::optional<Expression> flow = problem::flow_in(problem::next_states(problem));
  if (!flow) return;
  flow_ = *flow;
  between_.emplace(problem, problem::moving_states(flow_));
  sampler_.emplace(problem, flow_, between_->formulas());
}

bool AccuracyCheck::can_refine() const {
  return !problem_.algebraic.empty() || problem::is_automatic(flow_);
}

Scheme AccuracyCheck::scheme_under(const Refinement& refinement) const {
  return problem::is_automatic(flow_) ? problem::scheme_of(refinement) : problem::scheme_of(flow_);
}

void AccuracyCheck::adopt(Scheme scheme, Refinement& refinement) const {
  if (!problem::is_automatic(flow_)) return;
  refinement.implicit = scheme.is_implicit();
  refinement.substeps = scheme.substeps;
}

// Radau's polynomial swings about a fast mode, so there check points lie at the ends of substeps.
void AccuracyCheck::impose(std::span<const Dip> dips, Refinement& refinement) const {
  add_check_points(dips, refinement);
  for (const Dip& dip : dips) {
    const int parts =
        (dip.rule < 0 ? refinement.bound_parts : refinement.constraint_parts)[dip.name];
    adopt({scheme_under(refinement).family,
           std::max(refinement.substeps, refinement.implicit ? parts : parts / 32)},
          refinement);
  }
}

// Two iterations fewer must find the roots too, since those within a step are not looked at.
Verdict AccuracyCheck::roots(const Task& task, const Trajectory& steps, Refinement refinement) {
  constexpr int most_iterations = 100;
  if (problem_.algebraic.empty()) return {refinement};
  const int count = steps.steps();
  Matrix points(count, steps.states.cols() + steps.controls.cols() + steps.signals.cols() + 1);
  points << steps.states.topRows(count), steps.controls, steps.signals.topRows(count),
      steps.time.head(count);
  const auto roots_after = [&](int iterations) {
    if (!unknowns_.contains(iterations)) {
      std::vector<Expression> names;
      for (const Formula& unknown : problem_.algebraic)
        names.push_back(Expression::named(unknown.name));
      problem_.refinement.root_iterations = iterations;
      unknowns_.try_emplace(iterations, problem_, names);
    }
    Matrix values;
    unknowns_.at(iterations).evaluate(task.parameters, points, values);
    return values;
  };
  Verdict verdict{refinement};
  for (int iterations = refinement.root_iterations; iterations <= most_iterations;
       iterations *= 2) {
    Eigen::Index step = 0;
    Eigen::Index unknown = 0;
    if (roots_after(iterations - 2).array().isFinite().cast<int>().minCoeff(&step, &unknown) > 0) {
      refinement.root_iterations = iterations;
      return {refinement};
    }
    verdict.has_no_root = true;
    verdict.culprit = {Culprit::Kind::dynamics, 0, static_cast<int>(step)};
    verdict.message = fmt::format(
        "algebraic.{0} has no root that Newton's method finds at step {1}; give [guess] {0} near "
        "it",
        problem_.algebraic[unknown].name, step);
  }
  return verdict;
}

Refinement AccuracyCheck::stable(const Task& task, const Trajectory& steps, Refinement refinement,
                                 double most) {
  refinement = roots(task, steps, refinement).needed;
  if (!sampler_ || !problem::is_automatic(flow_)) return refinement;
  sampler_->load(task.parameters, steps, refinement.root_iterations);
  adopt(stable_scheme(*sampler_, scheme_under(refinement), most), refinement);
  return refinement;
}

Verdict AccuracyCheck::integration(const Task& task, const Trajectory& steps,
                                   const Refinement& refinement, double weight,
                                   const Vector& ranges) {
  Verdict verdict = roots(task, steps, refinement);
  if (!sampler_ || !verdict.message.empty()) return verdict;
  sampler_->load(task.parameters, steps, verdict.needed.root_iterations);
  const std::size_t moving = problem::moving_states(flow_);
  ErrorGauge gauge(*sampler_, moving, weight, ranges);
  const Scheme scheme = scheme_under(refinement);
  IntegrationError error = gauge.error_of(scheme);
  if (error.sum <= integration_tolerance * error.range) return verdict;

  const bool automatic = problem::is_automatic(flow_);
  if (automatic || std::isinf(error.sum)) {
    adopt(gauge.sufficient(scheme), verdict.needed);
    error = gauge.error_of(scheme);
  }
  verdict.is_far_off = error.is_far_off();
  if (!is_wrong(error, scheme, *sampler_)) return verdict;
  const bool is_state = std::cmp_less(error.state, moving);
  verdict.culprit = {Culprit::Kind::dynamics, is_state ? error.state : 0, error.step,
                     error.largest};
  verdict.message = fmt::format(
      "the equations do not follow the plan: {} is off by {:.3g} after step {}, and by {:.3g} over "
      "all steps, where its range is {:.3g}; {}",
      is_state ? problem_.states[error.state] : "the integral cost", error.largest, error.step,
      error.sum, error.range,
      automatic ? "take more steps"
                : "leave out `integrator` and `substeps`, so that Etude chooses them");
  return verdict;
}

bool AccuracyCheck::is_far_off(const Task& task, const Trajectory& steps,
                               const Refinement& refinement) {
  if (!sampler_) return false;
  sampler_->load(task.parameters, steps, refinement.root_iterations);
  ErrorGauge gauge(*sampler_, problem::moving_states(flow_));
  return gauge.error_of(scheme_under(refinement)).is_far_off();
}

Verdict AccuracyCheck::judge(const Task& task, const Trajectory& plan,
                             const Refinement& refinement) {
  Verdict verdict = integration(task, plan, refinement);
  if (!sampler_ || !between_ || !verdict.message.empty() || verdict.needed != refinement)
    return verdict;
  std::vector<Dip> dips =
      between_->dips(*sampler_, scheme_under(refinement), task.lower, task.upper, plan.signals);
  // What the task has turned off or made soft need not hold.
  std::erase_if(dips, [&](const Dip& dip) {
    if (dip.rule < 0) return std::isfinite(task.state_bound_penalty);
    return dip.rule < std::ssize(task.rules) &&
           (!task.rules[dip.rule].enabled || std::isfinite(task.rules[dip.rule].penalty));
  });
  if (dips.empty()) return verdict;
  impose(dips, verdict.needed);
  const Dip dip = std::ranges::max(dips, {}, [](const Dip& d) { return d.depth / d.tolerance; });
  const auto bound = dip.upper ? Culprit::Kind::upper_bound : Culprit::Kind::lower_bound;
  verdict.culprit = {dip.rule < 0 ? bound : Culprit::Kind::rule,
                     dip.rule < 0 ? dip.state : dip.rule, dip.step, dip.depth};
  verdict.message = fmt::format(
      "{}.{} is missed by {:.4g} between steps {} and {}; take more steps",
      dip.rule < 0 ? "bounds" : "constraints.path", dip.name, dip.depth, dip.step, dip.step + 1);
  return verdict;
}

Refinement AccuracyCheck::guarded(const Task& task, const Trajectory& steps,
                                  Refinement refinement) {
  if (!sampler_ || !between_) return refinement;
  sampler_->load(task.parameters, steps, refinement.root_iterations);
  std::vector<Dip> dips =
      between_->possible_dips(*sampler_, scheme_under(refinement), task.lower, task.upper);
  refinement.constraint_parts.clear();
  refinement.bound_parts.clear();
  impose(dips, refinement);
  return refinement;
}

}  // namespace etude::plan
