#include "etude/realtime/controller.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/features.hpp"
#include "etude/realtime/elapsed.hpp"

namespace etude {
namespace {

// A solve sees the clock between iterations, so the rest of the budget is kept for the last one.
constexpr double usable_budget = 0.8;

/// Of the time that is left, for a plan after which the safety filter may have to solve too.
constexpr double share_before_escape = 0.6;

/// A plan keeps some control in reserve, but a request may leave none until the last moment. So its
/// escape must remain this many times as long.
constexpr int request_escape_factor = 2;

/// Whether a lookahead ends on the plan of the whole task, which its end value is centred on.
bool joins_whole_plan(const Task& task, const realtime::TrajectoryView& plan,
                      const realtime::ConstraintChecker& checker) {
  constexpr double near =
      0.05;  // of a state's size; more saves solves, and trusts the value further
  for (int i = 0; const double centre : task.end_value.centre) {
    if (std::abs(plan.states[task.steps][i] - centre) > near * checker.variable_size(i))
      return false;
    ++i;
  }
  return !task.end_value.centre.empty();
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

const char* Reply::status() const {
  switch (kind) {
    case Kind::relaxed:
      return "relaxed";
    case Kind::finished:
      return "finished";
    case Kind::stopped:
      return "stopped";
    case Kind::stale:
      return "stale";
    case Kind::planned:
      break;
  }
  return to_string(solver);
}

Controller::Controller(const ControllerSetup& setup, Instant (*clock)(),
                       std::pmr::memory_resource* memory)
    : now_(setup, memory),
      clock_(clock),
      filter_(now_.solver, std::max(setup.lookahead, setup.stopping_steps), memory),
      pacer_(setup_, memory),
      applied_(setup.model->controls, memory),
      controls_(setup.safe.begin(), setup.safe.end(), memory),
      margins_(now_.relaxed.size(), memory),
      gains_(controls_.size() * setup.model->states, memory),
      reply_{.controls = controls_,
             .relaxed = now_.relaxed,
             .breached = now_.forecast.breached(),
             .margins = margins_},
      start_chosen_(setup.free_states.empty()) {
  if (features::frozen_method && setup.method == ControlMethod::frozen) {
    formulation_ = &frozen_.emplace(setup_, memory);
  } else if (features::default_method) {
    formulation_ = &default_.emplace(setup_, now_.solver, memory);
  }
  if (features::state_limits && setup.guards_states) rivals_.emplace(setup_, now_.solver, memory);
}

void Controller::reset(std::span<const double> expected) {
  now_.observer.reset(expected);
  now_.forecast.reset();
  now_.tube.reset();
  now_.checker.reset();
  now_.planner.reset();
  filter_.reset();
  if (rivals_) rivals_->reset();
  formulation_->reset();
  reply_.stop = -1;
  held_up_ = 0.0;
  begun_ = warm_ = false;
  start_chosen_ = setup_.free_states.empty();
}

void Controller::warm_up(const Sample& expected) {
  answer(expected, {});
  now_.forecast.reset();
  now_.tube.reset();
  reply_.stop = -1;
  begun_ = false;
  warm_ = true;
  start_chosen_ = setup_.free_states.empty();
}

bool Controller::accepts(const Sample& sample) const {
  for (std::size_t i = 0; i < setup_.start.size() && !begun_; ++i) {
    const bool given = i < sample.states.size() && std::isfinite(sample.states[i]);
    if (!given && std::isfinite(setup_.estimator.measurement_noise[i])) return false;
  }
  const auto has_number = [](std::span<const double> values) {
    return std::ranges::any_of(values, [](double value) { return std::isfinite(value); });
  };
  if (!begun_ && has_number(setup_.estimator.outputs.noise) &&
      !has_number(setup_.estimator.measurement_noise) && !has_number(sample.outputs)) {
    return false;
  }
  return std::isfinite(sample.time) && sample.time >= (begun_ ? time_ : 0) &&
         all_finite(sample.request) &&
         std::ranges::none_of(sample.applied, [](double value) { return std::isinf(value); });
}

void Controller::observe(const Sample& sample) {
  const double elapsed = begun_ ? realtime::steps_in(sample.time - time_, setup_.dt()) : infinity;
  if (elapsed > 0.0) {
    std::ranges::copy(begun_ ? controls_ : setup_.guess, applied_.begin());
    period_ = std::min(elapsed, 1.0);
  }
  for (std::size_t i = 0; i < sample.applied.size(); ++i) {
    if (!std::isnan(sample.applied[i])) applied_[i] = sample.applied[i];
  }
  const realtime::Observer::Reading reading{
      sample.states, sample.outputs,
      sample.signals.empty() ? std::span<const double>() : sample.signals[0]};
  if (begun_)
    now_.observer.update(reading, now_.time, elapsed, applied_, now_.forecast.signals(),
                         now_.known_offsets());
  now_.apply_settings();
  now_.forecast.update(sample.time, sample.signals);

  const Instant step = std::round(sample.time / setup_.dt());
  const double passed = begun_ || warm_ ? std::max<double>(step - step_, 0.0) : infinity;
  const int shift = static_cast<int>(std::min<double>(passed, setup_.steps));
  now_.planner.advance(shift);
  filter_.advance(shift);
  if (rivals_) rivals_->advance(shift);
  formulation_->advance(now_, sample.signals, shift);
  now_.time = time_ = sample.time;
  now_.step = step_ = step;
  now_.is_first = !begun_;
  if (!begun_) {
    now_.observer.begin(reading, {{}, applied_, signals(), now_.time}, !sample.applied.empty());
    if (features::rotations) now_.choose_quaternion_signs();
    const realtime::TrajectoryView& guess = now_.briefing.guess;
    if (!warm_ && !guess.controls.empty()) now_.planner.suggest(guess, setup_.lookahead);
  }
  now_.take_stock(applied_);
  begun_ = true;
}

// Whether the `[safe]` controls must go out. A stop lasts, so it is not judged on a stale estimate.
bool Controller::must_hold() {
  if (features::stops && reply_.stop < 0 && !now_.observer.is_stale() && setup_.model->stops > 0) {
    const auto stops = now_.read(controls_).stops;
    const auto held = std::ranges::find_if(stops, [](double stop) { return stop != 0.0; });
    if (held != stops.end()) reply_.stop = static_cast<int>(held - stops.begin());
  }
  if (reply_.stop >= 0) {
    reply_.kind = Reply::Kind::stopped;
  } else if (!setup_.receding && now_.time / setup_.dt() + period_ / 2 >= setup_.steps) {
    reply_.kind = Reply::Kind::finished;  // at the sample that is nearest to the end
  } else if (now_.observer.is_stale()) {
    reply_.kind = Reply::Kind::stale;
  }
  return reply_.kind != Reply::Kind::planned;
}

int Controller::remaining_steps() const {
  if (setup_.receding) return setup_.steps;
  return std::max(setup_.steps - now_.whole_step() - now_.observer.lag_steps(), 1);
}

void Controller::note_margins(const Task& task) {
  const int rules = setup_.rule_count();
  for (int i = 0; !task.margins.empty() && i < setup_.model->path_rules; ++i) {
    margins_[i] = std::max(margins_[i], task.margins[1][i]);
  }
  for (int i = 0; task.lower.rows > 1 && i < setup_.model->states; ++i) {
    // An open end gives NaN, which fmax passes over.
    const double margin =
        std::fmax(task.lower[1][i] - task.lower[0][i], task.upper[0][i] - task.upper[1][i]);
    margins_[rules + i] = std::fmax(margins_[rules + i], margin);
  }
}

void Controller::do_task(const realtime::Deadline& deadline) {
  const int remaining = remaining_steps();
  if (features::free_states && !start_chosen_)
    start_chosen_ = formulation_->choose_start(now_, remaining, deadline);
  const realtime::Lookahead posed = formulation_->pose(now_, remaining, deadline);
  Task solved = posed.task;
  const bool may_escape = posed.has_margins || setup_.foresight > 0;
  const realtime::Deadline due = deadline.share(may_escape ? share_before_escape : 1.0);
  reply_.solver = now_.planner.solve(solved, now_.checker, due, posed.leeway).status;
  now_.iterations += now_.planner.iterations();
  if (reply_.has_failed()) return;
  std::ranges::copy(now_.planner.plan().controls[0], controls_.begin());
  if (wants_plan_) {  // now, while the solver and the task are as they were
    now_.planner.solver().gains(solved, {gains_.data(), 1, static_cast<int>(gains_.size())});
  }
  if (now_.planner.violations().any()) {
    now_.checker.check(posed.task, now_.planner.plan(), now_.relaxed);
  }
  if (posed.arrives_early) {  // the task itself has more time
    std::fill_n(now_.relaxed.begin() + setup_.model->path_rules, setup_.model->terminal_rules, 0);
  }
  formulation_->review(now_);
  note_margins(posed.task);
  if (features::default_method) {
    keep_escape(posed, deadline);
  } else {  // which has no doubts and no margins
    filter_.adopt(now_.planner.plan().controls);
  }
  heed_rivals(now_.planner.plan().controls, deadline);
  if (std::ranges::equal(controls_, now_.planner.plan().controls[0]))
    reply_.plan = now_.planner.plan();
  if (features::slew && period_ < 1.0) pacer_.follow(now_.observer.start(), period_, controls_);
}

// For how long the plan leaves it open whether its first control is safe.
Controller::Doubt Controller::doubt(const realtime::Lookahead& posed) {
  const bool has_limits = setup_.guards_states || setup_.model->path_rules > 0;
  if (reply_.solver != Status::converged && has_limits && default_) return Doubt::lasting;
  if (!features::foresight || setup_.foresight == 0) return Doubt::none;
  const realtime::TrajectoryView plan = now_.planner.plan();
  const bool is_covered =
      posed.arrives || (setup_.must_arrive() && joins_whole_plan(posed.task, plan, now_.checker));
  if (!is_covered &&
      !now_.checker.is_settled(posed.task, plan, posed.task.steps, setup_.foresight)) {
    return Doubt::lasting;
  }
  if (!now_.tube.is_open() || posed.has_tube) return Doubt::none;
  const Point first{posed.task.start, controls_, posed.task.signals[0], posed.task.start_time};
  return setup_.must_arrive() || now_.tube.closes_under(now_.observer, first) ? Doubt::brief
                                                                              : Doubt::lasting;
}

// Signals that have kept to their predictions get the margins of the reaction time alone, once the
// escape from them has held the task up for as long as it lasts. Else a narrow way stays shut.
bool Controller::waives_escape() const {
  return held_up_ > setup_.escape && now_.forecast.has_been_exact();
}

// The plan meets the signals that are expected, for the lookahead. Its first control must also
// leave a way out of the worst that they can do, and a way to stop.
void Controller::keep_escape(const realtime::Lookahead& posed, const realtime::Deadline& deadline) {
  const Rows planned = now_.planner.plan().controls;
  const Doubt open = doubt(posed);
  const bool flees = features::signals && posed.has_margins && !waives_escape();
  if (open == Doubt::none && !flees) return filter_.adopt(planned);

  const int remaining = remaining_steps();
  int steps = std::min({flees ? setup_.escape : now_.tube.reaction(), setup_.lookahead, remaining});
  int most = steps;
  if (open == Doubt::lasting) {
    steps = posed.task.steps;
    most = setup_.must_arrive() && !setup_.receding ? std::min(setup_.foresight, remaining)
                                                    : setup_.foresight;
  }
  const Rows radii = now_.forecast.radii(flees ? setup_.escape : setup_.reaction, true);
  realtime::Escape escape = escape_for(
      steps, most, radii, posed.has_tube || (open == Doubt::lasting && !setup_.must_arrive()));
  escape.task.rules = now_.path_rules;  // the plan has traded the soft ones against its cost
  if (now_.planner.has_yielded() || (posed.arrives && !posed.has_tube && remaining <= steps))
    escape = without_tube(escape);
  const Status status = pass(escape, controls_, planned.from(1), deadline);
  if (status != Status::converged) reply_.solver = status;
  if (flees && !std::ranges::equal(controls_, planned[0])) held_up_ += period_;
}

// What a rival asks for must still keep the margins of the machine that is believed.
void Controller::heed_rivals(Rows planned, const realtime::Deadline& deadline) {
  if (!features::state_limits || !rivals_ || !now_.tube.is_open() || now_.observer.is_stale())
    return;
  if (!setup_.noisy && !now_.observer.has_erred()) return;
  const Rows known = filter_.continuation().rows < planned.rows ? planned : filter_.continuation();
  if (known.rows < 2 || !rivals_->guard(now_, controls_, known.from(1), deadline)) return;
  const int steps = std::min(now_.tube.reaction(), known.rows);
  realtime::Escape escape =
      escape_for(steps, steps, now_.forecast.radii(setup_.reaction, true), false);
  escape.task.rules = now_.path_rules;
  pass(escape, controls_, rivals_->continuation(), deadline);
}

realtime::Escape Controller::escape_for(int steps, int most_steps, Rows radii, bool reserve) {
  now_.forecast.extend(std::min(most_steps, setup_.max_steps()) + now_.observer.lag_steps());
  Task task = now_.task(steps, false);
  task.lower = now_.tube.bounds(reserve).lower;
  task.upper = now_.tube.bounds(reserve).upper;
  return {task, most_steps, now_.tube.uncertainty(radii, reserve)};
}

realtime::Escape Controller::without_tube(realtime::Escape escape) const {
  escape.uncertainty = {escape.uncertainty.signals};
  escape.task.lower = now_.bounds().lower;
  escape.task.upper = now_.bounds().upper;
  return escape;
}

Status Controller::pass(const realtime::Escape& escape, std::span<const double> request, Rows hint,
                        const realtime::Deadline& deadline) {
  Status status = filter_.filter(escape, request, hint, now_.checker, deadline);
  now_.iterations += filter_.iterations();
  // A joint that rests on its stop must not break its speed limit to gain a margin from it.
  if (now_.tube.is_open() && filter_.breaks_another_limit(now_.checker)) {
    status = filter_.filter(without_tube(escape), request, hint, now_.checker, deadline);
    now_.iterations += filter_.iterations();
  }
  std::ranges::copy(filter_.trajectory().controls[0], controls_.begin());
  reply_.plan = {{}, filter_.continuation()};
  filter_.flag_violations(now_.checker, now_.relaxed);
  note_margins(filter_.task());
  return status;
}

Status Controller::filter(std::span<const double> request, const realtime::Deadline& deadline) {
  const bool has_limits = setup_.guards_states || setup_.model->path_rules > 0 ||
                          setup_.method == ControlMethod::frozen;
  const realtime::Escape escape =
      escape_for(has_limits ? setup_.lookahead : 1, setup_.foresight,
                 now_.forecast.radii(request_escape_factor * setup_.escape), true);
  // There is no cost to trade a soft rule against.
  for (Rule& rule : now_.rules) rule.penalty = infinity;
  const Status status = pass(escape, request, {}, deadline);
  heed_rivals({}, deadline);
  if (features::slew && period_ < 1.0) {
    pacer_.limit(parameters(), {now_.observer.start(), {}, signals(), now_.time}, period_,
                 controls_);
  }
  return status;
}

// Controls that hold a machine still at rest do not brake one that is moving. Whether it is, the
// stated model decides, since that is what they were chosen for.
void Controller::hold(const realtime::Deadline& deadline) {
  const auto is_at_ease = [&] {
    Task task = now_.task(2, false);
    task.parameters = setup_.parameters;
    task.offsets = {};
    const realtime::TrajectoryView held = now_.checker.roll_out(task, one_row(setup_.safe));
    return now_.checker.is_settled(task, held, task.steps, setup_.foresight);
  };
  const bool guarded = features::foresight && setup_.guards_safe && setup_.foresight > 1 &&
                       reply_.stop < 0 && !is_at_ease();
  const Status status = guarded ? filter(setup_.safe, deadline) : Status::converged;
  if (!guarded || status == Status::not_finite) std::ranges::copy(setup_.safe, controls_.begin());
  std::ranges::fill(now_.relaxed, 0);
}

// Where the task's own plan did not give the controls, the plan is a rollout of those that did.
void Controller::describe_plan() {
  reply_.plan_delay = dead_time();
  reply_.gains = {gains_.data(), setup_.model->controls, setup_.model->states};
  if (!reply_.plan.states.empty() && !reply_.has_failed() && all_finite(gains_)) return;
  std::ranges::fill(gains_, 0.0);
  Rows controls = reply_.plan.controls;
  if (controls.empty() || reply_.has_failed() ||
      (period_ == 1.0 && !std::ranges::equal(controls[0], controls_))) {
    controls = one_row(controls_);
  }
  controls.rows = std::min(controls.rows, setup_.lookahead);
  reply_.plan = now_.checker.roll_out(now_.task(controls.rows, false), controls);
}

const Reply& Controller::step(const Sample& sample) {
  const double budget = std::min(setup_.budget, sample.budget);
  const bool timed = clock_ != nullptr && budget < infinity;
  return answer(sample, {clock_, timed ? clock_() + usable_budget * budget : infinity});
}

const Reply& Controller::answer(const Sample& sample, const realtime::Deadline& deadline) {
  reply_.kind = Reply::Kind::planned;
  reply_.solver = Status::converged;
  reply_.plan = {};
  wants_plan_ = sample.wants_plan;
  now_.iterations = 0;
  std::ranges::fill(now_.relaxed, 0);
  std::ranges::fill(margins_, 0.0);

  observe(sample);
  if (must_hold()) {
    hold(deadline);
  } else if (sample.request.empty()) {
    do_task(deadline);
  } else {
    reply_.solver = filter(sample.request, deadline);
  }
  if (reply_.has_failed()) {
    std::ranges::copy(setup_.safe, controls_.begin());
    std::ranges::fill(now_.relaxed, 0);
  }
  if (std::ranges::count(now_.relaxed, 1) > 0) reply_.kind = Reply::Kind::relaxed;
  reply_.intervened = !sample.request.empty() && !std::ranges::equal(controls_, sample.request);
  reply_.iterations = now_.iterations;
  if (wants_plan_) describe_plan();
  return reply_;
}

}  // namespace etude
