#include "etude/realtime/controller.hpp"

#include <algorithm>
#include <cmath>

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

Controller::Controller(const ControllerSetup& setup, double (*clock)(),
                       std::pmr::memory_resource* memory)
    : now_(setup, memory),
      clock_(clock),
      filter_(setup_, setup.lookahead, memory),
      pacer_(setup_, memory),
      applied_(setup.model->controls, memory),
      controls_(setup.safe.begin(), setup.safe.end(), memory),
      reply_{.controls = controls_, .relaxed = now_.relaxed, .breached = now_.forecast.breached()},
      start_chosen_(setup.free_states.empty()) {
  if (setup.method == ControlMethod::frozen) {
    formulation_ = &frozen_.emplace(setup_, memory);
  } else {
    formulation_ = &default_.emplace(setup_, memory);
  }
}

void Controller::reset(std::span<const double> expected) {
  now_.observer.reset(expected);
  now_.forecast.reset();
  now_.checker.reset();
  now_.planner.reset();
  filter_.reset();
  formulation_->reset();
  reply_.stop = -1;
  begun_ = false;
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
  return std::isfinite(sample.time) && sample.time >= (begun_ ? now_.time : 0.0) &&
         all_finite(sample.request) &&
         std::ranges::none_of(sample.applied, [](double value) { return std::isinf(value); });
}

void Controller::observe(const Sample& sample) {
  const double elapsed =
      begun_ ? realtime::steps_in(sample.time - now_.time, setup_.dt()) : infinity;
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
  if (begun_) now_.observer.update(reading, now_.time, elapsed, applied_, now_.forecast.signals());
  now_.forecast.update(sample.time, sample.signals);

  const double step = std::round(sample.time / setup_.dt());
  const double passed = begun_ ? std::max(step - step_, 0.0) : infinity;
  const int shift = static_cast<int>(std::min<double>(passed, setup_.steps));
  now_.planner.advance(shift);
  filter_.advance(shift);
  formulation_->advance(now_, sample.signals, shift);
  now_.time = sample.time;
  step_ = step;
  if (!begun_) {
    now_.observer.begin(reading, {{}, applied_, signals(), now_.time}, !sample.applied.empty());
    now_.choose_quaternion_signs();
  }
  begun_ = true;
}

// Whether the `[safe]` controls must go out. A stop lasts, so it is not judged on a stale estimate.
bool Controller::must_hold() {
  if (reply_.stop < 0 && !now_.observer.is_stale() && setup_.model->stops > 0) {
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

void Controller::do_task(const realtime::Deadline& deadline) {
  const int remaining =
      setup_.receding ? setup_.steps : std::max(setup_.steps - static_cast<int>(step_), 1);
  if (!start_chosen_) start_chosen_ = formulation_->choose_start(now_, remaining, deadline);
  const auto [posed, has_margins, arrives_early] = formulation_->pose(now_, remaining, deadline);
  Task solved = posed;
  const realtime::Deadline due = deadline.share(has_margins ? share_before_escape : 1.0);
  reply_.solver = now_.planner.solve(solved, now_.checker, due).status;
  now_.iterations += now_.planner.iterations();
  if (reply_.has_failed()) return;
  std::ranges::copy(now_.planner.plan().controls[0], controls_.begin());
  if (now_.planner.violations().any()) now_.checker.check(posed, now_.planner.plan(), now_.relaxed);
  if (arrives_early) {  // the task itself has more time
    std::fill_n(now_.relaxed.begin() + setup_.model->path_rules, setup_.model->terminal_rules, 0);
  }
  if (has_margins) keep_escape(std::min({setup_.escape, setup_.lookahead, remaining}), deadline);
  if (period_ < 1.0) pacer_.follow(estimate(), period_, controls_);
}

// The plan meets the signals that are expected. Its first control must also leave a way out of the
// worst that they can do.
void Controller::keep_escape(int steps, const realtime::Deadline& deadline) {
  const Task escape = now_.task(steps, false);
  const Status status =
      filter_.filter(escape, now_.forecast.radii(setup_.escape), controls_,
                     now_.planner.plan().controls.from(1), now_.checker, deadline);
  if (status != Status::converged) reply_.solver = status;
  now_.iterations += filter_.iterations();
  std::ranges::copy(filter_.trajectory().controls[0], controls_.begin());
  if (filter_.iterations() > 0) now_.checker.check(escape, filter_.trajectory(), now_.relaxed);
}

void Controller::filter(std::span<const double> request, const realtime::Deadline& deadline) {
  const Task safety = now_.task(setup_.lookahead, false);
  // There is no cost to trade a soft rule against.
  for (Rule& rule : now_.rules) rule.penalty = infinity;
  const Rows radii = now_.forecast.radii(request_escape_factor * setup_.escape);
  reply_.solver = filter_.filter(safety, radii, request, {}, now_.checker, deadline);
  now_.iterations = filter_.iterations();
  std::ranges::copy(filter_.trajectory().controls[0], controls_.begin());
  if (now_.iterations > 0) now_.checker.check(safety, filter_.trajectory(), now_.relaxed);
  if (period_ < 1.0)
    pacer_.limit(parameters(), {estimate(), {}, signals(), now_.time}, period_, controls_);
}

const Reply& Controller::step(const Sample& sample) {
  const bool timed = clock_ != nullptr && setup_.budget < infinity;
  const realtime::Deadline deadline{clock_,
                                    timed ? clock_() + usable_budget * setup_.budget : infinity};
  reply_.kind = Reply::Kind::planned;
  reply_.solver = Status::converged;
  now_.iterations = 0;
  std::ranges::fill(now_.relaxed, 0);

  observe(sample);
  if (must_hold()) {
    std::ranges::copy(setup_.safe, controls_.begin());
  } else if (sample.request.empty()) {
    do_task(deadline);
  } else {
    filter(sample.request, deadline);
  }
  if (reply_.has_failed()) {
    std::ranges::copy(setup_.safe, controls_.begin());
    std::ranges::fill(now_.relaxed, 0);
  }
  if (std::ranges::count(now_.relaxed, 1) > 0) reply_.kind = Reply::Kind::relaxed;
  reply_.intervened = !sample.request.empty() && !std::ranges::equal(controls_, sample.request);
  reply_.iterations = now_.iterations;
  return reply_;
}

}  // namespace etude
