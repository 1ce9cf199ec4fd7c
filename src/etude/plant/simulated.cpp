#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "etude/base/random.hpp"
#include "etude/compile/model.hpp"
#include "etude/plan/simulator.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/episode.hpp"
#include "etude/plant/plant.hpp"
#include "etude/plant/wiring.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/values.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {
namespace {

class SimulatedPlant final : public Plant {
 public:
  SimulatedPlant(const Problem& problem, const Problem& file, std::uint64_t seed)
      : wiring_(plant::wire(problem, file)),
        model_(wiring_.plant, {.solver = false}),
        stepper_(model_.table()),
        simulator_(model_),
        rotations_(layout_of(wiring_.plant)),
        seed_(base::Random(seed, 0, "plant")()),
        observation_{Vector(layout_of(problem).states.size()), Vector(problem.signals.size())} {
    observation_.true_states = observation_.states;
    observation_.true_signals = observation_.signals;
    observation_.outputs.resize(std::ssize(layout_of(problem).outputs));
  }

  [[nodiscard]] bool waits() const override { return true; }

  void follow(const SignalSeries* signals) override { series_ = signals; }

  const Observation& reset(const Start& start, std::uint64_t episode) override {
    Problem& plant = wiring_.plant;
    const auto states = observation_.states.size();
    for (Eigen::Index i = 0; i < states + observation_.signals.size(); ++i) {
      const plant::Sensor& sensor = wiring_.sensors[i];
      const double value = i < states ? start.states[i] : start.signals[i - states];
      if (sensor.kind == plant::Sensor::Kind::state || sensor.kind == plant::Sensor::Kind::signal) {
        plant.starts[sensor.name] = {value, value};
      }
    }
    now_ = model_.complete(draw_start(plant, seed_, episode));
    given_signals_ = start.signals;
    controls_ = problem::guess_of(plant);
    random_ = base::Random(seed_, episode, "noise");
    simulator_.restart();
    steps_ = 0;
    return observe();
  }

  const Observation& step(std::span<const double> controls) override {
    for (std::size_t i = 0; i < controls_.size(); ++i) {
      controls_[i] = controls[static_cast<std::size_t>(wiring_.controls[i])];
    }
    now_.states = vector_of(simulator_.next(point()));
    for (const auto& [state, spread] : wiring_.kicks)
      now_.states[state] += spread * random_.normal();
    if (!wiring_.kicks.empty())
      rotations_.geometry().normalise({now_.states.data(), span_of(now_.states).size()});
    ++steps_;
    return observe();
  }

  void end(const std::string& /*outcome*/, std::span<const double> /*safe_controls*/) override {}

 private:
  [[nodiscard]] Point point() const {
    return {span_of(now_.states), controls_, span_of(now_.signals), steps_ * wiring_.plant.dt()};
  }

  void follow_series() {
    series_->at(point().time, given_signals_);
    const auto sensors =
        std::span(wiring_.sensors).subspan(observation_.states.size(), given_signals_.size());
    for (int i = 0; const plant::Sensor& sensor : sensors) {
      if (sensor.kind == plant::Sensor::Kind::signal)
        now_.signals[sensor.index] = given_signals_[i];
      ++i;
    }
  }

  [[nodiscard]] double true_value(const plant::Sensor& sensor,
                                  std::span<const double> formulas) const {
    if (sensor.kind == plant::Sensor::Kind::none) return std::numeric_limits<double>::quiet_NaN();
    return sensor.kind == plant::Sensor::Kind::state    ? now_.states[sensor.index]
           : sensor.kind == plant::Sensor::Kind::signal ? now_.signals[sensor.index]
                                                        : vector_of(formulas)[sensor.index];
  }

  double measure(const plant::Sensor& sensor, std::span<const double> formulas) {
    if (sensor.kind == plant::Sensor::Kind::none || std::isinf(sensor.noise)) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    const double value = true_value(sensor, formulas);
    if (!std::isfinite(value)) {
      throw PlantError(fmt::format("the plant's '{}' is {} at t = {:g}", sensor.name,
                                   std::isnan(value) ? "NaN" : "infinite", point().time));
    }
    return sensor.noise > 0 ? value + sensor.noise * random_.normal() : value;
  }

  const Observation& observe() {
    const Problem& plant = wiring_.plant;
    if (series_ != nullptr) follow_series();
    Stepper::Readings readings;
    if (!plant.stops.empty() || !plant.running_cost.empty()) {
      readings = stepper_.read(model_.parameters(), point());
    }
    auto sensor = wiring_.sensors.begin();
    for (Vector* values : {&observation_.true_states, &observation_.true_signals}) {
      for (double& value : *values) value = true_value(*sensor++, readings.running_cost);
    }
    sensor = wiring_.sensors.begin();
    for (double& value : observation_.states) value = measure(*sensor++, readings.running_cost);
    for (double& value : observation_.signals) value = measure(*sensor++, readings.running_cost);
    for (double& value : observation_.outputs) value = measure(*sensor++, readings.running_cost);
    observation_.stop = first_stop(plant, readings.stops);
    return observation_;
  }

  plant::Wiring wiring_;
  Model model_;
  Stepper stepper_;
  plan::Simulator simulator_;
  Rotations rotations_;
  std::uint64_t seed_;
  const SignalSeries* series_ = nullptr;

  base::Random random_{0};
  Start now_;
  Vector given_signals_;
  std::vector<double> controls_;
  int steps_ = 0;
  Observation observation_;
};

}  // namespace

std::unique_ptr<Plant> simulated_plant(const Problem& problem, const Problem& plant,
                                       std::uint64_t seed) {
  return std::make_unique<SimulatedPlant>(problem, plant, seed);
}

}  // namespace etude
