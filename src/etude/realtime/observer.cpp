#include "etude/realtime/observer.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/turns.hpp"

namespace etude::realtime {
namespace {

bool is_sound(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

Observer::Observer(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      estimator_(*setup.model, setup.estimator, memory, setup.parameters.size()),
      history_(setup.memories, setup.model->controls, memory),
      watchdog_(setup.estimator, setup.max_silence / setup.dt(), memory),
      stepper_(*setup.model, memory),
      expected_(setup.start.begin(), setup.start.end(), memory),
      parameters_(setup.parameters.begin(), setup.parameters.end(), memory),
      offsets_(setup.model->states, memory),
      signals_(setup.model->signals, memory) {}

void Observer::reset(std::span<const double> expected) {
  std::ranges::copy(setup_->start, expected_.begin());
  std::ranges::copy(expected, expected_.begin());
}

void Observer::take_outputs(const Reading& reading, const Point& point) {
  if (!reading.outputs.empty()) {
    for (std::size_t i = 0; i < signals_.size(); ++i) {
      const bool seen = i < reading.signals.size() && std::isfinite(reading.signals[i]);
      signals_[i] = seen ? reading.signals[i] : point.signals[i];
    }
  }
  outputs_ = {reading.outputs, setup_->parameters, point.controls, signals_, point.time};
}

void Observer::restart(std::span<const double> observed) {
  estimator_.reset(expected_, observed, outputs_);
  watchdog_.rebase();
}

// A learned actuator that has long had one command is at rest there.
void Observer::settle_hidden_states(Point point) {
  constexpr int settling_steps = 300;  // about the slowest lag that is learned
  const auto hidden = mutable_states().last(setup_->hidden_states);
  point.states = states();
  for (int k = 0; k < settling_steps; ++k) {
    const auto next = stepper_.next(setup_->parameters, point).last(hidden.size());
    if (!is_sound(next) || std::ranges::equal(next, hidden)) return;
    std::ranges::copy(next, hidden.begin());
  }
}

void Observer::begin(const Reading& reading, const Point& before, bool settled) {
  const std::span<const double> observed = reading.states;
  take_outputs(reading, before);
  // A bounded joint's turn is that of its reading, or else of its bounds, and not the usual
  // start's.
  for (const int i : setup_->estimator.geometry.angles) {
    const double low = setup_->lower[i];
    const double high = setup_->upper[i];
    const bool given = i < std::ssize(observed) && std::isfinite(observed[i]);
    if (given && (low > -infinity || high < infinity)) {
      expected_[i] = math::turn_into(observed[i], low, high);
    }
  }
  watchdog_.reset();
  restart(observed);
  history_.reset(before.controls);
  if (settled) settle_hidden_states(before);
  conclude(observed, 0.0);
}

void Observer::update(const Reading& reading, double time, double steps,
                      std::span<const double> controls, Rows signals) {
  const std::span<const double> observed = reading.states;
  const auto present = static_cast<int>(std::min<double>(std::round(steps), setup_->steps));
  take_outputs(reading, {{}, controls, signals[present], time + steps * setup_->dt()});
  if (steps > setup_->steps) {
    history_.add(controls, steps);
    std::ranges::copy(states(), expected_.begin());
    restart(observed);
    conclude(observed, steps);
    return;
  }
  history_.add(controls, 0.0);
  for (int k = 0; k < steps; ++k) {
    const double share = std::min(steps - k, 1.0);
    history_.add(controls, share);
    history_.recall_last(share, mutable_states());
    estimator_.predict(setup_->parameters, controls, signals[k], time + k * setup_->dt(), share);
  }
  if (watchdog_.revives(observed, outputs_.values)) {
    estimator_.restart(observed, outputs_);
    watchdog_.rebase();
  } else {
    estimator_.correct(observed, outputs_);
  }
  if (!is_sound(states()) || !is_sound(estimator_.covariance())) restart(observed);
  conclude(observed, steps);
}

void Observer::conclude(std::span<const double> observed, double steps) {
  const std::span<double> now = mutable_states();
  history_.recall(now);
  for (const int i : setup_->estimator.geometry.angles) {
    if (!math::is_under_a_turn(setup_->lower[i], setup_->upper[i])) continue;
    now[i] = math::turn_into(now[i], setup_->lower[i], setup_->upper[i]);
  }
  watchdog_.update(observed, outputs_.values, steps, estimator_);
  if (setup_->estimator.unknowns.empty()) return;
  estimator_.write_offsets(offsets_);
  for (std::size_t j = 0; const estimate::Unknown& unknown : setup_->estimator.unknowns) {
    const double change = estimator_.unknowns()[j++];
    if (unknown.parameter) parameters_[unknown.index] = setup_->parameters[unknown.index] + change;
  }
}

}  // namespace etude::realtime
