#include "etude/learn/scales.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/statistics.hpp"
#include "etude/compile/formulas.hpp"
#include "etude/plan/sensing.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/values.hpp"

namespace etude::learn {
namespace {

using Series = std::vector<double>;

/// The fourth difference of white noise changes sign at 79% of the steps, and that of a smooth
/// motion rarely does. Below this share, a series counts as free of noise.
constexpr double least_flip_share = 0.6;

// Features are placed anew beyond these. Tighter limits fit better, and discard a fit more often.
constexpr double most_scale_ratio = 3.0;
constexpr double most_centre_shift = 2.0;  ///< in spreads

constexpr double least_spread = 3.0;  ///< of a motion, over the noise
constexpr double no_motion = 1e-9;    ///< a spread below this share of its scale is rounding
constexpr double no_noise = 1e-7;     ///< and so is noise below this share of the spread
constexpr double slowest_crossing =
    10.0;  ///< seconds, or a move's time, for a state to cross its spread
constexpr double least_peak =
    2.0;  ///< in scales of a control, so that its curve reaches past the data

Series differences(const Series& series, std::size_t lag) {
  Series result;
  for (std::size_t k = lag; k < series.size(); ++k) result.push_back(series[k] - series[k - lag]);
  return result;
}

/// The mean of `f` over the finite values; NaN if there are none.
template <class F>
double finite_mean(const Series& series, F f) {
  double sum = 0.0;
  double count = 0.0;
  for (const double value : series) {
    if (!std::isfinite(value)) continue;
    sum += f(value);
    count += 1.0;
  }
  return sum / count;
}

double rms_about(const Series& series, double centre) {
  return std::sqrt(finite_mean(series, [&](double x) { return (x - centre) * (x - centre); }));
}

double white_noise(Series series) {
  for (int order = 0; order < 4; ++order) series = differences(series, 1);
  std::erase_if(series, [](double value) { return !std::isfinite(value); });
  double flips = 0.0;
  for (std::size_t k = 1; k < series.size(); ++k) flips += series[k] * series[k - 1] < 0.0 ? 1 : 0;
  if (flips < least_flip_share * static_cast<double>(series.size())) return 0.0;
  for (double& value : series) value = std::abs(value);
  return base::noise_from_fourth_differences(base::lower_median(series));
}

template <class F>
double median_over(const std::vector<Series>& runs, double otherwise, F figure) {
  Series figures;
  for (const Series& run : runs) {
    if (const double value = figure(run); std::isfinite(value)) figures.push_back(value);
  }
  return base::lower_median(figures, otherwise);
}

/// The rms of a size over the runs, which does not depend on where a log was cut into them.
template <class F>
double pooled_over(const std::vector<Series>& runs, F size) {
  constexpr double wild_ratio = 8.0;  // to the upper quartile, since a machine may mostly rest
  Series sizes;
  for (const Series& run : runs) {
    if (const double value = size(run); std::isfinite(value)) sizes.push_back(value);
  }
  if (sizes.empty()) return 0.0;
  std::ranges::sort(sizes);
  const double limit = wild_ratio * sizes[3 * (sizes.size() - 1) / 4];
  double squares = 0.0;
  double samples = 0.0;
  for (const Series& run : runs) {
    const double value = size(run);
    if (!(value <= limit)) continue;
    squares += value * value * static_cast<double>(run.size());
    samples += static_cast<double>(run.size());
  }
  return std::sqrt(squares / std::max(samples, 1.0));
}

std::vector<Series> column_of(std::span<const Trajectory> runs, Matrix Trajectory::*part, int i) {
  std::vector<Series> result;
  for (const Trajectory& run : runs) {
    const auto column = (run.*part).col(i);
    result.emplace_back(column.begin(), column.end());
  }
  return result;
}

double centre_of(const std::vector<Series>& column, double otherwise) {
  return median_over(column, otherwise,
                     [](const Series& s) { return finite_mean(s, [](double x) { return x; }); });
}

double change_over(const std::vector<Series>& column, int lag) {
  return pooled_over(column, [&](auto& s) { return rms_about(differences(s, lag), 0); });
}

/// The steps, not whole, in which the series moves by a share of its spread beyond its noise. NaN
/// if it is mostly noise.
double steps_to_move(const std::vector<Series>& column, bool angle) {
  constexpr double share = 1.0 / 6;
  constexpr double widest_angle = 1.0;  // radians: further turns show nothing new

  const double centre = centre_of(column, 0.0);
  double spread = pooled_over(column, [&](auto& s) { return rms_about(s, centre); });
  if (angle) spread = std::min(spread, widest_angle);
  const double noise = median_over(column, 0.0, white_noise);
  if (!(spread > least_spread * noise && spread > no_motion * std::abs(centre))) return NAN;
  for (int lag = 1;; lag *= 2) {
    const double moved = std::sqrt(std::pow(change_over(column, lag), 2) - 2 * noise * noise);
    if (moved > share * spread) return lag * share * spread / moved;
    if (lag > longest_segment) return lag;
  }
}

/// An output that reads a control is as rough as that is, which tells nothing of its noise.
bool jumps_with_controls(const Problem& problem, std::size_t column) {
  return column >= problem.states.size() &&
         compile::involves_controls(
             problem, problem::output_formulas(problem)[column - problem.states.size()]);
}

/// The problem with its outputs as further states, as far as their sizes and noises go.
Problem with_outputs_listed(Problem problem) {
  problem.states = problem::joined({problem.states, problem::output_names(problem)});
  problem.outputs = problem.algebraic = {};
  return problem;
}

Range start_range(const Problem& problem, const std::string& state) {
  const auto start = problem.starts.find(state);
  if (start == problem.starts.end()) return {0.0, 0.0};
  return {problem::constant(problem, start->second.low),
          problem::constant(problem, start->second.high)};
}

}  // namespace

bool Scales::suits(const Scales& other) const {
  const auto near = [](const Vector& a, const Vector& b) {
    return (a.array() < most_scale_ratio * b.array() && b.array() < most_scale_ratio * a.array())
        .all();
  };
  return duration * most_scale_ratio >= other.duration && near(spread, other.spread) &&
         near(controls, other.controls) &&
         ((centre - other.centre).array().abs() < most_centre_shift * spread.array()).all();
}

Scales Scales::completed_by(const Scales& estimated, const Trajectory& run) const {
  Scales result = *this;
  for (Eigen::Index i = 0; i < run.states.cols(); ++i) {
    if (!run.states.col(i).array().isNaN().all()) continue;
    for (const auto figure :
         {&Scales::centre, &Scales::spread, &Scales::rate, &Scales::low, &Scales::high}) {
      (result.*figure)[i] = (estimated.*figure)[i];
    }
  }
  return result;
}

bool begins_at_a_start(const Problem& problem, const Trajectory& run) {
  constexpr double tolerance = 0.1;  // of the rms about the start
  for (int i = 0; i < std::ssize(problem.states); ++i) {
    const std::string& state = problem.states[i];
    const auto has_state = [&](const auto& names) { return std::ranges::count(names, state) > 0; };
    if (std::ranges::any_of(problem.quaternions, has_state)) continue;
    const Series series = column_of({&run, 1}, &Trajectory::states, i).front();
    const auto [low, high] = start_range(problem, state);
    const double excess = std::abs(series[0] - std::clamp(series[0], low, high));
    if (excess > tolerance * rms_about(series, series[0]) + 4 * white_noise(series)) return false;
  }
  return true;
}

bool is_at_rest(const Trajectory& run) {
  for (int i = 0; i < run.states.cols(); ++i) {
    const std::vector<Series> column = column_of({&run, 1}, &Trajectory::states, i);
    const double centre = centre_of(column, 0.0);
    const double least =
        std::max(least_spread * white_noise(column[0]), no_motion * std::abs(centre));
    if (rms_about(column[0], centre) > least) return false;
  }
  return true;
}

// The geometric mean over the states. One that wanders far, as a vehicle's position does, tells of
// the size of the room, so none counts as much slower than the quickest.
int segment_of(const Problem& problem, std::span<const Trajectory> runs) {
  const std::vector<std::string> names =
      problem::joined({problem.states, problem::output_names(problem)});
  Series steps;
  for (int i = 0; !runs.empty() && i < runs.front().states.cols(); ++i) {
    steps.push_back(steps_to_move(column_of(runs, &Trajectory::states, i),
                                  std::ranges::count(problem.angles, names[i]) > 0));
  }
  constexpr double most_ratio = 4.0;
  double quickest = NAN;
  for (const double own : steps) quickest = std::fmin(quickest, own);
  const double mean = std::exp(
      finite_mean(steps, [&](double x) { return std::log(std::min(x, most_ratio * quickest)); }));
  return std::clamp(std::isnan(mean) ? longest_segment : static_cast<int>(std::lround(mean)),
                    shortest_segment, longest_segment);
}

Scales measure_scales(const Problem& given, std::span<const Trajectory> runs) {
  const Problem problem = with_outputs_listed(given);
  const int states = static_cast<int>(problem.states.size());
  const int controls = static_cast<int>(problem.controls.size());
  const plan::Sensing sensing(problem);
  Scales scales{Vector(states), Vector(states),   Vector(states),
                Vector(states), Vector(controls), Vector(controls),
                Vector(states), Vector(states),   segment_of(given, runs)};
  const double segment_time = scales.segment * problem.dt();
  if (std::ranges::count(runs, 0.0, [](const Trajectory& run) { return run.time[0]; }) > 1) {
    for (const Trajectory& run : runs) {
      scales.duration = std::max(scales.duration, run.time[run.steps()]);
    }
  }
  for (int i = 0; i < states; ++i) {
    const std::vector<Series> column = column_of(runs, &Trajectory::states, i);
    const Range starts = start_range(problem, problem.states[i]);
    const double centre = centre_of(column, (starts.low + starts.high) / 2);
    const double seen = pooled_over(column, [&](auto& s) { return rms_about(s, centre); });
    // A uniform draw has the standard deviation width / sqrt(12).
    const double spread = std::max(seen, (starts.high - starts.low) / std::sqrt(12.0));
    const double declared = sensing.measurement_noise[i];
    const double noise = std::isfinite(declared) && declared > 0.0 ? declared
                         : jumps_with_controls(given, i)           ? 0.0
                                                         : median_over(column, 0.0, white_noise);
    scales.centre[i] = centre;
    scales.spread[i] = spread > no_motion * sensing.scale[i] ? spread : sensing.scale[i];
    scales.rate[i] =
        std::max(change_over(column, scales.segment) / segment_time,
                 scales.spread[i] / std::max(segments_in_move * segment_time, slowest_crossing));
    scales.low[i] = centre - scales.spread[i];
    scales.high[i] = centre + scales.spread[i];
    for (const Series& series : column) {
      for (const double value : series) {
        scales.low[i] = std::fmin(scales.low[i], value);
        scales.high[i] = std::fmax(scales.high[i], value);
      }
    }
    scales.noise[i] = noise > no_noise * scales.spread[i] ? noise : 0.0;
  }
  const std::vector<double> trim = problem::guess_of(problem);
  for (int j = 0; j < controls; ++j) {
    const std::vector<Series> column = column_of(runs, &Trajectory::controls, j);
    const double seen = pooled_over(column, [&](auto& s) { return rms_about(s, trim[j]); });
    const double peak = pooled_over(column, [&](const Series& s) {
      return std::max(std::ranges::max(s) - trim[j], trim[j] - std::ranges::min(s));
    });
    scales.controls[j] = seen > no_motion ? seen : 1.0;
    scales.peaks[j] = std::max(peak / scales.controls[j], least_peak);
  }
  return scales;
}

}  // namespace etude::learn
