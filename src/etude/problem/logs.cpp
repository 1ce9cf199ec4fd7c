#include "etude/problem/logs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "etude/base/interrupt.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/logs/bare_stamps.hpp"
#include "etude/problem/logs/computed_columns.hpp"
#include "etude/problem/logs/log_clocks.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/logs/log_episodes.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/phases.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude {
namespace {

/// A name that nothing reads is most likely mistyped.
void check_computed_names(const Problem& problem, const LogOptions& options,
                          std::span<const Columns> files) {
  const auto known = problem::joined({problem::variables_of(layout_of(problem)), {"t", "episode"}});
  for (const Column& column : files[0].columns) {
    if (!column.computed || std::ranges::find(known, column.name) != known.end()) continue;
    const auto uses = std::ranges::count_if(options.columns, [&](const std::string& text) {
      return text.find(column.name, text.find('=')) != std::string::npos;
    });
    if (uses == 0)
      throw InputError("--column: " + problem::unknown_name("name", column.name, known));
  }
}

std::size_t cells_of(const Trajectory& log) {
  return log.time.size() + log.states.size() + log.controls.size() + log.signals.size() +
         log.outputs.size();
}

void check_stamps(const Problem& problem, std::span<const Columns> files,
                  const std::map<double, trajectory::Samples>& episodes,
                  const std::string& origin) {
  const Layout layout = layout_of(problem);
  const bool bare = std::ranges::any_of(files, [&](const Columns& file) {
    const Column* const time = trajectory::time_column(file, problem::variables_of(layout));
    return time != nullptr && !trajectory::shows_its_unit(*time);
  });
  if (!bare) return;
  const auto rows = [](const auto& episode) { return episode.second.time.size(); };
  const trajectory::Samples& longest = std::ranges::max_element(episodes, {}, rows)->second;
  if (longest.values.leftCols(std::ssize(layout.states) + std::ssize(layout.outputs))
          .array()
          .isNaN()
          .all()) {
    problem::check_bare_schedule_stamps(problem, longest.time, origin);
  } else {
    problem::check_bare_log_stamps(problem, longest, origin);
  }
}

void add_log(const Problem& problem, std::span<Columns> files, const LogOptions& options,
             Logs& logs) {
  std::string origin;
  for (const Columns& file : files) origin += (origin.empty() ? "" : " + ") + file.origin;
  const auto streams = problem::streams_of(problem, files, options.needs, logs.notes);
  auto episodes = merge_streams(streams, logs.notes);
  const problem::LogClocks clocks(problem, streams[0], episodes);
  if (problem::has_one_step_length(problem)) check_stamps(problem, files, episodes, origin);
  const bool numbered = files[0].find("episode") != nullptr;
  for (Columns& file : files) file = {};

  const std::size_t before = logs.episodes.size();
  std::size_t cells = 0;
  for (auto& [number, samples] : episodes) {
    check_interrupt();
    const auto name = episodes.size() > 1 ? fmt::format("{}, episode {}", origin, number) : origin;
    const std::size_t count = logs.episodes.size();
    problem::add_episode(problem, options, name, std::move(samples), logs);
    for (Log& log : std::span(logs.episodes).subspan(count)) {
      clocks.restore(number, log);
      if (numbered) log.number = number;
      cells += cells_of(log.trajectory);
    }
    if (cells > max_cells) {
      throw InputError(
          fmt::format("{}: at a dt of {:g} s, it is past the limit of {} million numbers", origin,
                      problem.dt(), max_cells / 1'000'000));
    }
    if (logs.episodes.size() == count) logs.notes.push_back(name + ": left out, as it has no step");
  }
  if (logs.episodes.size() > before) return;
  const bool windowed = std::isfinite(options.window.low) || std::isfinite(options.window.high);
  throw InputError(
      fmt::format("{}: has no whole step of {:g} s{}{}", origin, problem.dt(),
                  windowed ? " inside the window, which counts from the first stamp" : "",
                  files.size() > 1 ? " that all the files cover; they need one clock" : ""));
}

void drop_repeated_notes(std::vector<std::string>& notes) {
  std::set<std::string> seen;
  std::erase_if(notes, [&](const std::string& note) { return !seen.insert(note).second; });
}

}  // namespace

Layout layout_of(const Problem& problem) {
  return {.states = problem::visible_names(problem),
          .controls = problem.controls,
          .signals = problem::names_of(problem.signals),
          .angles = problem.angles,
          .quaternions = problem.quaternions,
          .outputs = problem::output_names(problem),
          .phases = problem::names_of(problem.phases),
          .smooth_inputs = problem.smooth_inputs};
}

Logs make_logs(const Problem& problem, std::vector<Columns> files, const LogOptions& options) {
  if (!(options.window.low < options.window.high)) {
    throw InputError("--window: its start must come before its end");
  }
  Logs logs;
  if (files.empty()) return logs;
  for (Columns& file : files) trajectory::split_titles(file);
  problem::compute_columns(problem, options.columns, files);
  const std::size_t group = options.join ? files.size() : 1;
  for (std::size_t first = 0; first < files.size(); first += group) {
    const auto together = std::span(files).subspan(first, group);
    check_computed_names(problem, options, together);
    add_log(problem, together, options, logs);
  }
  drop_repeated_notes(logs.notes);
  return logs;
}

Logs load_logs(const Problem& problem, std::span<const std::filesystem::path> files,
               const LogOptions& options) {
  std::vector<Columns> tables(files.size());
  std::ranges::transform(files, tables.begin(), read_csv);
  return make_logs(problem, std::move(tables), options);
}

}  // namespace etude
