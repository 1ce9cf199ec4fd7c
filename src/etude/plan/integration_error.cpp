#include "etude/plan/integration_error.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace etude::plan {
namespace {

using integrate::Family;
using integrate::Scheme;

/// Smooth equations that need more than this need more steps, since controls cannot follow them.
constexpr int most_substeps = 256;

/// Radau damps a mode that grows by many more powers of e than this in a step, as if it decayed.
constexpr double most_growth = 20;

/// How many of RK4's substeps cost as much as one of Radau's, with their derivatives.
int implicit_price(const StepSampler& sampler) { return 4 + sampler.states() / 4; }

}  // namespace

IntegrationError ErrorGauge::error_of(Scheme scheme) {
  constexpr double unlimited = std::numeric_limits<double>::infinity();
  struct Span {
    double low = unlimited;
    double high = -unlimited;
    double gathered = 0.0;
  };
  const Scheme finer = scheme.family == Family::euler ? Scheme{Family::rk4, scheme.substeps}
                                                      : Scheme{scheme.family, 2 * scheme.substeps};
  std::vector<IntegrationError> errors(sampler_->states());
  std::vector<Span> spans(errors.size());
  sampler_->each_window([&](int first) {
    const Matrix& starts = sampler_->starts();
    const Matrix& coarse = sampler_->ends(scheme);
    const Matrix& fine = sampler_->ends(finer);
    for (int i = 0; i < starts.cols(); ++i) {
      IntegrationError error = errors[i];
      auto [low, high, gathered] = spans[i];
      for (int k = 0; k < starts.rows(); ++k) {
        double miss = std::abs(fine(k, i) - coarse(k, i));
        const double end = std::isfinite(miss) ? fine(k, i) : starts(k, i);
        if (!std::isfinite(miss)) miss = grazes_ && std::isfinite(coarse(k, i)) ? 0.0 : unlimited;
        low = std::min({low, starts(k, i), end});
        high = std::max({high, starts(k, i), end});
        gathered += std::abs(end);
        error.sum += weight_ * miss;
        if (miss > error.largest) std::tie(error.largest, error.step) = std::pair(miss, first + k);
      }
      errors[i] = error;
      spans[i] = {low, high, gathered};
    }
  });
  double widest = 0.0;
  for (int i = 0; i < std::ssize(errors); ++i) {
    const auto [low, high, gathered] = spans[i];
    const bool is_integral = std::cmp_greater_equal(i, moving_);
    double range = is_integral ? weight_ * gathered : high - low;
    if (ranges_.size() > 0 && !is_integral) range = std::max(ranges_[i], weight_ * range);
    widest = std::max(widest, range);
    errors[i].state = i;
    errors[i].range = range + 1e-7 * std::max(std::abs(low), std::abs(high));  // round-off
  }
  // A state that stays at zero has the solver's noise for its range.
  for (IntegrationError& error : errors) error.range += 1e-9 * widest + 1e-300;
  return std::ranges::max(errors, {}, [](const auto& error) { return error.sum / error.range; });
}

std::optional<Scheme> ErrorGauge::cheapest(Scheme from, double tolerance) {
  const int price = implicit_price(*sampler_);
  Scheme stepped = from;
  Scheme implicit{Family::radau, from.is_implicit() ? from.substeps : 1};
  while (implicit.substeps <= most_substeps / 4) {
    const bool explicit_first = !from.is_implicit() && stepped.substeps <= most_substeps &&
                                stepped.substeps <= price * implicit.substeps;
    Scheme& next = explicit_first ? stepped : implicit;
    const IntegrationError error = error_of(next);
    if (error.sum <= tolerance * error.range &&
        (explicit_first || sampler_->fastest_mode().growth <= most_growth * next.substeps)) {
      return next;
    }
    next.substeps *= 2;
  }
  return std::nullopt;
}

Scheme ErrorGauge::sufficient(Scheme scheme) {
  // The next plan will differ a little, and should not need another round for that.
  if (const auto found = cheapest(scheme, integration_tolerance / 2)) return *found;
  grazes_ = true;
  const IntegrationError error = error_of(scheme);
  if (error.sum <= integration_tolerance * error.range) return scheme;
  if (const auto found = cheapest(scheme, integration_tolerance / 2)) return *found;
  return cheapest(scheme, 10 * integration_tolerance).value_or(scheme);
}

Scheme stable_scheme(StepSampler& sampler, Scheme scheme, double most) {
  // Beyond this, it is the slope of a root at zero, which the motion leaves at once.
  constexpr double singular = 1e15;
  if (scheme.is_implicit()) return scheme;
  const auto [stiffness, growth] = sampler.fastest_mode();
  if (stiffness <= most * scheme.substeps || stiffness > singular || growth > most_growth)
    return scheme;
  if (stiffness > std::min(2 * implicit_price(sampler), most_substeps)) return {Family::radau, 1};
  return {Family::rk4,
          static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::ceil(stiffness))))};
}

}  // namespace etude::plan
