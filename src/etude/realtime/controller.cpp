#include "etude/realtime/controller.hpp"

#include <algorithm>
#include <cmath>

namespace etude {
namespace {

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
    case Kind::planned:
      break;
  }
  return to_string(solver);
}

Controller::Controller(const ControllerSetup& setup, double (*clock)(),
                       std::pmr::memory_resource* memory)
    : setup_(setup),
      clock_(clock),
      estimator_(*setup.model, setup.estimator, memory, setup.parameters.size()),
      forecast_(setup_, memory),
      inspector_(*setup.model, setup.steps, memory),
      planner_(*setup.model, setup.lookahead, {}, memory),
      arrival_(setup_, memory),
      filter_(setup_, setup.lookahead, memory),
      margins_(setup.steps + 1, setup.rule_count(), memory),
      expected_(setup.start.begin(), setup.start.end(), memory),
      parameters_(setup.parameters.begin(), setup.parameters.end(), memory),
      offsets_(setup.model->states, memory),
      controls_(setup.safe.begin(), setup.safe.end(), memory),
      rules_(setup.rules.begin(), setup.rules.end(), memory),
      relaxed_(setup.rule_count() + setup.model->states, memory),
      reply_{.controls = controls_, .relaxed = relaxed_, .breached = forecast_.breached()} {
  if (setup.method == ControlMethod::automatic && setup.lookahead < setup.steps) {
    guide_.emplace(setup, memory);
  }
}

void Controller::reset(std::span<const double> expected) {
  std::ranges::copy(setup_.start, expected_.begin());
  std::ranges::copy(expected, expected_.begin());
  forecast_.reset();
  planner_.reset();
  arrival_.reset();
  filter_.reset();
  if (guide_) guide_->reset();
  reply_.stop = -1;
  begun_ = false;
}

bool Controller::accepts(const Sample& sample) const {
  for (std::size_t i = 0; i < expected_.size() && !begun_; ++i) {
    const bool given = i < sample.states.size() && std::isfinite(sample.states[i]);
    if (!given && std::isfinite(setup_.estimator.measurement_noise[i])) return false;
  }
  return std::isfinite(sample.time) && sample.time >= (begun_ ? time_ : 0.0) &&
         all_finite(sample.request);
}

void Controller::observe(const Sample& sample) {
  const double step = std::round(sample.time / setup_.dt());
  const double passed = begun_ ? std::max(step - step_, 0.0) : infinity;
  if (passed > setup_.steps) {
    if (begun_) std::ranges::copy(estimator_.states(), expected_.begin());
    estimator_.reset(expected_, sample.states);
  } else {
    for (int k = 0; k < passed; ++k) {
      estimator_.predict(setup_.parameters, controls_, forecast_.signals()[k],
                         time_ + k * setup_.dt());
    }
    estimator_.correct(sample.states);
    if (!all_finite(estimator_.states()) || !all_finite(estimator_.covariance())) {
      estimator_.reset(expected_, sample.states);
    }
  }
  const int shift = static_cast<int>(std::min<double>(passed, setup_.steps));
  planner_.advance(shift);
  filter_.advance(shift);
  if (guide_) guide_->advance(shift);
  forecast_.update(sample.time, sample.signals);
  adapt();
  begun_ = true;
  time_ = sample.time;
  step_ = step;
}

void Controller::adapt() {
  for (std::size_t j = 0; j < setup_.estimator.unknowns.size(); ++j) {
    const Unknown& unknown = setup_.estimator.unknowns[j];
    const double value = estimator_.unknowns()[j];
    if (unknown.parameter) {
      parameters_[unknown.index] = setup_.parameters[unknown.index] + value;
    } else {
      offsets_[unknown.index] = value;
    }
  }
}

// The task from the present estimate. It lasts until the next call.
Task Controller::task(int steps, bool terminal) {
  for (int i = 0; i < setup_.rule_count(); ++i) {
    rules_[i] = setup_.rules[i];
    rules_[i].enabled = rules_[i].enabled && (terminal || i < setup_.model->path_rules);
  }
  return {.steps = steps,
          .start_time = time_,
          .parameters = parameters_,
          .start = estimator_.states(),
          .signals = forecast_.signals(),
          .lower = one_row(setup_.lower),
          .upper = one_row(setup_.upper),
          .rules = rules_,
          .guess_controls = one_row(setup_.guess),
          .offsets = setup_.estimator.unknowns.empty() ? Rows() : one_row(offsets_)};
}

bool Controller::has_ended() {
  if (reply_.stop < 0 && setup_.model->stops > 0) {
    const auto stops =
        inspector_.read(task(0, false), {one_row(estimate()), one_row(controls_)}, 0).stops;
    const auto held = std::ranges::find_if(stops, [](double stop) { return stop != 0.0; });
    if (held != stops.end()) reply_.stop = static_cast<int>(held - stops.begin());
  }
  if (reply_.stop >= 0) {
    reply_.kind = Reply::Kind::stopped;
  } else if (!setup_.receding && step_ >= setup_.steps) {
    reply_.kind = Reply::Kind::finished;
  }
  return reply_.kind != Reply::Kind::planned;
}

int Controller::steps_to_arrival(int remaining) {
  const bool may_hurry = setup_.method == ControlMethod::automatic && !setup_.receding &&
                         setup_.model->path_rules > 0 && setup_.model->terminal_rules > 0;
  const int left = remaining - arrival_.spare();
  const bool guided = left > setup_.lookahead;
  const bool is_due = left < 1 || (guided ? guide_->is_stale() : remaining % 3 == 0);
  if (may_hurry && is_due) {
    arrival_.review(task(remaining, false), guided ? guide_->planner() : planner_, forecast_,
                    inspector_);
  }
  return remaining - arrival_.spare();
}

// Returns whether there are any. They last until the next call.
bool Controller::add_margins(Task& task, const Replanner& planner) {
  const Course expected =
      planner.has_plan() ? planner.plan() : Course{one_row(estimate()), one_row(setup_.guess)};
  const bool any =
      inspector_.find_margins(task, expected, forecast_.radii(setup_.reaction), margins_);
  task.margins = any ? margins_.rows() : Rows();
  return any;
}

// Ends the near task with the value of all that follows it.
void Controller::value_the_rest(Task& near, int remaining, const Deadline& deadline) {
  if (!guide_) return;
  const Replanner& guide = guide_->planner();
  Task whole = task(remaining, true);
  if (guide_->is_stale()) {
    add_margins(whole, guide);
    guide_->refresh(whole, inspector_, deadline);
    reply_.iterations += guide.iterations();
  }
  if (guide.breaches().terminal) {
    whole.steps = guide.plan().controls.rows;
    inspector_.inspect(whole, guide.plan(), relaxed_);
    std::fill_n(relaxed_.begin(), setup_.model->path_rules, 0);  // the near plan decides those
    std::fill(relaxed_.begin() + setup_.rule_count(), relaxed_.end(), 0);
  }
  if (!planner_.has_plan() && guide.has_plan()) planner_.suggest(guide.plan(), near.steps);
  near = task(near.steps, false);
  near.end_value = guide_->end_value();
  near.terminal_scale = near.end_value.centre.empty() ? 1.0 : 0.0;
}

// The paper's end of a lookahead h at time t: distance(t + h) <= (T - t - h) / (T - t) distance(t).
// At the task's own end the equalities stand, since a norm bounded by zero has no gradient.
void Controller::shrink_terminal_rules(Task& near, int remaining) {
  const double factor = static_cast<double>(remaining - near.steps) / remaining;
  const auto slacks = inspector_.read(near, {one_row(estimate()), one_row(controls_)}, 0).slacks;
  const MutableRows margins = margins_.resize(near.steps + 1);
  bool equalities = false;
  for (int i = setup_.model->path_rules; i < setup_.rule_count(); ++i) {
    const bool distance = equalities && i == setup_.rule_count() - 1;
    if (inspector_.is_equality(i)) {
      equalities = true;
      rules_[i].enabled = factor == 0.0;
    } else {
      margins[near.steps][i] = (distance ? factor * factor : factor) * std::min(slacks[i], 0.0);
      rules_[i].enabled = !distance || factor > 0.0;
    }
  }
  near.margins = margins;
}

void Controller::do_task(const Deadline& deadline) {
  const int remaining = setup_.steps - (setup_.receding ? 0 : static_cast<int>(step_));
  const int to_arrival = steps_to_arrival(remaining);
  Task near = task(std::min(setup_.lookahead, to_arrival), true);
  if (near.steps < to_arrival) value_the_rest(near, to_arrival, deadline.share(0.5));

  const bool uncertain = add_margins(near, planner_);
  if (setup_.method == ControlMethod::frozen) shrink_terminal_rules(near, remaining);

  Task solved = near;
  reply_.solver = planner_.solve(solved, inspector_, deadline.share(uncertain ? 0.6 : 1.0)).status;
  reply_.iterations += planner_.iterations();
  if (reply_.has_failed()) return;
  std::ranges::copy(planner_.plan().controls[0], controls_.begin());
  if (planner_.breaches().any()) inspector_.inspect(near, planner_.plan(), relaxed_);
  if (to_arrival < remaining) {  // the task itself has more time
    std::fill_n(relaxed_.begin() + setup_.model->path_rules, setup_.model->terminal_rules, 0);
  }
  if (uncertain) keep_escape(std::min({setup_.escape, setup_.lookahead, remaining}), deadline);
}

// The plan meets the signals that are expected. Its first control must also leave a way out of the
// worst that they can do.
void Controller::keep_escape(int steps, const Deadline& deadline) {
  filter_.filter(task(steps, false), forecast_.radii(setup_.escape), controls_,
                 planner_.plan().controls.from(1), inspector_, deadline);
  reply_.iterations += filter_.iterations();
  std::ranges::copy(filter_.course().controls[0], controls_.begin());
}

void Controller::filter(std::span<const double> request, const Deadline& deadline) {
  const Task safety = task(setup_.lookahead, false);
  for (Rule& rule : rules_)
    rule.penalty = infinity;  // there is no cost to trade a soft one against
  // A plan keeps some control in reserve, but a request may leave none until the last moment.
  const Rows radii = forecast_.radii(2 * setup_.escape);
  reply_.solver = filter_.filter(safety, radii, request, {}, inspector_, deadline);
  reply_.iterations = filter_.iterations();
  std::ranges::copy(filter_.course().controls[0], controls_.begin());
  if (reply_.iterations > 0) inspector_.inspect(safety, filter_.course(), relaxed_);
}

const Reply& Controller::step(const Sample& sample) {
  // A solve sees the clock between iterations, so some of the budget is kept for the last one.
  const bool timed = clock_ != nullptr && setup_.budget < infinity;
  const Deadline deadline{clock_, timed ? clock_() + 0.8 * setup_.budget : infinity};
  reply_.kind = Reply::Kind::planned;
  reply_.solver = Status::converged;
  reply_.iterations = 0;
  std::ranges::fill(relaxed_, 0);

  observe(sample);
  if (has_ended()) {
    std::ranges::copy(setup_.safe, controls_.begin());
  } else if (sample.request.empty()) {
    do_task(deadline);
  } else {
    filter(sample.request, deadline);
  }
  if (reply_.has_failed()) {
    std::ranges::copy(setup_.safe, controls_.begin());
    std::ranges::fill(relaxed_, 0);
  }
  if (std::ranges::count(relaxed_, 1) > 0) reply_.kind = Reply::Kind::relaxed;
  reply_.intervened = !sample.request.empty() && !std::ranges::equal(controls_, sample.request);
  return reply_;
}

}  // namespace etude
