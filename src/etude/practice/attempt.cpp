#include "etude/practice/attempt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "etude/base/stopwatch.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/practice/controlled_problem.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/solve/sizes.hpp"

namespace etude::practising {
namespace {

/// In a sensor's standard deviations: a sample that is further from the plan has left it.
constexpr double noise_deviations = 4.0;

/// A plan touches a limit within this share of the most that it keeps from it. An interior point
/// never quite reaches one, and the gains of a control that all but does are all but zero.
constexpr double touching_share = 1e-3;

std::vector<double> noise_of(const Problem& problem, const std::vector<std::string>& names) {
  std::vector<double> noise;
  for (const std::string& name : names) {
    const auto stated = problem.measurement_noise.find(name);
    noise.push_back(stated == problem.measurement_noise.end() ? 0.0 : stated->second);
  }
  return noise;
}

bool is_within_noise(const Vector& seen, std::span<const double> planned,
                     const std::vector<double>& noise) {
  constexpr double rounding = 1e-9;
  for (std::size_t i = 0; i < noise.size(); ++i) {
    const double reach = noise_deviations * noise[i] + rounding * std::abs(planned[i]);
    if (std::abs(span_of(seen)[i] - planned[i]) > reach) return false;
  }
  return true;
}

/// What the plan expects beyond the model at each step, and nothing after its end. It is empty if
/// that is within the solver's tolerance.
Matrix correction_of(const Model& model, const Trajectory& plan) {
  const int steps = plan.steps();
  Matrix offsets = Matrix::Zero(steps + 1, plan.states.cols());
  offsets.topRows(steps) = plan.states.bottomRows(steps) - expected_states(model, plan);
  const double size = violation_unit(plan.states.cwiseAbs().maxCoeff());
  return offsets.cwiseAbs().maxCoeff() > SolveOptions().max_violation * size ? offsets : Matrix();
}

bool touches_a_limit(const Model& model, const Trajectory& plan, bool controls_too) {
  return std::ranges::any_of(slacks_of(model, plan), [&](const Slack& slack) {
    if (!controls_too && std::ranges::count(model.problem().controls, slack.name) > 0) return false;
    const auto values = slack.values.array();
    const double most = values.isNaN().select(0.0, values).maxCoeff();
    return !slack.terminal && (values <= std::max(touching_share * most, slack.tolerance)).any();
  });
}

}  // namespace

Attempt::Attempt(const Problem& problem, Method& method, ChangeLimit& limit,
                 const PracticeOptions& options, const Start& start, bool live)
    : problem_(problem),
      method_(method),
      limit_(limit),
      options_(options),
      live_(live),
      state_noise_(noise_of(problem, problem::visible_names(problem))),
      signal_noise_(noise_of(problem, problem::names_of(problem.signals))) {
  if (method.uses_feedback() && !options.open_loop) {
    // The filter checks each step, so it looks no further than a task that must arrive is long.
    ControlOptions control = options.control;
    if (!control.foresight && !problem.receding && !problem.terminal_constraints.empty())
      control.foresight = problem.duration;
    controller_ = std::make_unique<design::TimedController>(controlled_problem(method, problem),
                                                            control, options.signals);
  }
  plan_from(start);
  if (!has_plan() || !controller_) return;
  brief_controller();
  if (live_ || !follower_) controller_->warm_up(this->start());
}

std::string Attempt::fault() const {
  return fmt::format("no usable plan{}{}: {}", moved_ ? " from where the plant began" : "",
                     limit_.binds() ? " within the max change" : "", plan_.message);
}

Start Attempt::start() const {
  return {plan_.trajectory.states.row(0).head(std::ssize(state_noise_)),
          plan_.trajectory.signals.row(0)};
}

void Attempt::plan_from(Start start) {
  Matrix signals;
  if (!options_.signals.empty()) {
    if (!moved_) options_.signals.at(0.0, start.signals);
    signals = options_.signals.sample(start, problem_.dt(), problem_.steps);
    signals.row(0) = start.signals;
  }
  const std::optional<plan::ControlBox> box = limit_.box(start);
  const PlanOptions plan_options{.gains = controller_ && !problem_.receding,
                                 .signals = rows_of(signals),
                                 .probing = options_.starts.empty()};
  plan_ = std::move(method_.plan({&start, 1}, plan_options, box ? &*box : nullptr).front());
  if (has_plan()) box_ = limit_.completed(box, plan_.trajectory.controls);
  const bool follows = has_plan() && (!controller_ || plan_.gains.size() > 0);
  follower_ = follows ? method_.policy(plan_) : Policy();
}

// The plan expects its correction beyond the model, and so must the controller.
void Attempt::brief_controller() {
  const Model& model = controller_->design().model();
  const ControllerSetup& setup = controller_->design().setup();
  briefing_ = {};
  Task limits{.steps = problem_.steps,
              .start = setup.start,
              .lower = one_row(setup.lower),
              .upper = one_row(setup.upper)};
  if (box_) {
    bounds_.narrow(limits, *box_);
    briefing_.lower = limits.lower;
    briefing_.upper = limits.upper;
  }
  if (has_plan()) {
    const Trajectory& planned = plan_.trajectory;
    offsets_ = correction_of(model, planned);
    briefing_.offsets = rows_of(offsets_);
    // On the user's own formulas the controller needs no help, and then does just as `mpc` does.
    if (offsets_.size() > 0 || plan_.adapted || setup.hidden_states > 0) {
      briefing_.guess = {rows_of(planned.states), rows_of(planned.controls)};
    }
    // Towards a terminal constraint, each new plan would chase the model's last errors from bound
    // to bound. The plan's gentle feedback does better there, even where it saturates.
    rides_bounds_ = plan_.adapted && setup.must_arrive() && !box_;
    if (touches_a_limit(model, planned, !rides_bounds_)) follower_ = {};
  }
  controller_->brief(briefing_);
  controller_->reset(has_plan() ? rows_of(plan_.trajectory.states)[0] : std::span<const double>());
}

bool Attempt::begins_as_planned(const Observation& seen) const {
  return is_within_noise(seen.states, rows_of(plan_.trajectory.states)[0], state_noise_) &&
         is_within_noise(seen.signals, rows_of(plan_.trajectory.signals)[0], signal_noise_);
}

bool Attempt::is_saturated(int step, std::span<const double> controls) const {
  const ControllerSetup& setup = controller_->design().setup();
  const auto lower = (box_ ? briefing_.lower[step] : setup.lower).last(controls.size());
  const auto upper = (box_ ? briefing_.upper[step] : setup.upper).last(controls.size());
  return (vector_of(controls).array() <= vector_of(lower).array()).any() ||
         (vector_of(controls).array() >= vector_of(upper).array()).any();
}

Decision Attempt::control(int step, const Observation& seen) {
  std::span<const double> request;
  if (follower_) {
    request = follower_(step, seen).controls;
    const auto planned = rows_of(plan_.trajectory.signals)[step];
    const bool saturated = !rides_bounds_ && is_saturated(step, request);
    if (saturated || !is_within_noise(seen.signals, planned, signal_noise_)) request = {};
  }
  const Reply& reply = controller_->step({.time = step * problem_.dt(),
                                          .states = span_of(seen.states),
                                          .signals = one_row(span_of(seen.signals)),
                                          .request = request,
                                          .outputs = span_of(seen.outputs)},
                                         live_);
  if (request.empty() || reply.intervened) follower_ = {};
  margins_.add(reply);
  return {reply.controls, controller_->controller().estimate()};
}

Decision Attempt::decide(int step, const Observation& seen) {
  const base::Stopwatch stopwatch;
  const bool uses_plan = follower_ || box_ || !briefing_.guess.controls.empty();
  if (step == 0 && uses_plan && !begins_as_planned(seen)) {
    Start reported{start().states, seen.signals};
    take_known(span_of(seen.states), reported.states);
    moved_ = true;
    plan_from(std::move(reported));
    if (controller_) brief_controller();
  }
  const Decision decision = controller_ ? control(step, seen)
                            : follower_ ? follower_(step, seen)
                                        : Decision{.stop = "skipped"};
  overruns_ += live_ && stopwatch.seconds() > problem_.dt() ? 1 : 0;
  return decision;
}

void Attempt::describe(Practised& practised) const {
  practised.overruns = overruns_;
  if (controller_) margins_.attach(controller_->design(), practised.slacks);
}

}  // namespace etude::practising
