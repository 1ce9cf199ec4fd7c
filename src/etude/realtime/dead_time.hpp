#pragma once

#include <memory_resource>
#include <span>

#include "etude/realtime/command_history.hpp"
#include "etude/realtime/controller_setup.hpp"

namespace etude::realtime {

/// Finds how much later than its model the machine takes its commands, and keeps those that are on
/// their way. To first order an actuator's lag is such a dead time too. Times are in steps.
///
/// It fits what the controls seemed to do to each state to what the model says of the commands at
/// each lag. That is a search, since the fit has no slope towards a lag that is more than a step
/// off.
class DeadTime {
 public:
  /// What a sample showed of one state, as changes over a whole step.
  struct Evidence {
    std::span<const double> slopes;  ///< the model's, by the controls
    double learned = 0.0;            ///< what the estimated parameters and pushes add to the model
    double correction = 0.0;
    double gain = 0.0;      ///< the share of an error that the estimator's correction takes in
    double variance = 0.0;  ///< of a correction that is only noise
  };

  DeadTime(const ControllerSetup& setup, std::pmr::memory_resource* memory);

  /// These controls have always been in force, and nothing is known.
  void reset(std::span<const double> controls);

  /// These were sent for `steps`. Returns the mean of those that acted meanwhile.
  std::span<const double> pass(std::span<const double> controls, double steps);

  /// The mean command from `ago + width` to `ago` steps ago. It lasts until the next call.
  std::span<const double> sent(double ago, double width);
  [[nodiscard]] std::span<const double> last() const { return sent_.last(); }

  /// Takes a sample in, `steps` after the last: `evidence` has each visible state's.
  void learn(std::span<const Evidence> evidence, double steps);

  /// A sample has gone by without that.
  void skip();

  [[nodiscard]] double lag() const { return lag_; }

  /// Whether this one does not fit the samples clearly worse.
  [[nodiscard]] bool allows(double lag);
  void believe(double lag) { lag_ = lag; }

  /// Whether, even at that lag, the recent corrections are large beside what the controls did.
  [[nodiscard]] bool fits_badly() const;

 private:
  /// A signal as the estimator passes it, less its slow part.
  struct BandPass {
    double seen = 0.0;
    double slow = 0.0;

    double next(double value, double gain, double sudden = 0.0);
  };

  /// Sums over samples, for one state and one whole lag, of the model's effect z times...
  struct Sums {
    BandPass effect;
    double z = 0.0;
    double itself = 0.0;
    double seeming = 0.0;
    double earlier = 0.0;  ///< z at a lag of one step more
  };

  struct Fit {
    BandPass effect;  ///< that the controls seemed to have
    double squares = 0.0;
    double samples = 0.0;
    double recent_correction = 0.0;  ///< mean squares
    double recent_effect = 0.0;
    double weight = 0.0;
    double residual = 0.0;  ///< at the lag that is believed
    bool primed = false;
  };

  [[nodiscard]] std::span<Sums> sums_of(std::size_t state);
  void add(std::size_t state, const Evidence& evidence, double weight);
  double residual(std::size_t state, double lag);
  void search();

  const ControllerSetup* setup_;
  int lags_;  ///< whole ones, from 0
  std::pmr::vector<ControlMemory> places_;
  CommandHistory sent_;
  std::pmr::vector<double> means_;
  std::pmr::vector<double> commands_;  ///< a row for each lag, and one more
  std::pmr::vector<Fit> fits_;
  std::pmr::vector<Sums> sums_;
  double lag_ = 0.0;
};

}  // namespace etude::realtime
