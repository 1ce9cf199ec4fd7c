#pragma once

#include <map>

#include "etude/problem/clock.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/logs/signal_files.hpp"
#include "etude/trajectory/streams.hpp"

namespace etude::problem {

/// Where a problem's steps differ in length, its logs are resampled in the solver's time, so that
/// each has a sample at each step.
class LogClocks {
 public:
  /// Puts the episodes, which were merged from `stream` and maybe others, in the solver's time.
  LogClocks(const Problem& problem, const trajectory::Stream& stream,
            std::map<double, trajectory::Samples>& episodes);

  /// Gives real time back to a log that was made of that episode.
  void restore(double episode, Log& log) const;

 private:
  std::map<double, Timetable> timetables_;
};

/// Every signal at these real times, a row for each. Those not given keep the start's values.
Matrix signals_at(const SignalSeries& signals, const Start& start, const Vector& times);

/// The same at steps 0..N of a plan. Throws InputError if a duration is free.
Matrix signals_at_steps(const Problem& problem, const SignalSeries& signals, const Start& start);

}  // namespace etude::problem
