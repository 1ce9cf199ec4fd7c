#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "etude/control/pilot.hpp"

namespace etude {

/// A step of the user's own loop, by name.
struct Query {
  std::optional<double> time = {};  ///< since the episode began; the default is one step on
  bool reset = false;

  /// A state has one value. A signal has its present value, then any future at steps of `dt`.
  /// NaN is a measurement that is missing for once.
  std::map<std::string, std::vector<double>> observe = {};

  std::optional<std::map<std::string, double>> request = {};  ///< every control, to be filtered
};

struct Answer {
  std::vector<double> controls;  ///< in the problem's order
  std::string status;
  double seconds = 0.0;
  std::optional<bool> intervened = {};  ///< given for a request
  std::string stop = {};
  std::vector<std::string> relaxed = {};
  std::vector<std::string> breached = {};
};

/// A controller that the user's own loop drives.
class Server {
 public:
  explicit Server(Pilot& pilot);

  [[nodiscard]] const Problem& problem() const { return pilot_->problem(); }
  [[nodiscard]] std::span<const double> safe_controls() const {
    return pilot_->design().setup().safe;
  }

  /// Throws InputError for a bad query, which then leaves no trace.
  Answer answer(const Query& query);

  /// Ends the episode, and records it if the pilot does so. A reset does this too.
  void finish();

 private:
  double time_of(const Query& query) const;
  void read_observation(const Query& query);
  void read_request(const std::map<std::string, double>& request);
  void log(double time, const Reply& reply);

  Pilot* pilot_;
  std::optional<double> time_;  ///< of the episode's last step
  std::vector<double> states_;
  Matrix signals_;
  int signal_rows_ = 0;
  std::vector<double> request_;
  std::vector<double> log_;  ///< for each sample: time, states, signals, controls
  std::string outcome_;      ///< once it is set, the log is closed
};

}  // namespace etude
