#pragma once

#include <optional>

#include "etude/base/error.hpp"
#include "etude/learn/score.hpp"
#include "etude/practice/record.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/phases.hpp"

// The commands that take logs.

namespace etude::commands {

/// Stores the logs as they were measured, all or none, and learns from them.
inline Recording record(Source& source, std::vector<Log> logs) {
  std::vector<NewEpisode> episodes;
  episodes.reserve(logs.size());
  for (Log& log : logs) episodes.push_back({std::move(log.as_measured), std::move(log.origin)});
  return etude::record(source, episodes);
}

/// A score, with the logs as it predicted them: at the problem's `dt`.
struct ScoredLogs {
  std::vector<Trajectory> logs;
  learn::Score score;
};

/// How to predict, in seconds: so far `ahead` of every sample, or in a `free_run` through each log.
struct Prediction {
  std::optional<double> ahead = {};
  bool free_run = false;
  std::optional<double> warm_up = {};  ///< of a free run
};

/// Predicts the logs with all that the source has learned. Throws InputError.
inline ScoredLogs score(Source& source, std::vector<Log> logs, const Prediction& how) {
  if (how.ahead.has_value() == how.free_run) {
    throw InputError("score: it needs either --ahead SECONDS or --free-run");
  }
  if (how.warm_up && !how.free_run) throw InputError("warm-up: it is for a free run");
  problem::require_one_step_length(source.problem(), "score");
  ScoredLogs result;
  for (Log& log : logs) result.logs.push_back(std::move(log.trajectory));
  const Problem model = source.learned_problem();
  result.score = how.free_run ? learn::score_free_run(model, result.logs, how.warm_up.value_or(0.0))
                              : learn::score(model, source.problem(), result.logs, *how.ahead);
  return result;
}

}  // namespace etude::commands
