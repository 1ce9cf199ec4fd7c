// The episodes and nominal trajectories of an Experience.

#include <fmt/format.h>

#include "etude/base/error.hpp"
#include "etude/experience/database.hpp"
#include "etude/experience/experience.hpp"
#include "etude/experience/packing.hpp"

namespace etude {
namespace {

Eigen::Index start_width(const Problem& problem) {
  return static_cast<Eigen::Index>(problem.states.size() + problem.signals.size());
}

std::string pack_start(const Problem& problem, const Start& start) {
  Matrix row(1, start_width(problem));
  row.leftCols(std::ssize(problem.states)) =
      start.states.head(std::ssize(problem.states)).transpose();
  row.rightCols(start.signals.size()) = start.signals.transpose();
  return experience::pack(row);
}

Matrix unpack_start(const experience::Database& database, const Problem& problem,
                    std::string_view bytes) {
  auto row = experience::unpack_matrix(bytes);
  if (!row || row->rows() != 1 || row->cols() != start_width(problem) || !row->allFinite()) {
    database.damaged("a start is unreadable");
  }
  return std::move(*row);
}

/// The trajectory in a row of samples and their fingerprint.
Trajectory unpack_samples(const experience::Database& database,
                          const experience::Database::Query& row, const char* kind, int number) {
  auto trajectory = experience::unpack_trajectory(row.bytes(0));
  if (!trajectory ||
      experience::fingerprint_of(row.bytes(0)) != static_cast<std::uint64_t>(row.integer(1))) {
    database.damaged(fmt::format("the samples of {} {} have changed", kind, number));
  }
  return std::move(*trajectory);
}

bool has_shape(const Trajectory& log, const Problem& problem) {
  const auto is = [](const Matrix& matrix, Eigen::Index rows, Eigen::Index columns) {
    return matrix.cols() == columns && (columns == 0 || matrix.rows() == rows);
  };
  return log.steps() > 0 && log.time.size() == log.steps() + 1 &&
         is(log.states, log.steps() + 1, std::ssize(problem.states)) &&
         is(log.controls, log.steps(), std::ssize(problem.controls)) &&
         is(log.signals, log.steps() + 1, std::ssize(problem.signals)) &&
         (log.outputs.size() == 0 ||
          is(log.outputs, log.steps() + 1,
             std::ssize(problem.outputs) + std::ssize(problem.algebraic)));
}

std::string pack_log(Trajectory log) {
  if (log.signals.size() == 0) log.signals.resize(log.time.size(), 0);
  return experience::pack(log);
}

[[noreturn]] void no_such_episode(const std::filesystem::path& path, int number) {
  throw InputError(fmt::format("{}: there is no episode {}", path.string(), number));
}

}  // namespace

int Experience::episode_count() const {
  return static_cast<int>(database_->integer("SELECT added - removed FROM tally"));
}

int Experience::next_number() const {
  return static_cast<int>(database_->integer("SELECT added FROM tally"));
}

int Experience::removals() const {
  return static_cast<int>(database_->integer("SELECT removed FROM tally"));
}

std::vector<EpisodeInfo> Experience::episodes(int first) const {
  std::vector<EpisodeInfo> episodes;
  experience::Database::Query row(
      *database_,
      "SELECT number, origin, outcome, cost, steps, start, rank, trust, fingerprint"
      " FROM episode WHERE number >= ? ORDER BY number",
      first);
  while (row.next()) {
    const Matrix start = unpack_start(*database_, problem_, row.bytes(5));
    episodes.push_back({.number = static_cast<int>(row.integer(0)),
                        .origin = std::string(row.bytes(1)),
                        .outcome = std::string(row.bytes(2)),
                        .cost = row.real(3),
                        .steps = static_cast<int>(row.integer(4)),
                        .start = {start.row(0).head(std::ssize(problem_.states)),
                                  start.row(0).tail(std::ssize(problem_.signals))},
                        .rank = static_cast<int>(row.integer(6)),
                        .trust = row.real(7),
                        .fingerprint = static_cast<std::uint64_t>(row.integer(8))});
  }
  return episodes;
}

Trajectory Experience::log(int number) const {
  experience::Database::Query row(
      *database_,
      "SELECT samples, fingerprint FROM episode JOIN episode_log USING (number) WHERE number = ?",
      number);
  if (!row.next()) no_such_episode(path_, number);
  Trajectory log = unpack_samples(*database_, row, "episode", number);
  if (!has_shape(log, problem_)) database_->damaged("an episode does not fit its problem");
  return log;
}

std::optional<int> Experience::find(const Trajectory& log) const {
  const std::string samples = pack_log(log);
  experience::Database::Query row(*database_,
                                  "SELECT number FROM episode JOIN episode_log USING (number)"
                                  " WHERE fingerprint = ? AND samples = ?",
                                  static_cast<std::int64_t>(experience::fingerprint_of(samples)),
                                  experience::Blob{samples});
  if (!row.next()) return {};
  return static_cast<int>(row.integer(0));
}

void Experience::check_fits(const Trajectory& log, const std::string& origin) const {
  if (!has_shape(log, problem_)) {
    throw InputError(fmt::format("{}: an episode needs a step, and the problem's columns", origin));
  }
}

void Experience::add(Episode& episode) {
  EpisodeInfo& info = episode.info;
  check_fits(episode.log, info.origin);
  const std::string samples = pack_log(episode.log);
  const std::string start = pack_start(problem_, info.start);
  info.steps = episode.log.steps();
  info.fingerprint = experience::fingerprint_of(samples);
  write([&] {
    info.number = next_number();
    database_->run("INSERT INTO episode VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", info.number,
                   info.origin, info.outcome, info.cost, info.steps, experience::Blob{start},
                   info.rank, info.trust, static_cast<std::int64_t>(info.fingerprint));
    database_->run("INSERT INTO episode_log VALUES (?, ?)", info.number, experience::Blob{samples});
    database_->run("UPDATE tally SET added = added + 1");
  });
}

void Experience::remove(int number) {
  write([&] {
    database_->run("DELETE FROM episode WHERE number = ?", number);
    if (database_->integer("SELECT changes()") == 0) no_such_episode(path_, number);
    database_->run("DELETE FROM episode_log WHERE number = ?", number);
    database_->run("UPDATE tally SET removed = removed + 1");
  });
}

int Experience::nominal_count() const {
  return static_cast<int>(database_->integer("SELECT coalesce(max(number) + 1, 0) FROM nominal"));
}

Matrix Experience::nominal_starts() const {
  Matrix starts(database_->integer("SELECT count(*) FROM nominal"), start_width(problem_));
  experience::Database::Query row(*database_, "SELECT start FROM nominal ORDER BY number");
  for (Eigen::Index number = 0; number < starts.rows() && row.next(); ++number) {
    starts.row(number) = unpack_start(*database_, problem_, row.bytes(0));
  }
  return starts;
}

// A nominal trajectory's time follows from `dt`, and its signals hold: neither is stored in full.
Trajectory Experience::nominal(int number) const {
  experience::Database::Query row(
      *database_,
      "SELECT samples, fingerprint FROM nominal JOIN nominal_plan USING (number) WHERE number = ?",
      number);
  if (!row.next()) database_->damaged(fmt::format("nominal trajectory {} is missing", number));
  Trajectory plan = unpack_samples(*database_, row, "nominal trajectory", number);
  const int steps = problem_.steps;
  plan.time = Vector::LinSpaced(steps + 1, 0.0, steps) * problem_.dt();
  plan.signals = plan.signals.replicate(steps + 1, 1).eval();
  if (plan.steps() != steps || plan.states.rows() != steps + 1 ||
      plan.states.cols() < std::ssize(problem_.states) ||
      plan.controls.cols() != std::ssize(problem_.controls) ||
      plan.signals.size() != (steps + 1) * std::ssize(problem_.signals)) {
    database_->damaged("a nominal trajectory does not fit its problem");
  }
  return plan;
}

void Experience::add_nominal(const Start& start, const Trajectory& plan) {
  const std::string samples =
      experience::pack(Trajectory{{}, plan.states, plan.controls, start.signals.transpose()});
  write([&] {
    const int number = nominal_count();
    database_->run("INSERT INTO nominal VALUES (?, ?, ?)", number,
                   experience::Blob{pack_start(problem_, start)},
                   static_cast<std::int64_t>(experience::fingerprint_of(samples)));
    database_->run("INSERT INTO nominal_plan VALUES (?, ?)", number, experience::Blob{samples});
  });
}

}  // namespace etude
