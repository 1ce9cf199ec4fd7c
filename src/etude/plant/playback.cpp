#include "etude/plant/playback.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/logs/log_clocks.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/plain_task.hpp"

namespace etude::plant {
namespace {

Playback playback_of(const Problem& problem, const Trajectory& log, Start start,
                     std::span<const std::string> given, const SignalSeries& series) {
  const auto is_given = [&](const std::string& name) {
    return std::ranges::find(given, name) != given.end();
  };
  for (int i = 0; i < log.states.cols(); ++i) {
    const std::string& name = problem.states[static_cast<std::size_t>(i)];
    const bool chosen_by_plan = std::ranges::find(problem.free, name) != problem.free.end();
    if ((chosen_by_plan || !is_given(name)) && !std::isnan(log.states(0, i)))
      start.states[i] = log.states(0, i);
  }
  Matrix signals = problem::has_one_step_length(problem)
                       ? series.sample(start, problem.dt(), log.steps())
                       : problem::signals_at(series, start, log.time);
  for (int i = 0; i < signals.cols(); ++i) {
    if (series.has(i) || log.signals.col(i).hasNaN()) continue;
    // A start that repeats where a logged signal begins does not freeze it.
    const bool replaced = is_given(problem.signals[static_cast<std::size_t>(i)].name) &&
                          start.signals[i] != log.signals(0, i);
    if (!replaced) signals.col(i) = log.signals.col(i);
  }
  start.signals = signals.row(0);
  return {0, problem::with_durations(problem, start, log), log.controls, std::move(signals)};
}

}  // namespace

std::vector<Playback> make_playbacks(const Problem& problem, std::span<const Log> logs,
                                     std::span<const Start> starts,
                                     std::span<const std::string> given,
                                     const SignalSeries& signals) {
  std::vector<Playback> playbacks;
  std::size_t cells = 0;
  for (const Log& log : logs) {
    const auto add = [&](const Start& start, double number) {
      playbacks.push_back(playback_of(problem, log.trajectory, start, given, signals));
      cells += playbacks.back().controls.size() + playbacks.back().signals.size();
      if (cells > max_cells) {
        throw InputError(
            fmt::format("{}: from so many starts, it is past the limit of {} million numbers",
                        log.origin, max_cells / 1'000'000));
      }
      playbacks.back().number = static_cast<int>(std::clamp(number, -1e9, 1e9));
    };
    const double number = log.number.value_or(0.0);
    if (starts.size() == 1) {
      add(starts[0], number);
    } else if (!log.number) {
      for (int index = 0; const Start& start : starts) add(start, index++);
    } else if (number >= 0 && number < static_cast<double>(starts.size())) {
      add(starts[static_cast<std::size_t>(number)], number);
    } else {
      throw InputError(
          fmt::format("{}: there are only {} starts, numbered from 0", log.origin, starts.size()));
    }
  }
  return playbacks;
}

EpisodeResult play_back(const Model& model, const Playback& playback) {
  EpisodeResult result{
      simulate(model, playback.start, rows_of(playback.controls), rows_of(playback.signals)),
      "finished"};
  result.slacks = slacks_of(model, result.trajectory);
  return result;
}

EpisodeResult play_back(const Model& model, Plant& plant, const Playback& playback) {
  const Rows controls = rows_of(playback.controls);
  const SignalSeries signals(playback.signals, model.problem().dt());
  const auto policy = [&](int step, const Observation&) { return Decision{controls[step]}; };
  return run_episode(model, plant, playback.start, policy,
                     {controls.rows, static_cast<std::uint64_t>(playback.number), &signals});
}

}  // namespace etude::plant
