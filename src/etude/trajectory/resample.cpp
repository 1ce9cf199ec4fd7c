#include "etude/trajectory/resample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/base/error.hpp"
#include "etude/trajectory/cubic_spline.hpp"

namespace etude::trajectory {
namespace {

/// Stamps this close are the same. Epoch seconds are exact to a quarter of a microsecond.
double stamp_tolerance(double dt) { return std::clamp(1e-6, 1e-4 * dt, 0.1 * dt); }

void normalise_quaternions(const math::Geometry& geometry, Matrix& states) {
  for (std::size_t first = 0; first < geometry.quaternions.size(); first += 4) {
    const auto parts = geometry.quaternions.subspan(first, 4);
    for (auto row : states.rowwise()) {
      double squares = 0.0;
      for (const int i : parts) squares += row[i] * row[i];
      if (std::abs(squares - 1) < 1e-14) continue;
      for (const int i : parts) row[i] /= std::sqrt(squares);
    }
  }
}

/// Aligns each row with the last values that were known above it.
void align_rows(const math::Geometry& geometry, Matrix& rows) {
  const auto width = static_cast<std::size_t>(rows.cols());
  std::vector<double> last(width, std::numeric_limits<double>::quiet_NaN());
  for (auto values : rows.rowwise()) {
    const std::span<double> row(values.data(), width);
    for (std::size_t i = 0; i < width; ++i) last[i] = std::isnan(last[i]) ? row[i] : last[i];
    geometry.align(row, last);
    for (std::size_t i = 0; i < width; ++i) last[i] = std::isnan(row[i]) ? last[i] : row[i];
  }
}

void interpolate_rows(const Vector& from_time, const Matrix& from, const Vector& time,
                      double tolerance, Matrix& rows) {
  rows.resize(time.size(), from.cols());
  Eigen::Index i = 0;
  for (Eigen::Index k = 0; k < time.size() && from.cols() > 0; ++k) {
    while (i + 1 < from_time.size() && from_time[i + 1] <= time[k] + tolerance) ++i;
    rows.row(k) = from.row(i);
    if (i + 1 == from_time.size() || time[k] - from_time[i] <= tolerance) continue;
    const double share = (time[k] - from_time[i]) / (from_time[i + 1] - from_time[i]);
    rows.row(k) += share * (from.row(i + 1) - from.row(i));
  }
}

Matrix mean_controls(const Trajectory& log, const Vector& time, double tolerance) {
  Matrix means(time.size() - 1, log.controls.cols());
  Eigen::Index first = 0;
  for (Eigen::Index k = 0; k < means.rows(); ++k) {
    while (first + 1 < log.steps() && log.time[first + 1] <= time[k] + tolerance) ++first;
    // Each change counts for the share of the step that is left, so a held control stays exact.
    means.row(k) = log.controls.row(first);
    for (auto i = first + 1; i < log.steps() && log.time[i] < time[k + 1] - tolerance; ++i) {
      const double share = (time[k + 1] - log.time[i]) / (time[k + 1] - time[k]);
      means.row(k) += share * (log.controls.row(i) - log.controls.row(i - 1));
    }
  }
  return means;
}

Vector stamps_from(double first, Eigen::Index count, double dt) {
  Vector time(count);
  for (Eigen::Index k = 0; k < count; ++k) time[k] = first + static_cast<double>(k) * dt;
  return time;
}

}  // namespace

bool is_at_rate(const Vector& time, double dt) {
  if (time.size() == 0) return true;
  const double tolerance = stamp_tolerance(dt);
  const double worst = (time - stamps_from(time[0], time.size(), dt)).cwiseAbs().maxCoeff();
  const auto printed_to = [&](double digit) {
    return digit < dt && worst < digit && std::ranges::all_of(time, [&](double stamp) {
             return std::abs(std::remainder(stamp, digit)) < 1e-6;
           });
  };
  return worst <= tolerance || printed_to(1e-5) || printed_to(1e-4) || printed_to(1e-3);
}

Trajectory resample(const Layout& layout, const Trajectory& log, double dt) {
  if (log.time.size() == 0) return log;
  if (is_at_rate(log.time, dt)) {
    Trajectory result = log;
    result.time = stamps_from(log.time[0], log.time.size(), dt);
    return result;
  }
  const double tolerance = stamp_tolerance(dt);
  const double duration = log.time[log.time.size() - 1] - log.time[0];
  const double steps = std::floor((duration + tolerance) / dt);
  const auto width =
      1 + log.states.cols() + log.controls.cols() + log.signals.cols() + log.outputs.cols();
  if (!(steps * static_cast<double>(width) <= static_cast<double>(max_cells))) {
    throw InputError(fmt::format("{:g} s at a dt of {:g} s is past the limit of {} million numbers",
                                 duration, dt, max_cells / 1'000'000));
  }
  Trajectory result{stamps_from(log.time[0], static_cast<Eigen::Index>(steps) + 1, dt)};
  interpolate_rows(log.time, log.states, result.time, tolerance, result.states);
  interpolate_rows(log.time, log.signals, result.time, tolerance, result.signals);
  if (log.outputs.size() > 0) {
    interpolate_rows(log.time, log.outputs, result.time, tolerance, result.outputs);
  }
  result.controls = mean_controls(log, result.time, tolerance);
  for (const std::string& name : layout.smooth_inputs) {
    const auto j = std::ranges::find(layout.controls, name) - layout.controls.begin();
    if (log.controls.col(j).hasNaN()) continue;
    const CubicSpline input(log.time.head(log.steps()), log.controls.col(j));
    for (int k = 0; k < result.steps(); ++k) result.controls(k, j) = input(result.time[k]);
  }
  normalise_quaternions(Rotations(layout).geometry(), result.states);
  return result;
}

void make_continuous(const Layout& layout, Trajectory& trajectory) {
  if (layout.angles.empty() && layout.quaternions.empty()) return;
  const Rotations rotations(layout);
  normalise_quaternions(rotations.geometry(), trajectory.states);
  align_rows(rotations.geometry(), trajectory.states);
  if (trajectory.signals.cols() > 0) unwrap_signals(layout, trajectory.signals);
  if (trajectory.outputs.cols() > 0) {
    align_rows(Rotations({.states = layout.outputs, .angles = layout.angles}).geometry(),
               trajectory.outputs);
  }
}

void unwrap_signals(const Layout& layout, Matrix& signals) {
  const Rotations rotations({.states = layout.signals, .angles = layout.angles});
  if (!rotations.geometry().angles.empty()) align_rows(rotations.geometry(), signals);
}

}  // namespace etude::trajectory
