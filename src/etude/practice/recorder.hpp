#pragma once

#include <memory>
#include <span>
#include <string>

#include "etude/practice/source.hpp"

namespace etude {

/// Stores episodes, one after another, while they run. A thread of its own puts the new samples on
/// the disk four times a second. An episode that is never finished, because the process is killed
/// or the recorder destroyed, becomes an `interrupted` one when the file is next opened.
class Recorder {
 public:
  /// `source` must outlive it. Throws now if it is not experience that can be written.
  explicit Recorder(Source& source);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Names the plant of the episodes to come. Anyone who gets the file can read it.
  void set_origin(std::string origin);

  /// Adds a sample, with the user's own columns and the controls that hold from it on. One at the
  /// last sample's time replaces that. It never waits for the disk, and allocates nothing unless
  /// the disk falls seconds behind.
  void add(double time, std::span<const double> states, std::span<const double> signals,
           std::span<const double> controls, std::span<const double> outputs = {});

  /// Corrects the controls of the last sample, if there is one, to those that were applied.
  void amend(std::span<const double> controls);

  /// Stores the episode, after Ctrl-C too, and otherwise learns from it. The next sample begins
  /// another. Returns false if it had no step, and so was dropped.
  bool finish(const std::string& outcome);

  /// The same, with `log` in place of the samples that were added.
  bool finish(const std::string& outcome, const Trajectory& log);

 private:
  class Writer;

  Source& source_;
  Model model_;
  std::unique_ptr<Writer> writer_;
};

/// Opens the file, and makes episodes of what recorders have left unfinished.
std::unique_ptr<Experience> open_experience(const std::filesystem::path& path);

}  // namespace etude
