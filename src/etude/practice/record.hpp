#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/base/progress.hpp"
#include "etude/practice/source.hpp"
#include "etude/trajectory/columns.hpp"

namespace etude {

/// A log to record. It is as it was measured, with the columns of the user's problem.
struct NewEpisode {
  Trajectory log;
  std::string origin;
  std::string outcome = {};
};

struct Recording {
  std::vector<EpisodeInfo> added;
  std::vector<std::string> notes;  ///< which logs were there already
  int episodes = 0;                ///< the total
  double seconds = 0.0;            ///< of learning
};

/// Stores the logs, all or none, and learns from them. One that is there already counts once.
Recording record(Source& source, std::span<const NewEpisode> logs);

/// Removes the episodes, all or none, and learns anew from the rest.
void remove_episodes(Source& source, std::span<const int> numbers);

/// These episodes as the columns of one log file.
Columns episode_columns(const Experience& experience, std::span<const int> numbers);

/// A log with its start and its cost under the model, ready to be ranked and stored.
Episode describe_episode(const Model& model, NewEpisode log);

/// Throws InputError unless the old episodes have what `problem` needs: each of its controls, and
/// at least one of its states and outputs.
void check_episodes_fit(const Experience& old, const Problem& problem);

/// Adds every old episode, with its columns matched by name, and returns their number.
int copy_episodes(const Experience& old, Experience& experience, Method& method,
                  const Progress& progress);

}  // namespace etude
