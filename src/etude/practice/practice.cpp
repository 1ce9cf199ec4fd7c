#include "etude/practice/practice.hpp"

#include <fmt/format.h>

#include <chrono>
#include <functional>
#include <random>
#include <thread>

#include "etude/base/files.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/experience/start_streams.hpp"
#include "etude/practice/attempt.hpp"
#include "etude/practice/record.hpp"
#include "etude/practice/tried.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/stillness.hpp"

namespace etude {
namespace {

/// An episode begins at the best of this many draws. More cost a plan each, and crowd the corners.
constexpr std::size_t candidate_starts = 6;

class PracticeLoop {
 public:
  PracticeLoop(Source& source, Plant& plant, const PracticeOptions& options)
      : source_(source),
        experience_(source.require_experience()),
        plant_(plant),
        options_(options),
        limit_(experience_, options.max_change),
        safe_problem_(problem::with_safe_controls(source.problem())),
        model_(safe_problem_),
        stored_model_(source.settings().empty() ? model_ : Model(experience_.problem())) {}

  int run(const std::function<void(const Practised&)>& report) {
    problem::require_task(model_.problem(), "practice");
    experience_.check_writable();
    source_.warm_up();
    method_ = source_.lend_method();
    while (goes_on()) {
      if (options_.store_in_groups) {
        run_group();
      } else {
        run_one();
      }
      for (const Practised& practised : std::exchange(stored_, {})) {
        if (report) report(practised);
      }
    }
    if (failure_) std::rethrow_exception(failure_);
    method_->learn();
    experience_.write([&] { method_->save(); });
    source_.give_back(std::move(method_));
    return done_;
  }

 private:
  [[nodiscard]] bool goes_on() const {
    return done_ < options_.episodes && !failure_ && !finished_;
  }

  void note(const std::string& text) const {
    if (options_.note) options_.note(text);
  }

  void run_group() {
    // Other writers get their turn between groups.
    if (done_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const base::Stopwatch stopwatch;
    experience_.write([&] {
      while (goes_on() && stopwatch.seconds() < 0.05) run_one();
    });
  }

  void run_one() {
    const base::Stopwatch stopwatch;
    Method& method = *method_;
    method.learn();
    finished_ = method.finished();
    if (finished_)
      return note(
          "stopping: the steps have shrunk to their threshold; `etude prepare --from` resets them");
    const int number = experience_.next_number();
    if (interrupted()) {
      failure_ = std::make_exception_ptr(Interrupted());
      return;
    }
    practising::Attempt attempt(safe_problem_, method, limit_, options_, next_start(method, number),
                                !plant_.waits());
    if (!attempt.has_plan()) return give_up_on_start(start_varies(method), attempt.fault());
    const double seconds = stopwatch.seconds();
    if (done_ > 0) experience_.write([&] { method.save(); });

    EpisodeResult result =
        run_episode(model_, plant_, model_.complete(attempt.start()),
                    std::bind_front(&practising::Attempt::decide, &attempt),
                    {.number = static_cast<std::uint64_t>(number),
                     .signals = options_.signals.empty() ? nullptr : &options_.signals});
    failure_ = result.failure;
    if (result.trajectory.steps() > 0) {
      empty_in_a_row_ = 0;
      Practised practised{.seconds = seconds, .slacks = std::move(result.slacks)};
      attempt.describe(practised);
      store(method, {std::move(result.trajectory), options_.origin, result.outcome},
            std::move(practised));
    } else if (!failure_) {
      give_up_on_start(start_varies(method) || attempt.has_moved(),
                       attempt.has_plan()
                           ? fmt::format("the episode stopped at once, as {}", result.outcome)
                           : attempt.fault());
    }
  }

  [[nodiscard]] bool start_varies(const Method& method) const {
    return options_.starts.empty() && !method.repeated_start() &&
           !experience::start_widths(source_.problem()).isZero(0);
  }

  Start next_start(Method& method, int number) {
    if (!options_.starts.empty()) return options_.starts[turn_++ % options_.starts.size()];
    if (const std::optional<Start> repeated = method.repeated_start()) return *repeated;
    // After a start without an episode, the next is left to chance, or it could be as bad.
    std::vector<Start> candidates(start_varies(method) && empty_in_a_row_ == 0 ? candidate_starts
                                                                               : 1);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      candidates[i] = draw_start(source_.problem(), options_.seed,
                                 number + (empty_in_a_row_ + i) * experience::redrawn_starts);
    }
    return candidates[candidates.size() > 1 ? method.most_revealing(candidates) : 0];
  }

  /// Another start is tried, if there is another, but not for ever.
  void give_up_on_start(bool varies, const std::string& cause) {
    if (++empty_in_a_row_ >= (varies ? 20 : options_.starts.size())) {
      failure_ = std::make_exception_ptr(Error(cause));
    } else {
      note("skipping a start: " + cause);
    }
  }

  void store(Method& method, const NewEpisode& log, Practised practised) {
    try {
      Episode& episode = practised.episode = describe_episode(stored_model_, log);
      practised.cost =
          source_.settings().empty() ? episode.info.cost : describe_episode(model_, log).info.cost;
      method.rank(episode);
      experience_.add(episode);
      stored_.push_back(std::move(practised));
      ++done_;
    } catch (const Error&) {
      if (!options_.store_in_groups) rescue(log.log);
      throw;
    }
  }

  /// A real episode that cannot be stored is worth a try on another disk.
  void rescue(const Trajectory& log) const {
    try {
      const auto path = std::filesystem::temp_directory_path() /
                        fmt::format("etude-episode-{:08x}.csv", std::random_device()());
      base::write_file(path, to_csv(to_columns(layout_of(source_.problem()), {&log, 1})));
      note(fmt::format("the last episode is kept in {}: `etude record` adds it", path.string()));
    } catch (const std::exception& error) {
      note(fmt::format("the last episode is lost: {}", error.what()));
    }
  }

  Source& source_;
  Experience& experience_;
  Plant& plant_;
  const PracticeOptions& options_;
  std::unique_ptr<Method> method_;  ///< after a failure it may be ahead of the file, and is dropped
  practising::ChangeLimit limit_;
  Problem safe_problem_;  ///< the user's, with every safe control
  Model model_;
  Model stored_model_;
  std::vector<Practised> stored_;  ///< and yet to be reported
  std::exception_ptr failure_;
  int done_ = 0;
  std::size_t turn_ = 0;
  std::size_t empty_in_a_row_ = 0;  ///< starts that gave no episode
  bool finished_ = false;
};

}  // namespace

int practice(Source& source, Plant& plant, const PracticeOptions& options,
             const std::function<void(const Practised&)>& report) {
  return PracticeLoop(source, plant, options).run(report);
}

}  // namespace etude
