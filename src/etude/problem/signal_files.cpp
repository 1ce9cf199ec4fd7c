#include "etude/problem/signal_files.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/problem/log_columns.hpp"

namespace etude {

SignalSeries::SignalSeries(const Problem& problem, Columns columns) {
  const Layout layout = layout_of(problem);
  if (layout.signals.empty()) throw InputError(columns.origin + ": the problem has no signals");
  std::vector<std::string> notes;
  Stream stream{&columns, seconds_of(columns, variables_of(layout), notes), {}};
  if (stream.time.empty()) throw InputError(columns.lacks("t"));
  for (const std::string& name : layout.signals) {
    stream.variables.push_back(column_for(layout, columns, name));
  }
  const auto episodes = merge_streams({&stream, 1}, notes);
  if (episodes.size() > 1) throw InputError(columns.origin + ": signals take one episode alone");

  // A schedule may begin late, but a stamp past any horizon is a clock's reading.
  constexpr double clock_reading = 1e8;
  const Samples& samples = episodes.begin()->second;
  const double zero = samples.time[0] > clock_reading ? samples.time[0] : 0.0;
  for (int signal = 0; signal < samples.values.cols(); ++signal) {
    Series series{signal, {}, {}};
    for (Eigen::Index row = 0; row < samples.time.size(); ++row) {
      if (std::isnan(samples.values(row, signal))) continue;
      series.time.push_back(samples.time[row] - zero);
      series.values.push_back(samples.values(row, signal));
    }
    if (!series.time.empty()) series_.push_back(std::move(series));
  }
  if (empty()) throw InputError(columns.lacks(layout.signals[0]) + ", nor any other signal");
}

SignalSeries::SignalSeries(const Matrix& rows, double dt) {
  for (int signal = 0; signal < rows.cols(); ++signal) {
    Series& series = series_.emplace_back(Series{signal, {}, {}});
    series.values.assign(rows.col(signal).begin(), rows.col(signal).end());
    for (int step = 0; step < rows.rows(); ++step) series.time.push_back(step * dt);
  }
}

bool SignalSeries::has(int signal) const {
  return std::ranges::find(series_, signal, &Series::signal) != series_.end();
}

void SignalSeries::at(double time, Vector& signals) const {
  for (const auto& [signal, stamps, values] : series_) {
    const auto next =
        static_cast<std::size_t>(std::ranges::upper_bound(stamps, time) - stamps.begin());
    if (next == 0 || next == stamps.size()) {
      signals[signal] = next == 0 ? values.front() : values.back();
    } else {
      const double share = (time - stamps[next - 1]) / (stamps[next] - stamps[next - 1]);
      signals[signal] = std::lerp(values[next - 1], values[next], share);
    }
  }
}

Matrix SignalSeries::sample(const Start& start, double dt, int steps) const {
  Matrix rows(steps + 1, start.signals.size());
  Vector signals = start.signals;
  for (int step = 0; step <= steps; ++step) {
    at(step * dt, signals);
    rows.row(step) = signals;
  }
  return rows;
}

SignalSeries load_signals(const Problem& problem, const std::filesystem::path& path) {
  return {problem, read_csv(path)};
}

}  // namespace etude
