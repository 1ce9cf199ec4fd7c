#include "etude/problem/logs/log_clocks.hpp"

#include <algorithm>

#include "etude/base/error.hpp"
#include "etude/problem/phases.hpp"

namespace etude::problem {
namespace {

/// The phase of each of an episode's samples, or none if the file does not give them.
Vector phases_in(const trajectory::Stream& stream, double episode, const Vector& time) {
  const Columns& file = *stream.file;
  if (file.find("phase") == nullptr) return {};
  const std::vector<double>& labels = file.complete_numbers("phase");
  const Column* const numbers = file.find("episode");
  std::vector<double> phases;
  for (std::size_t row = 0; row < file.rows(); ++row) {
    if (numbers == nullptr || numbers->values[row] == episode) phases.push_back(labels[row]);
  }
  if (std::ssize(phases) != time.size()) return {};
  return Eigen::Map<const Vector>(phases.data(), time.size());
}

}  // namespace

LogClocks::LogClocks(const Problem& problem, const trajectory::Stream& stream,
                     std::map<double, trajectory::Samples>& episodes) {
  if (has_one_step_length(problem)) return;
  const bool timed = trajectory::time_column(*stream.file, problem.states) != nullptr;
  for (auto& [number, samples] : episodes) {
    Vector& time = samples.time;
    if (!timed || time.size() == 0) {  // the rows are the steps
      timetables_.emplace(number, problem);
      continue;
    }
    const Vector phases = problem.phases.empty() ? Vector() : phases_in(stream, number, time);
    const Timetable timetable(problem, time, phases, stream.file->origin);
    const double first = time[0];
    for (double& stamp : time) stamp = timetable.to_solver(stamp - first);
    timetables_.emplace(number, timetable);
  }
}

void LogClocks::restore(double episode, Log& log) const {
  const auto found = timetables_.find(episode);
  if (found == timetables_.end()) return;
  for (Vector* time : {&log.trajectory.time, &log.as_measured.time}) {
    for (double& stamp : *time) stamp = found->second.to_real(stamp);
  }
}

Matrix signals_at(const SignalSeries& signals, const Start& start, const Vector& times) {
  Matrix rows(times.size(), start.signals.size());
  Vector values = start.signals;
  for (Eigen::Index k = 0; k < times.size(); ++k) {
    signals.at(times[k], values);
    rows.row(k) = values;
  }
  return rows;
}

Matrix signals_at_steps(const Problem& problem, const SignalSeries& signals, const Start& start) {
  if (has_one_step_length(problem)) return signals.sample(start, problem.dt(), problem.steps);
  if (has_free_duration(problem)) {
    throw InputError(
        "with a free duration, the times of the steps are not known in advance, so signals cannot "
        "change; list the file under [tables], and look it up by t");
  }
  return signals_at(signals, start, real_times(problem));
}

}  // namespace etude::problem
