#include "etude/realtime/dead_time.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace etude::realtime {
namespace {

constexpr int lags_in_a_step = 4;

/// Of the slow part of an effect, in a sample. Pushes and wrong parameters explain that part.
constexpr double slow_fade = 0.2;

constexpr double lag_memory = 0.998;  // in a sample: a dead time shows only when a command changes
constexpr double recent_fade = 0.1;

/// The machine may respond this many times as strongly as its model, or as weakly. With no limit,
/// no response at all would fit any lag.
constexpr double most_gain_error = 2.5;

/// Another lag must take away this share of the residual that is not noise, and four deviations,
/// squared, besides. Less would take a disturbance that happens to follow the commands for a lag.
constexpr double clear_share = 0.4;
constexpr double clear_squares = 16.0;

/// A bad fit's corrections have this share of the effect's energy, and pass three deviations of the
/// declared noise.
constexpr double bad_share = 0.1;
constexpr double beyond_noise = 9.0;

std::pmr::vector<ControlMemory> place_for_each(int controls, std::pmr::memory_resource* memory) {
  std::pmr::vector<ControlMemory> places(controls, memory);
  for (int i = 0; i < controls; ++i) places[i] = {.control = i, .first = i, .length = 1};
  return places;
}

}  // namespace

DeadTime::DeadTime(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      lags_(setup.most_lag() + 1),
      places_(place_for_each(setup.model->controls, memory)),
      sent_(places_, setup.model->controls, memory, lags_),
      means_(places_.size(), memory),
      commands_((lags_ + 1) * places_.size(), memory),
      fits_(setup.seeks_lag() ? setup.visible_states() : 0, memory),
      sums_(lags_ * fits_.size(), memory) {}

void DeadTime::reset(std::span<const double> controls) {
  sent_.reset(controls);
  std::ranges::fill(sums_, Sums{});
  std::ranges::fill(fits_, Fit{});
  lag_ = 0.0;
}

std::span<const double> DeadTime::sent(double ago, double width) {
  sent_.write_means(ago, width, means_);
  return means_;
}

std::span<const double> DeadTime::pass(std::span<const double> controls, double steps) {
  sent_.add(controls, steps);
  return lag_ > 0.0 ? sent(lag_, steps) : controls;
}

void DeadTime::skip() {
  for (Fit& fit : fits_) {
    fit.primed = false;
    fit.recent_correction = 0.0;
  }
}

double DeadTime::BandPass::next(double value, double gain, double sudden) {
  seen += gain * (value - seen);
  const double quick = seen + sudden - slow;
  slow += slow_fade * quick;
  return quick;
}

std::span<DeadTime::Sums> DeadTime::sums_of(std::size_t state) {
  return std::span(sums_).subspan(state * lags_, lags_);
}

// The corrections are the model's error through the estimator, which is about a first-order filter.
// So all that they are compared with goes through one too.
void DeadTime::add(std::size_t state, const Evidence& evidence, double weight) {
  const auto effect = [&](int lag) {
    return std::inner_product(evidence.slopes.begin(), evidence.slopes.end(),
                              &commands_[lag * means_.size()], 0.0);
  };
  const int whole = std::min(static_cast<int>(lag_), lags_ - 2);
  const auto believed = [&](int more) {
    return std::lerp(effect(whole + more), effect(whole + more + 1), lag_ - whole) +
           evidence.learned;
  };
  Fit& fit = fits_[state];
  const std::span<Sums> sums = sums_of(state);
  if (!fit.primed) {
    fit.effect = {believed(1), believed(1)};
    for (int n = 0; n < lags_; ++n) sums[n].effect = {effect(n + 1), effect(n + 1)};
    fit.primed = true;
  }
  const double y = fit.effect.next(believed(0), evidence.gain, evidence.correction);
  const auto follow = [&](double& sum, double product) {
    sum = lag_memory * sum + weight * product;
  };
  for (int n = lags_ - 1; n >= 0; --n) {
    const double z = sums[n].z = sums[n].effect.next(effect(n), evidence.gain);
    follow(sums[n].itself, z * z);
    follow(sums[n].seeming, z * y);
    if (n + 1 < lags_) follow(sums[n].earlier, z * sums[n + 1].z);
  }
  follow(fit.squares, y * y);
  follow(fit.samples, evidence.variance);
  fit.recent_effect += recent_fade * (sums[whole].z * sums[whole].z - fit.recent_effect);
  fit.recent_correction +=
      recent_fade * (evidence.correction * evidence.correction - fit.recent_correction);
}

// The least of sum (y - g z)^2 over the gain g, where z lies between those of two whole lags.
double DeadTime::residual(std::size_t state, double lag) {
  const int whole = std::min(static_cast<int>(lag), lags_ - 2);
  const Sums& near = sums_of(state)[whole];
  const Sums& far = sums_of(state)[whole + 1];
  const double b = lag - whole;
  const double a = 1.0 - b;
  const double zz = a * a * near.itself + 2 * a * b * near.earlier + b * b * far.itself;
  const double zy = a * near.seeming + b * far.seeming;
  const double g = zz > 0.0 ? std::clamp(zy / zz, 1 / most_gain_error, most_gain_error) : 0.0;
  return std::max(fits_[state].squares - 2 * g * zy + g * g * zz, 0.0);
}

// Each state that the controls have moved has an equal say.
void DeadTime::search() {
  constexpr double tie = 1e-3;  // so that a lag is no longer than the samples have shown
  double needed = 0.0;
  double possible = 0.0;
  for (std::size_t i = 0; i < fits_.size(); ++i) {
    Fit& fit = fits_[i];
    const double moved = sums_of(i)[0].itself;
    fit.residual = residual(i, lag_);
    fit.weight = moved / (moved + clear_squares) / (fit.residual + clear_squares);
    if (!(fit.weight > 0.0)) continue;
    needed += fit.weight * (clear_share * std::max(fit.residual - fit.samples, 0.0) +
                            clear_squares / static_cast<double>(fits_.size()));
    possible += fit.weight * fit.residual;
  }
  for (int n = 0; possible > needed && n <= (lags_ - 1) * lags_in_a_step; ++n) {
    const double lag = static_cast<double>(n) / lags_in_a_step;
    double saved = 0.0;
    double squares = 0.0;
    for (std::size_t i = 0; i < fits_.size(); ++i) {
      if (!(fits_[i].weight > 0.0)) continue;
      const double less = fits_[i].residual - residual(i, lag);
      saved += fits_[i].weight * less;
      squares += less;
    }
    if (!(saved > needed && squares > clear_squares)) continue;
    needed = (1 + tie) * saved;
    lag_ = lag;
  }
}

void DeadTime::learn(std::span<const Evidence> evidence, double steps) {
  for (int n = 0; n <= lags_; ++n) {
    sent_.write_means(n, steps, std::span(commands_).subspan(n * means_.size()));
  }
  for (std::size_t i = 0; i < fits_.size(); ++i) {
    const double weight = std::min(steps * steps, 1.0) / evidence[i].variance;
    const bool finite = std::isfinite(weight * evidence[i].correction * evidence[i].correction +
                                      evidence[i].learned);
    if (evidence[i].gain > 0.0 && finite) add(i, evidence[i], weight);
  }
  // An episode's one sample may be a repeated one. Only a limit cannot wait for the next.
  const bool several = std::ranges::any_of(fits_, [](const Fit& fit) { return fit.samples > 1.5; });
  if (several || setup_->guards_states) search();
}

bool DeadTime::allows(double lag) {
  if (lag > lags_ - 1) return false;
  double worse = 0.0;
  for (std::size_t i = 0; i < fits_.size(); ++i) worse += residual(i, lag) - residual(i, lag_);
  return worse < clear_squares;
}

bool DeadTime::fits_badly() const {
  const estimate::KalmanSetup& stated = setup_->estimator;
  bool significant = false;
  double excess = 0.0;
  for (std::size_t i = 0; i < fits_.size(); ++i) {
    const double noise = stated.measurement_noise[i] < infinity ? stated.measurement_noise[i] : 0.0;
    const double variance = noise * noise + stated.process_noise[i] * stated.process_noise[i];
    if (fits_[i].recent_correction > beyond_noise * variance) {
      significant = true;
      excess += fits_[i].recent_correction / (setup_->scales[i] * setup_->scales[i]);
    }
    excess -= bad_share * fits_[i].recent_effect / (setup_->scales[i] * setup_->scales[i]);
  }
  return significant && excess > 0.0;
}

}  // namespace etude::realtime
