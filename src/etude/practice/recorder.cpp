#include "etude/practice/recorder.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "etude/base/interrupt.hpp"
#include "etude/experience/run_locks.hpp"
#include "etude/practice/record.hpp"
#include "etude/problem/logs.hpp"

namespace etude {
namespace {

/// A kill loses this and the time of one commit. A shorter period syncs the disk more often.
constexpr auto write_period = std::chrono::milliseconds(250);

/// The samples that may wait for the disk before `add` has to allocate: 4 s at 1 kHz.
constexpr std::size_t waiting_samples = 4096;

/// The most samples in one write, so that a full disk is not offered ever more of them.
constexpr std::size_t samples_per_part = 1 << 16;

std::size_t sample_width(const Problem& problem) {
  return 1 + problem.states.size() + problem.signals.size() + layout_of(problem).outputs.size() +
         problem.controls.size();
}

Eigen::Map<const Matrix> sample_rows(std::span<const double> numbers, std::size_t width) {
  return {numbers.data(), static_cast<Eigen::Index>(numbers.size() / width),
          static_cast<Eigen::Index>(width)};
}

/// Of the samples at one time, the last counts.
Trajectory log_of_samples(const Problem& problem, std::span<const double> numbers) {
  const auto all = sample_rows(numbers, sample_width(problem));
  std::vector<Eigen::Index> rows;
  for (Eigen::Index k = 0; k < all.rows(); ++k) {
    if (k + 1 == all.rows() || all(k + 1, 0) != all(k, 0)) rows.push_back(k);
  }
  if (rows.empty()) return {};
  const Matrix kept = all(rows, Eigen::all);
  const Eigen::Index states = std::ssize(problem.states);
  const Eigen::Index signals = std::ssize(problem.signals);
  return {.time = kept.col(0),
          .states = kept.middleCols(1, states),
          .controls = kept.topRightCorner(kept.rows() - 1, std::ssize(problem.controls)),
          .signals = kept.middleCols(1 + states, signals),
          .outputs = kept.middleCols(1 + states + signals, std::ssize(layout_of(problem).outputs))};
}

/// The episode of a log, ranked; nothing if the log has no step.
std::optional<Episode> ranked_episode(const Model& model, Method& method, NewEpisode log) {
  if (log.log.steps() == 0) return {};
  Episode episode = describe_episode(model, std::move(log));
  method.rank(episode);
  return episode;
}

void add_once(Experience& experience, std::optional<Episode>& episode) {
  if (episode && !experience.find(episode->log)) experience.add(*episode);
}

void recover_episodes(Experience& experience) {
  for (const std::int64_t run : experience.unfinished_runs()) {
    if (experience::RunLocks(experience.path()).is_held(run)) continue;
    experience.check_writable();
    const auto [origin, samples] = experience.parts(run);
    auto episode =
        ranked_episode(Model(experience.problem()), *make_method(experience),
                       {log_of_samples(experience.problem(), samples), origin, "interrupted"});
    experience.write([&] {
      if (experience.erase_parts(run)) add_once(experience, episode);  // or another process did
    });
  }
}

}  // namespace

/// Takes samples from the control loop, and writes them through a connection of its own.
class Recorder::Writer {
 public:
  explicit Writer(const std::filesystem::path& path)
      : experience_(path),
        no_outputs_(layout_of(experience_.problem()).outputs.size(), NAN),
        locks_(path),
        width_(sample_width(experience_.problem())),
        run_(locks_.hold_new()) {
    for (auto* buffer : {&waiting_, &taken_}) buffer->reserve(waiting_samples * width_);
    last_.reserve(width_);
    thread_ = std::jthread([this](const std::stop_token& stop) { keep_writing(stop); });
  }

  [[nodiscard]] std::span<const double> no_outputs() const { return no_outputs_; }

  void set_origin(std::string origin) {
    const std::scoped_lock lock(run_mutex_);
    origin_ = std::move(origin);
  }

  void add(std::initializer_list<std::span<const double>> columns) {
    last_.clear();
    for (const auto part : columns) last_.insert(last_.end(), part.begin(), part.end());
    if (last_.size() != width_) throw Error("a sample needs the problem's columns");
    send_last();
  }

  void amend(std::span<const double> controls) {
    if (last_.size() <= controls.size()) return;
    std::ranges::copy(controls, last_.end() - std::ssize(controls));
    send_last();
  }

  /// Gives `store(run, origin, samples)`, and begins another run. If `store` throws, the samples
  /// are left to be recovered.
  template <class Store>
  void end_run(const Store& store) {
    const std::scoped_lock lock(run_mutex_);
    take_waiting();
    try {
      store(run_, origin_, std::span<const double>(samples_));
    } catch (...) {
      write_new_samples();
      begin_run();
      throw;
    }
    begin_run();
  }

 private:
  void send_last() {
    const std::scoped_lock lock(waiting_mutex_);
    waiting_.insert(waiting_.end(), last_.begin(), last_.end());
  }

  void begin_run() {
    run_ = locks_.hold_new();
    samples_.clear();
    last_.clear();
    written_ = 0;
  }

  void take_waiting() {
    {
      const std::scoped_lock lock(waiting_mutex_);
      waiting_.swap(taken_);
    }
    samples_.insert(samples_.end(), taken_.begin(), taken_.end());
    taken_.clear();
  }

  void write_new_samples() {
    try {
      while (written_ < samples_.size()) {
        const std::size_t count = std::min(samples_.size() - written_, samples_per_part * width_);
        experience_.add_part(run_, origin_,
                             sample_rows(std::span(samples_).subspan(written_, count), width_));
        written_ += count;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Control goes on. The next write tries again, and `finish` throws if the fault lasts.
    }
  }

  void keep_writing(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(run_mutex_);
    for (bool last = false; !last;) {
      last = stopped.wait_for(lock, stop, write_period, [&] { return stop.stop_requested(); });
      take_waiting();
      write_new_samples();
    }
  }

  Experience experience_;
  std::vector<double> no_outputs_;
  experience::RunLocks locks_;
  std::size_t width_;
  std::vector<double> last_;  ///< the control loop's own

  std::mutex waiting_mutex_;  ///< never held over a write
  std::vector<double> waiting_;

  std::mutex run_mutex_;  ///< for the rest
  std::int64_t run_;
  std::string origin_ = "serve";
  std::vector<double> taken_;
  std::vector<double> samples_;  ///< for each: time, states, signals, outputs, controls
  std::size_t written_ = 0;      ///< how many of those numbers are on the disk

  std::jthread thread_;
};

Recorder::Recorder(Source& source)
    : source_(source), model_(source.require_experience().problem()) {
  source.require_experience().check_writable();
  writer_ = std::make_unique<Writer>(source.require_experience().path());
}

Recorder::~Recorder() = default;

void Recorder::set_origin(std::string origin) { writer_->set_origin(std::move(origin)); }

void Recorder::add(double time, std::span<const double> states, std::span<const double> signals,
                   std::span<const double> controls, std::span<const double> outputs) {
  writer_->add(
      {{&time, 1}, states, signals, outputs.empty() ? writer_->no_outputs() : outputs, controls});
}

void Recorder::amend(std::span<const double> controls) { writer_->amend(controls); }

bool Recorder::finish(const std::string& outcome) { return finish(outcome, {}); }

bool Recorder::finish(const std::string& outcome, const Trajectory& log) {
  Experience& experience = source_.require_experience();
  std::optional<Episode> episode;
  writer_->end_run([&](std::int64_t run, const std::string& origin, auto samples) {
    if (samples.empty() && log.steps() == 0) return;
    Trajectory whole = log.time.size() > 0 ? log : log_of_samples(experience.problem(), samples);
    episode = ranked_episode(model_, source_.method(), {std::move(whole), origin, outcome});
    experience.write([&] {
      experience.erase_parts(run);
      add_once(experience, episode);
    });
  });
  if (episode && !interrupted()) {
    Method& method = source_.method();
    experience.write([&] { method.save(); });
  }
  return episode.has_value();
}

std::unique_ptr<Experience> open_experience(const std::filesystem::path& path) {
  auto experience = std::make_unique<Experience>(path);
  try {
    recover_episodes(*experience);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A file that cannot be written still serves, and keeps the parts until it can be.
  }
  return experience;
}

}  // namespace etude
