#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/trajectory/layout.hpp"

namespace etude {

/// The problem's names, without hidden states.
Layout layout_of(const Problem& problem);

/// Which columns a log must have. One that it lacks is NaN. A signal takes its own value instead,
/// except under `controls`.
enum class Needs : std::uint8_t {
  measured,     ///< every control, and every state whose `[noise.measurement]` is not `inf`
  some_states,  ///< at least one state, as a demonstration does
  controls,     ///< every control; without `t`, rows are `dt` apart
};

struct LogOptions {
  std::vector<std::string> columns = {};  ///< each as `name=EXPRESSION` of the file's own columns
  Range window = {};  ///< seconds from an episode's first stamp; the episode begins anew there
  bool join = false;  ///< the files are streams of one episode
  Needs needs = Needs::measured;
  bool split_at_gaps = true;  ///< if not, `Log::trajectory` is NaN across them
};

/// One episode, or one piece of it between long gaps. A later piece's time does not begin at 0.
/// Neither trajectory has hidden states, and in both, angles and quaternions are continuous.
struct Log {
  std::string origin;      ///< such as "run.csv, episode 3"
  Trajectory trajectory;   ///< at the problem's `dt`, with at least one step
  Trajectory as_measured;  ///< at the log's own stamps: `resample` takes it to any other `dt`
  std::optional<double> number = {};  ///< from the `episode` column, if there is one
};

struct Logs {
  std::vector<Log> episodes;
  std::vector<std::string> notes;  ///< what the user should hear, such as rows that were merged
};

/// Throws InputError with the file, the line and the column.
Logs load_logs(const Problem& problem, std::span<const std::filesystem::path> files,
               const LogOptions& options = {});

/// The same for columns in memory.
Logs make_logs(const Problem& problem, std::vector<Columns> files, const LogOptions& options = {});

}  // namespace etude
