#include "etude/control/episode_keeper.hpp"

#include <utility>

#include "etude/base/failure.hpp"
#include "etude/base/interrupt.hpp"

namespace etude::control {

EpisodeKeeper::EpisodeKeeper(Source& source, Build build)
    : source_(source.require_experience().path(), source.settings()),
      build_(std::move(build)),
      recorder_(std::make_unique<Recorder>(source_)) {
  spares_.push_back(std::make_unique<Recorder>(source_));
}

void EpisodeKeeper::set_origin(const std::string& origin) {
  origin_ = origin;
  recorder_->set_origin(origin);
}

void EpisodeKeeper::keep(Recorder& recorder, const std::string& outcome, const Trajectory& log) {
  if (!recorder.finish(outcome, log) || interrupted()) return;
  std::unique_ptr<design::TimedController> controller = build_(source_);
  const std::scoped_lock lock(mutex_);
  built_.swap(controller);
}

void EpisodeKeeper::finish(const std::string& outcome, const Trajectory& log) {
  if (pending_.valid()) pending_.get();
  keep(*recorder_, outcome, log);
}

void EpisodeKeeper::finish_later(const std::string& outcome) {
  std::unique_ptr<Recorder> other;
  if (const std::scoped_lock lock(mutex_); !spares_.empty()) {
    other = std::move(spares_.back());
    spares_.pop_back();
  }
  if (!other) other = std::make_unique<Recorder>(source_);
  other->set_origin(origin_);
  recorder_.swap(other);
  auto work = [this, outcome, ended = std::move(other), earlier = std::move(pending_)]() mutable {
    if (earlier.valid()) earlier.get();
    const std::exception_ptr failure = base::failure_of([&] { keep(*ended, outcome, {}); });
    const std::scoped_lock lock(mutex_);
    spares_.push_back(std::move(ended));
    if (!failure_) failure_ = failure;
  };
  pending_ = std::async(std::launch::async, std::move(work));
}

std::unique_ptr<design::TimedController> EpisodeKeeper::take_controller() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return std::move(built_);
}

}  // namespace etude::control
