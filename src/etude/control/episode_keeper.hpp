#pragma once

#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "etude/design/timed_controller.hpp"
#include "etude/practice/recorder.hpp"

namespace etude::control {

/// Stores a controller's episodes, learns from them, and builds the controller that results. It has
/// its own connection to the experience, so that all this can go on beside the control loop.
class EpisodeKeeper {
 public:
  using Build = std::function<std::unique_ptr<design::TimedController>(Source&)>;

  /// Throws now if `source` is not experience that can be written.
  EpisodeKeeper(Source& source, Build build);

  /// Of the running episode.
  Recorder& recorder() { return *recorder_; }
  void set_origin(const std::string& origin);

  /// Ends the running episode, after those before it. `log`, if it has samples, stands in its
  /// place.
  void finish(const std::string& outcome, const Trajectory& log = {});

  /// The same on another thread. The next episode may begin at once.
  void finish_later(const std::string& outcome);

  /// The newest controller that is ready, or null. Throws what the other thread has thrown.
  std::unique_ptr<design::TimedController> take_controller();

 private:
  void keep(Recorder& recorder, const std::string& outcome, const Trajectory& log);

  Source source_;
  Build build_;
  std::string origin_ = "serve";
  std::unique_ptr<Recorder> recorder_;

  std::mutex mutex_;  ///< for the next three
  std::vector<std::unique_ptr<Recorder>> spares_;
  std::unique_ptr<design::TimedController> built_;
  std::exception_ptr failure_;

  std::future<void> pending_;  ///< the last, so that it is waited for before all else is destroyed
};

}  // namespace etude::control
