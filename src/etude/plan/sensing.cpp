#include "etude/plan/sensing.hpp"

#include <algorithm>
#include <cmath>

#include "etude/compile/parameters.hpp"
#include "etude/plan/outputs.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/starts.hpp"
#include "etude/problem/values.hpp"
#include "etude/solve/task.hpp"

namespace etude::plan {
namespace {

// First guesses of the process noise, which the filter then tunes. Larger ones follow the sensors
// more closely, and smaller ones the model.
constexpr double process_per_measurement_noise = 0.05;  // in a step: it averages about 20 samples
constexpr double least_measured_drift = 1e-5;           // of a state's scale, in a root second
constexpr double unmeasured_drift = 0.1;                // likewise

/// Of its scale: how uncertain a state begins that is not measured, if `[starts]` says no more.
constexpr double least_start_spread = 0.1;

/// Half the width of a state's `[starts]`; 0 if it has one value.
double start_half_width(const Problem& problem, const std::string& state) {
  const auto start = problem.starts.find(state);
  if (start == problem.starts.end()) return 0.0;
  return (problem::constant(problem, start->second.high) -
          problem::constant(problem, start->second.low)) /
         2;
}

double sensor_noise(const Problem& problem, const std::string& name) {
  const auto stated = problem.measurement_noise.find(name);
  return stated == problem.measurement_noise.end() ? 0.0 : stated->second;
}

/// For each state, how well the outputs that are sure to come would measure it, were it the only
/// unknown: the least of their noises over their slopes, at the usual start.
std::vector<double> noise_through_outputs(const Problem& problem, const FunctionTable* function) {
  std::vector<double> noises(problem.states.size(), infinity);
  if (function == nullptr) return noises;
  const Start start = make_start(problem);
  const std::vector<double> controls = problem::guess_of(problem);
  const ModelTable sizes{static_cast<int>(problem.states.size()), static_cast<int>(controls.size()),
                         static_cast<int>(problem.signals.size())};
  std::vector<double> values(function->outputs);
  Matrix slopes(function->outputs, sizes.states);
  estimate::OutputModel(sizes, {function}, std::pmr::get_default_resource())
      .evaluate(compile::pack_parameters(problem),
                {span_of(start.states), controls, span_of(start.signals)}, values,
                mutable_rows_of(slopes));
  const bool alone = std::ranges::none_of(problem::visible_names(problem), [&](const auto& state) {
    return std::isfinite(sensor_noise(problem, state));
  });
  for (int j = 0; const std::string& name : problem::output_names(problem)) {
    const bool sure =
        problem.measurement_noise.contains(name) || (alone && j < std::ssize(problem.outputs));
    for (int i = 0; sure && i < sizes.states; ++i) {
      noises[i] = std::fmin(noises[i], sensor_noise(problem, name) / std::abs(slopes(j, i)));
    }
    ++j;
  }
  return noises;
}

}  // namespace

Sensing::Sensing(const Problem& problem) : outputs(output_function(problem)) {
  const std::vector<Range> bounds = problem::bounds_of(problem);
  const std::size_t visible = problem::visible_count(problem);
  const double root_dt = std::sqrt(problem.dt());
  const std::vector<double> indirect = noise_through_outputs(problem, outputs.get());
  for (std::size_t i = 0; i < problem.states.size(); ++i) {
    const std::string& name = problem.states[i];
    const double half_range = (bounds[i].high - bounds[i].low) / 2;
    const double half_width = start_half_width(problem, name);
    const bool bounded = std::isfinite(half_range) && half_range > 0.0;
    scale.push_back(bounded ? half_range : (half_width > 0.0 ? half_width : 1.0));
    if (i >= visible) {
      measurement_noise.push_back(infinity);
      process_noise.push_back(0.0);
      start_spread.push_back(0.0);
      continue;
    }
    const double noise = sensor_noise(problem, name);
    const double least = least_measured_drift * scale[i] * root_dt;
    const double guess = std::isfinite(noise)
                             ? std::max(process_per_measurement_noise * noise, least)
                             : std::clamp(process_per_measurement_noise * indirect[i], least,
                                          unmeasured_drift * scale[i] * root_dt);
    const auto process = problem.process_noise.find(name);
    exact = exact && noise == 0.0;
    measurement_noise.push_back(noise);
    process_noise.push_back(process == problem.process_noise.end() ? guess
                                                                   : process->second * root_dt);
    start_spread.push_back(std::max(half_width, least_start_spread * scale[i]));
  }
  const auto index = [&](const std::string& name) {
    return static_cast<int>(std::ranges::find(problem.states, name) - problem.states.begin());
  };
  const std::vector<std::string> read = problem::output_names(problem);
  for (const std::string& name : read) output_noise.push_back(sensor_noise(problem, name));
  for (const std::string& name : problem.angles) {
    const auto signal = std::ranges::find(problem.signals, name, &Signal::name);
    if (const auto output = std::ranges::find(read, name); output != read.end()) {
      output_angles.push_back(static_cast<int>(output - read.begin()));
    } else if (signal == problem.signals.end()) {
      angles.push_back(index(name));
    } else {
      signal_angles.push_back(static_cast<int>(signal - problem.signals.begin()));
    }
  }
  for (const auto& parts : problem.quaternions) {
    for (const std::string& name : parts) quaternions.push_back(index(name));
  }
}

}  // namespace etude::plan
