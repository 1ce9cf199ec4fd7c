#include "etude/practice/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "etude/base/error.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/experience/anchor.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/names.hpp"

namespace etude {
namespace {

/// The old columns under the new names. One that the old lack holds its value in `missing`.
Matrix columns_by_name(const Matrix& old, const std::vector<std::string>& old_names,
                       const std::vector<std::string>& names, const Vector& missing) {
  Matrix result = missing.transpose().replicate(old.rows(), 1);
  for (Eigen::Index i = 0; i < result.cols(); ++i) {
    const auto place = std::ranges::find(old_names, names[i]);
    if (place != old_names.end()) result.col(i) = old.col(place - old_names.begin());
  }
  return result;
}

std::vector<std::string> sensed_names(const Problem& problem) {
  return problem::joined({problem.states, layout_of(problem).outputs});
}

Trajectory log_for(const Problem& problem, const Problem& old, const Trajectory& log) {
  const auto unknown = [](const auto& names) { return Vector::Constant(std::ssize(names), NAN); };
  // What was a state may now be an output, or the other way round.
  Matrix measured(log.states.rows(), log.states.cols() + log.outputs.cols());
  measured.leftCols(log.states.cols()) = log.states;
  std::vector<std::string> names = old.states;
  if (log.outputs.size() > 0) {
    measured.rightCols(log.outputs.cols()) = log.outputs;
    names = sensed_names(old);
  }
  const std::vector<std::string> outputs = layout_of(problem).outputs;
  return {log.time, columns_by_name(measured, names, problem.states, unknown(problem.states)),
          columns_by_name(log.controls, old.controls, problem.controls, unknown(problem.controls)),
          columns_by_name(log.signals, problem::names_of(old.signals),
                          problem::names_of(problem.signals), make_start(problem).signals),
          columns_by_name(measured, names, outputs, unknown(outputs))};
}

/// Stores what `change` does to the episodes, and then what the method makes of it.
double change_episodes(Source& source, const std::function<void()>& change) {
  Experience& experience = source.require_experience();
  try {
    experience.write(change);
  } catch (...) {
    source.forget();
    throw;
  }
  const base::Stopwatch stopwatch;
  Method& method = source.method();
  const double seconds = stopwatch.seconds();
  experience.write([&] { method.save(); });
  return seconds;
}

}  // namespace

Episode describe_episode(const Model& model, NewEpisode log) {
  Episode episode{{.origin = std::move(log.origin), .outcome = std::move(log.outcome)},
                  std::move(log.log)};
  const Trajectory whole = experience::with_every_state(model, episode.log);
  Start& start = episode.info.start = make_start(model.problem());
  if (whole.steps() == 0) return episode;
  episode.info.cost = cost_of(model, whole).total;
  if (whole.states.row(0).allFinite() && whole.signals.row(0).allFinite()) {
    start = {whole.states.row(0), whole.signals.row(0)};
  }
  return episode;
}

Recording record(Source& source, std::span<const NewEpisode> logs) {
  Experience& experience = source.require_experience();
  experience.check_writable();
  const Model model(experience.problem());
  std::vector<Episode> episodes;
  for (const NewEpisode& log : logs) {
    experience.check_fits(log.log, log.origin);
    episodes.push_back(describe_episode(model, log));
  }
  Method& method = source.method();
  Recording recording;
  recording.seconds = change_episodes(source, [&] {
    for (Episode& episode : episodes) {
      check_interrupt();
      if (const auto same = experience.find(episode.log)) {
        recording.notes.push_back(
            fmt::format("{} is already stored, as episode {}", episode.info.origin, *same));
        continue;
      }
      method.rank(episode);
      experience.add(episode);
      recording.added.push_back(episode.info);
    }
    recording.episodes = experience.episode_count();
  });
  return recording;
}

void remove_episodes(Source& source, std::span<const int> numbers) {
  change_episodes(source, [&] {
    for (const int number : std::set(numbers.begin(), numbers.end())) {
      source.require_experience().remove(number);
    }
  });
}

Columns episode_columns(const Experience& experience, std::span<const int> numbers) {
  std::vector<Trajectory> logs;
  logs.reserve(numbers.size());
  for (const int number : numbers) logs.push_back(experience.log(number));
  return to_columns(layout_of(experience.problem()), logs, numbers);
}

void check_episodes_fit(const Experience& old, const Problem& problem) {
  const auto among = [](const std::vector<std::string>& names) {
    return [&names](const std::string& name) { return std::ranges::count(names, name) > 0; };
  };
  const auto control = std::ranges::find_if_not(problem.controls, among(old.problem().controls));
  if (control != problem.controls.end()) {
    throw InputError(fmt::format("{}: its episodes lack the control {}, so they cannot be kept",
                                 old.path().string(), *control));
  }
  if (std::ranges::none_of(sensed_names(problem), among(sensed_names(old.problem())))) {
    throw InputError(
        fmt::format("{}: its episodes have none of the problem's states", old.path().string()));
  }
}

int copy_episodes(const Experience& old, Experience& experience, Method& method,
                  const Progress& progress) {
  const Model model(experience.problem());
  const std::vector<EpisodeInfo> episodes = old.episodes();
  std::size_t done = 0;
  for (const EpisodeInfo& info : episodes) {
    check_interrupt();
    Episode episode =
        describe_episode(model, {log_for(experience.problem(), old.problem(), old.log(info.number)),
                                 info.origin, info.outcome});
    method.rank(episode);
    episode.info.trust = 1.0;  // a new problem may need long steps again
    experience.add(episode);
    if (progress) progress("keeping episodes", ++done, episodes.size());
  }
  return static_cast<int>(episodes.size());
}

}  // namespace etude
