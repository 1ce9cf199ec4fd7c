#include "etude/plant/episode.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "etude/base/interrupt.hpp"
#include "etude/math/turns.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/divergence.hpp"
#include "etude/problem/clock.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/phase_bounds.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/start_rotations.hpp"
#include "etude/problem/values.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {
namespace {

/// In a sensor's standard deviations: an estimate that is further from the sample is not believed.
constexpr double plausible_noise = 3.0;

class EpisodeRun {
 public:
  EpisodeRun(const Model& model, const Start& start, const EpisodeOptions& options)
      : model_(model),
        problem_(model.problem()),
        options_(options),
        stepper_(model.table()),
        sensing_(problem_),
        divergence_(problem_),
        bounds_(problem_),
        controls_(problem::guess_of(problem_)),
        belief_(model.complete(start).states),
        given_signals_(start.signals) {
    record_ = {Vector(), Matrix(0, problem::visible_count(problem_)),
               Matrix(0, std::ssize(controls_)), Matrix(0, start.signals.size()),
               Matrix(0, std::ssize(sensing_.output_noise))};
    actual_ = record_;
    actual_.outputs = {};
  }

  /// Returns the outcome.
  std::string run(Plant& plant, const Start& start, const Policy& policy) {
    const int steps = options_.steps > 0 ? options_.steps : problem_.steps;
    plant.follow(options_.signals);
    observe(plant.reset(start, options_.number));
    for (int step = 0;; ++step) {
      if (!seen_.stop.empty()) return seen_.stop;
      if (const auto stop = problem_stop(); !stop.empty()) return std::string(stop);
      if (divergence_.has_diverged(span_of(seen_.states))) return "diverged";
      if (step == steps) return "finished";
      check_interrupt();
      const Decision decision = policy(step, seen_);
      if (!decision.stop.empty()) return std::string(decision.stop);
      estimated_ = !decision.estimate.empty();
      if (estimated_) note_actual(vector_of(decision.estimate));
      if (estimated_ && seen_.states.hasNaN()) {
        take_known(decision.estimate.first(span_of(seen_.states).size()), belief_);
        take_known(span_of(seen_.states), belief_);
        if (const auto stop = problem_stop(); !stop.empty()) return std::string(stop);
      }
      command(decision.controls);
      if (!problem_.stops.empty() && (problem_.hidden_states > 0 || seen_.states.hasNaN())) {
        take_known(stepper_.next(model_.parameters(), point()), belief_);
      }
      observe(plant.step(controls_));
    }
  }

  void conclude(EpisodeResult& result) {
    if (estimated_ && samples_ > 2) {  // no policy has seen the last sample
      note_actual(2 * actual_.states.row(samples_ - 2) - actual_.states.row(samples_ - 3));
    }
    resize(samples_);
    record_.controls.conservativeResize(std::max(samples_ - 1, 0), Eigen::NoChange);
    actual_.time = record_.time;
    actual_.controls = record_.controls;
    result.slacks = slacks_of(model_, std::move(actual_));
    problem::stamp(problem_, result.trajectory);
    result.trajectory = std::move(record_);
  }

 private:
  [[nodiscard]] Point point() const {
    return {span_of(belief_), controls_, span_of(seen_.signals), record_.time[samples_ - 1]};
  }

  std::string_view problem_stop() {
    if (problem_.stops.empty()) return {};
    return first_stop(problem_, stepper_.read(model_.parameters(), point()).stops);
  }

  void command(std::span<const double> wanted) {
    const auto bounds = bounds_.at(samples_ - 1);
    for (std::size_t i = 0; i < controls_.size(); ++i) {
      controls_[i] = std::clamp(wanted[i], bounds[i].low, bounds[i].high);
      if (std::isfinite(controls_[i])) continue;
      throw Error(fmt::format("the control '{}' is {} at t = {:g}, and was not sent",
                              problem_.controls[i], controls_[i], point().time));
    }
    record_.controls.row(samples_ - 1) = vector_of(controls_);
  }

  void observe(const Observation& observation) {
    const double time = samples_ * problem_.dt();
    if (options_.signals != nullptr) options_.signals->at(time, given_signals_);
    seen_ = observation;
    seen_.signals = given_signals_;
    take_known(span_of(observation.signals), seen_.signals);
    const std::span<double> signals(seen_.signals.data(), span_of(seen_.signals).size());
    if (samples_ > 0) {
      math::Geometry{.angles = sensing_.signal_angles}.align(
          signals, rows_of(record_.signals)[samples_ - 1]);
    }
    given_signals_ = seen_.signals;

    const std::span<double> states(seen_.states.data(), span_of(seen_.states).size());
    const math::Geometry geometry = sensing_.setup().geometry;
    geometry.normalise(states);
    geometry.align(states, span_of(belief_));
    take_known(states, belief_);
    if (samples_ == 0) {  // the plant may be far from where it was asked to start
      Start found{belief_, seen_.signals};
      problem::place_rotations(problem_, found);
      belief_ = found.states;
      geometry.align(states, span_of(belief_));
    }

    if (samples_ == record_.time.size()) resize(std::max(2 * samples_, problem_.steps + 1));
    record_.time[samples_] = time;
    record_.states.row(samples_) = seen_.states;
    record_.signals.row(samples_) = seen_.signals;
    if (const std::size_t size = span_of(seen_.true_states).size(); size > 0) {
      geometry.align({seen_.true_states.data(), size}, span_of(belief_));
    }
    actual_.states.row(samples_) = known_first(seen_.true_states, seen_.states);
    actual_.signals.row(samples_) = known_first(seen_.true_signals, seen_.signals);
    if (seen_.outputs.size() == 0) seen_.outputs.setConstant(record_.outputs.cols(), NAN);
    if (samples_ > 0) {
      const std::span<const double> last = rows_of(record_.outputs)[samples_ - 1];
      for (const int j : sensing_.output_angles) {
        if (!std::isnan(last[j])) seen_.outputs[j] = math::nearest_turn(seen_.outputs[j], last[j]);
      }
    }
    record_.outputs.row(samples_) = seen_.outputs;
    ++samples_;
  }

  static Vector known_first(const Vector& best, Vector other) {
    take_known(span_of(best), other);
    return other;
  }

  /// Takes an estimate of the last sample for what its sensors leave open.
  void note_actual(const Vector& estimate) {
    for (Eigen::Index i = 0; i < seen_.states.size(); ++i) {
      const bool known = i < seen_.true_states.size() && !std::isnan(seen_.true_states[i]);
      if (known || std::isnan(estimate[i])) continue;
      const double sample = seen_.states[i];
      const double reach = plausible_noise * sensing_.measurement_noise[i];
      actual_.states(samples_ - 1, i) =
          std::isnan(sample) ? estimate[i]
                             : std::clamp(estimate[i], sample - reach, sample + reach);
    }
  }

  void resize(int samples) {
    record_.time.conservativeResize(samples);
    for (Matrix* part : {&record_.states, &record_.controls, &record_.signals, &record_.outputs,
                         &actual_.states, &actual_.signals}) {
      part->conservativeResize(samples, Eigen::NoChange);
    }
  }

  const Model& model_;
  const Problem& problem_;
  EpisodeOptions options_;
  Stepper stepper_;
  plan::Sensing sensing_;
  plant::DivergenceCheck divergence_;
  problem::PhaseBounds bounds_;

  std::vector<double> controls_;  ///< the last that were sent
  Vector belief_;                 ///< every state of the model, measured or not
  Vector given_signals_;          ///< what holds where the plant reports nothing
  Observation seen_;
  Trajectory record_;
  Trajectory actual_;  ///< the best that is known of what the machine did
  bool estimated_ = false;
  int samples_ = 0;
};

}  // namespace

void take_known(std::span<const double> from, Vector& to) {
  for (Eigen::Index i = 0; i < std::min(std::ssize(from), to.size()); ++i) {
    if (const double value = vector_of(from)[i]; !std::isnan(value)) to[i] = value;
  }
}

std::string_view first_stop(const Problem& problem, std::span<const double> stops) {
  for (std::size_t i = 0; i < stops.size(); ++i) {
    if (stops[i] != 0) return problem.stops[i].name;
  }
  return {};
}

EpisodeResult run_episode(const Model& model, Plant& plant, const Start& start,
                          const Policy& policy, const EpisodeOptions& options) {
  problem::require_one_step_length(model.problem(), "a plant");
  const std::vector<double> safe = problem::safe_controls_of(model.problem());
  EpisodeRun run(model, start, options);
  EpisodeResult result;
  try {
    result.outcome = run.run(plant, start, policy);
  } catch (const Interrupted&) {
    result = {{}, "interrupted", std::current_exception()};
  } catch (...) {
    result = {{}, "failed", std::current_exception()};
  }
  try {
    plant.end(result.outcome, safe);
  } catch (...) {
    if (!result.failure) result = {{}, "failed", std::current_exception()};
  }
  run.conclude(result);
  return result;
}

}  // namespace etude
