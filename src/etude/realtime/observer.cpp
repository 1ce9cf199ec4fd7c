#include "etude/realtime/observer.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/features.hpp"
#include "etude/math/turns.hpp"

namespace etude::realtime {
namespace {

bool is_sound(std::span<const double> values) {
  constexpr double absurd =
      by_precision(1e100, 1e18);  // in any units, and its square is still finite
  return std::ranges::all_of(values, [](double value) { return std::abs(value) < absurd; });
}

}  // namespace

Observer::Observer(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      estimator_(*setup.model, setup.estimator, memory, setup.parameters.size()),
      history_(setup.memories, setup.model->controls, memory),
      dead_time_(setup, memory),
      errors_(setup, memory),
      watchdog_(setup.estimator, setup.max_silence / setup.dt(), memory),
      stepper_(*setup.model, setup.estimator.part, setup.parameters.size(), memory),
      predicted_(setup.model->states, memory),
      ahead_(setup.model->states, memory),
      whole_step_(setup.model->states, memory),
      expected_(setup.start.begin(), setup.start.end(), memory),
      parameters_(setup.parameters.begin(), setup.parameters.end(), memory),
      offsets_(setup.model->states, memory),
      signals_(setup.model->signals, memory),
      steady_(setup.model->states, memory),
      steady_offsets_(setup.model->states, memory),
      jacobian_(setup.seeks_lag() ? setup.model->states * setup.lower.size() : 0, memory),
      evidence_(setup.seeks_lag() ? setup.visible_states() : 0, memory) {
  if (features::state_limits && setup.guards_states && setup.noisy) late_.emplace(setup, memory);
}

std::span<const int> Observer::angles() const {
  return features::rotations ? setup_->estimator.geometry.angles : std::span<const int>();
}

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

void Observer::begin_later() {
  if (features::state_limits && late_) late_->begin(estimator_, history_, lag());
}

void Observer::forget_errors() {
  errors_.reset();
  std::ranges::fill(steady_, Steady{});
  peak_noise_ = 1.0;
  settled_lag_ = lag();
  watchdog_.rebase();
  begin_later();
}

void Observer::restart(std::span<const double> observed) {
  estimator_.reset(expected_, observed, outputs_);
  forget_errors();
}

// A learned actuator that has long had one command is at rest there.
void Observer::settle_hidden_states(Point point) {
  constexpr int settling_steps = 300;  // about the slowest lag that is learned
  const auto hidden = mutable_states().last(setup_->hidden_states);
  point.states = states();
  for (int k = 0; k < settling_steps; ++k) {
    const auto next = stepper_.next(setup_->parameters, point, 1.0).last(hidden.size());
    if (!is_sound(next) || std::ranges::equal(next, hidden)) return;
    std::ranges::copy(next, hidden.begin());
  }
}

void Observer::begin(const Reading& reading, const Point& before, bool settled) {
  const std::span<const double> observed = reading.states;
  take_outputs(reading, before);
  // A bounded joint's turn is that of its reading, or else of its bounds, and not the usual
  // start's.
  for (const int i : angles()) {
    const double low = setup_->lower[i];
    const double high = setup_->upper[i];
    const bool given = i < std::ssize(observed) && std::isfinite(observed[i]);
    if (given && (low > -infinity || high < infinity)) {
      expected_[i] = math::turn_into(observed[i], low, high);
    }
  }
  erred_ = false;
  watchdog_.reset();
  dead_time_.reset(before.controls);
  restart(observed);
  history_.reset(before.controls);
  if (settled) settle_hidden_states(before);
  conclude(observed, 0.0);
  begin_later();
}

// How much of a parameter's first variance the samples have taken away.
double Observer::learned_share(const estimate::ExtendedKalmanFilter& estimator, int unknown) const {
  constexpr double rounding = by_precision(1e-6, 1e-4);
  const double spread = setup_->estimator.unknowns[unknown].spread;
  const double share = 1.0 - estimator.variance(states().size() + unknown) / (spread * spread);
  return share > rounding ? share : 0.0;
}

// A sample that is just as predicted can then teach nothing, and the covariance may rest.
bool Observer::trusts_model() const {
  if (setup_->noisy || !errors_.was_exact()) return false;
  const auto unknowns = setup_->estimator.unknowns;
  for (int j = 0; j < std::ssize(unknowns); ++j) {
    if (unknowns[j].parameter && learned_share(estimator_, j) == 0.0) return false;
  }
  return true;
}

// Takes the sample as it is, if it has every state where a whole step of the model leads.
bool Observer::confirms(std::span<const double> observed, const Point& point, Rows known_offsets) {
  const int visible = setup_->visible_states();
  if (std::ssize(observed) < visible) return false;
  std::ranges::copy(stepper_.next(parameters_, point, 1.0), predicted_.begin());
  for (int i = 0; i < std::ssize(predicted_); ++i) {
    predicted_[i] += offsets_[i] + (known_offsets.empty() ? 0.0 : known_offsets[0][i]);
    if (i >= visible) continue;
    if (!(std::abs(observed[i] - predicted_[i]) <= errors_.negligible(i))) return false;
    if (setup_->estimator.measurement_noise[i] != 0.0) return false;
    predicted_[i] = observed[i];
  }
  std::ranges::copy(predicted_, mutable_states().begin());
  errors_.add_none();
  dead_time_.skip();
  return true;
}

// What samples taught of the parameters is worth less, if the model's error is more than it seemed.
void Observer::doubt_parameters() {
  const double before = peak_noise_;
  for (int i = 0; i < setup_->visible_states(); ++i) {
    const double stated = setup_->estimator.process_noise[i];
    if (stated > 0.0) peak_noise_ = std::max(peak_noise_, estimator_.process_noise()[i] / stated);
  }
  if (peak_noise_ > before) estimator_.widen_parameters(peak_noise_ / before);
}

void Observer::correct(std::span<const double> observed) {
  std::ranges::copy(states(), predicted_.begin());
  if (watchdog_.revives(observed, outputs_.values)) {
    estimator_.restart(observed, outputs_);
    watchdog_.rebase();
    begin_later();
  } else {
    estimator_.correct(observed, outputs_);
    if (tries_later()) late_->correct(observed, outputs_, estimator_);
    errors_.add(predicted_, estimator_);
    erred_ = erred_ || !errors_.was_exact();
    doubt_parameters();
  }
  if (!is_sound(predicted_) || !is_sound(states()) || !is_sound(estimator_.covariance())) {
    restart(observed);
  }
}

// Before a prediction: what the model says of a whole step, as stated and as learned.
void Observer::expect(const Point& point, Rows known_offsets) {
  const auto stated = stepper_.next(setup_->parameters, point, 1.0, jacobian_);
  std::ranges::copy(stated, predicted_.begin());
  std::ranges::copy(stepper_.next(parameters_, point, 1.0), whole_step_.begin());
  const std::size_t width = setup_->lower.size();
  for (std::size_t i = 0; i < evidence_.size(); ++i) {
    whole_step_[i] += offsets_[i];
    evidence_[i] = {std::span(jacobian_).subspan(i * width, width).last(point.controls.size()),
                    whole_step_[i] - predicted_[i]};
    if (!known_offsets.empty()) whole_step_[i] += known_offsets[0][i];
  }
}

void Observer::learn_dead_time(std::span<const double> observed, double steps) {
  const estimate::KalmanSetup& stated = setup_->estimator;
  for (std::size_t i = 0; i < evidence_.size(); ++i) {
    const double explained = estimator_.explained(i);
    const double noise = stated.measurement_noise[i];
    const bool measured = noise < infinity && i < observed.size() && std::isfinite(observed[i]);
    const bool turns = std::ranges::count(stated.geometry.angles, static_cast<int>(i)) > 0 ||
                       std::ranges::count(stated.geometry.quaternions, static_cast<int>(i)) > 0;
    // A command that is late looks like a wild sample, which the estimator has left out.
    const double left = measured ? std::abs(observed[i] - states()[i]) : 0.0;
    const bool raw =
        measured && (noise == 0.0 || (!turns && left > estimate::InnovationGate::width * noise));
    const double seen = raw && noise > 0.0 ? observed[i] : states()[i];
    evidence_[i].correction = (seen - (steps == 1.0 ? whole_step_ : predicted_)[i]) / steps;
    evidence_[i].gain = raw ? 1.0 : explained / (explained + estimator_.variance(i));
    evidence_[i].variance =
        raw ? 2 * noise * noise + stated.process_noise[i] * stated.process_noise[i] : explained;
  }
  dead_time_.learn(evidence_, steps);
  follow_lag(observed);
}

// What the estimator learned under another dead time is wrong. It takes over from the late one if
// that was right, and otherwise begins again.
void Observer::follow_lag(std::span<const double> observed) {
  constexpr double same_lag = 0.3;  // of a step, or of a longer lag
  const auto is_at = [&](double other) {
    return std::abs(lag() - other) <= same_lag * std::max(other, 1.0);
  };
  if (tries_later() && late_->is_proven() && late_->lag() > lag() &&
      dead_time_.allows(late_->lag()))
    dead_time_.believe(late_->lag());
  if (is_at(settled_lag_)) {
    if (late_ && late_->lag() != std::floor(lag()) + 1) begin_later();
    return;
  }
  dead_time_.skip();  // the recent corrections are explained now
  if (tries_later() && is_at(late_->lag())) {
    estimator_.adopt(late_->estimator());
    history_.adopt(late_->history());
    return forget_errors();
  }
  std::ranges::copy(states(), whole_step_.begin());
  expected_.swap(whole_step_);
  restart(observed);
  expected_.swap(whole_step_);
}

void Observer::update(const Reading& reading, double time, double steps,
                      std::span<const double> controls, Rows signals, Rows known_offsets) {
  const std::span<const double> observed = reading.states;
  const auto present = static_cast<int>(std::min<double>(std::round(steps), setup_->steps));
  take_outputs(reading, {{}, controls, signals[present], time + steps * setup_->dt()});
  if (steps > setup_->steps) {
    history_.add(controls, steps);
    dead_time_.reset(controls);
    std::ranges::copy(states(), expected_.begin());
    restart(observed);
    conclude(observed, steps);
    return;
  }
  const bool seeks_lag = features::default_method && setup_->seeks_lag() && steps > 0.0;
  if (steps == 0.0) history_.add(controls, 0.0);
  for (int k = 0; k < steps; ++k) {
    const double share = std::min(steps - k, 1.0);
    const auto acted = dead_time_.pass(controls, share);
    history_.add(acted, share);
    history_.recall_last(share, mutable_states());
    const Point point{states(), acted, signals[k], time + k * setup_->dt()};
    if (steps == 1.0 && trusts_model() && confirms(observed, point, known_offsets)) {
      return conclude(observed, steps);
    }
    if (seeks_lag && k == 0) expect(point, known_offsets);
    estimator_.predict(setup_->parameters, acted, point.signals, point.time, share);
    const auto known = known_offsets.empty() ? std::span<const double>() : known_offsets[k];
    estimator_.shift(known, share);
    if (tries_later()) late_->predict(dead_time_.sent(late_->lag(), share), point, share, known);
  }
  correct(observed);
  if (seeks_lag) learn_dead_time(observed, steps);
  conclude(observed, steps);
}

void Observer::restate(int parameter) {
  parameters_[parameter] = setup_->parameters[parameter];
  const auto unknowns = setup_->estimator.unknowns;
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    if (unknowns[j].parameter && unknowns[j].index == parameter) estimator_.forget(j);
  }
  begin_later();
}

// A plan that took each passing error to last for its whole horizon would swing with them. So it
// gets a push's recent mean m, times 1 - variance / m^2 where that is positive.
void Observer::find_steady_offsets(double steps) {
  constexpr double least_memory = 5.0;  // steps
  constexpr double memories_in_horizon = 8.0;
  const double fade =
      std::min(steps / std::max(setup_->steps / memories_in_horizon, least_memory), 1.0);
  for (std::size_t i = 0; i < steady_.size(); ++i) {
    auto& [mean, variance] = steady_[i];
    const double change = offsets_[i] - mean;
    mean += fade * change;
    variance += fade * (change * change - variance);
    if (variance < 1e-100) variance = 0.0;  // subnormal numbers are slow
    const double gain = 1.0 - variance / (mean * mean);
    steady_offsets_[i] = gain > 0.0 ? gain * mean : 0.0;
  }
}

void Observer::look_past_dead_time(double time, Rows signals, Rows known_offsets) {
  if (!features::default_method || lag() == 0.0) return;
  std::ranges::copy(states(), ahead_.begin());
  pass_dead_time({ahead_, parameters_, steady_offsets_}, lag(), time, signals, known_offsets);
}

// Smith's predictor: the model takes the commands that are on their way, the oldest first.
void Observer::pass_dead_time(const Machine& machine, double lag, double time, Rows signals,
                              Rows known_offsets) {
  if (lag == 0.0) return;
  double left = lag;
  for (int k = 0; left > 0.0; ++k) {
    const double ago = std::ceil(left) - 1.0;
    const double share = left - ago;
    const Point point{machine.states, dead_time_.sent(ago, share), signals[k],
                      time + (lag - left) * setup_->dt()};
    const auto next = stepper_.next(machine.parameters, point, share);
    for (std::size_t i = 0; i < next.size(); ++i) {
      const double known = known_offsets.empty() ? 0.0 : known_offsets[k][i];
      machine.states[i] = next[i] + share * (machine.offsets[i] + known);
    }
    left = ago;
  }
  for (const ControlMemory& memory : setup_->memories) {
    if (memory.slewed) machine.states[memory.first] = dead_time_.last()[memory.control];
  }
}

Observer::Latest Observer::latest() {
  const double next = std::floor(lag()) + 1;
  if ((late_ && !tries_later()) || !dead_time_.allows(next)) return {lag(), estimator_};
  return {next, late_ ? late_->estimator() : estimator_};
}

double Observer::variance(int state) const { return variance_factor_ * estimator_.variance(state); }

double Observer::covariance(int first, int second) const {
  const std::size_t size = states().size() + estimator_.unknowns().size();
  return estimator_.covariance()[(states().size() + first) * size + states().size() + second];
}

// The samples' information is divided by the variance factor f, and the prior's stays. So with the
// learned share s, the variance is the prior's times f (1 - s) / (f (1 - s) + s).
ParameterInterval Observer::interval(const estimate::ExtendedKalmanFilter& estimator,
                                     int unknown) const {
  const estimate::Unknown& prior = setup_->estimator.unknowns[unknown];
  const double learned = learned_share(estimator, unknown);
  const double left = variance_factor_ * (1.0 - learned);
  const double radius =
      margin_deviations * prior.spread * (learned > 0.0 ? std::sqrt(left / (left + learned)) : 1.0);
  const double change = estimator.unknowns()[unknown];
  const double stated = setup_->parameters[prior.index];
  return {prior.index, stated + std::max(change - radius, prior.low),
          stated + std::min(change + radius, prior.high)};
}

void Observer::conclude(std::span<const double> observed, double steps) {
  const std::span<double> now = mutable_states();
  history_.recall(now);
  for (const int i : angles()) {
    if (!math::is_under_a_turn(setup_->lower[i], setup_->upper[i])) continue;
    now[i] = math::turn_into(now[i], setup_->lower[i], setup_->upper[i]);
  }
  watchdog_.update(observed, outputs_.values, steps, estimator_);
  if (!features::covariance || setup_->estimator.unknowns.empty()) return;
  variance_factor_ = errors_.variance_factor();
  estimator_.write_offsets(estimator_.unknowns(), offsets_);
  find_steady_offsets(steps);
  for (std::size_t j = 0; const estimate::Unknown& unknown : setup_->estimator.unknowns) {
    const double change = estimator_.unknowns()[j++];
    if (unknown.parameter) parameters_[unknown.index] = setup_->parameters[unknown.index] + change;
  }
}

}  // namespace etude::realtime
