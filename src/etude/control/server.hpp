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

  /// A state or an output has one value. A signal has its present value, then any future at steps
  /// of `dt`. NaN is a measurement that is missing for once.
  std::map<std::string, std::vector<double>> observe = {};

  std::optional<std::map<std::string, double>> request = {};  ///< every control, to be filtered

  /// The controls in force, where they are not the last answer's: at a takeover, or after an
  /// override.
  std::map<std::string, double> applied = {};
  std::map<std::string, double> set = {};  ///< parameters and weights, from this step on
  bool plan = false;                       ///< the answer is to have one
};

/// What a step expects to happen, in the problem's own states.
struct ExpectedPlan {
  Vector time;
  Matrix states;    ///< a row for each time
  Matrix controls;  ///< a row for each but the last
  Matrix gains;     ///< du/dx at the first: a row for each control
};

struct Answer {
  std::vector<double> controls;  ///< in the problem's order
  std::string status;
  double seconds = 0.0;
  std::optional<bool> intervened = {};  ///< given for a request
  std::string stop = {};
  std::vector<std::string> relaxed = {};
  std::vector<std::string> breached = {};
  std::optional<ExpectedPlan> plan = {};
};

/// A controller that the user's own loop drives.
class Server {
 public:
  /// It does the cold solve now, for the start that `[starts]` gives.
  explicit Server(Pilot& pilot);

  [[nodiscard]] const Problem& problem() const { return pilot_->problem(); }
  [[nodiscard]] std::span<const double> safe_controls() const {
    return pilot_->controller().safe_controls();
  }

  /// Throws InputError for a bad query, which then leaves no trace.
  Answer answer(const Query& query);

  /// Ends the episode, and records it if the pilot does so. A reset does this on another thread.
  /// `outcome` is for an episode that has not reached its end or a stop.
  void finish(const std::string& outcome = "finished");

 private:
  double time_of(const Query& query) const;
  void read_observation(const Query& query);
  void read_request(const std::map<std::string, double>& request);

  Pilot* pilot_;
  std::optional<double> time_;       ///< of the episode's last step
  std::vector<std::string> sensed_;  ///< the states, then the outputs
  std::vector<double> readings_;     ///< of those
  Matrix signals_;
  int signal_rows_ = 0;
  std::vector<double> request_;
  std::vector<double> applied_;
};

}  // namespace etude
