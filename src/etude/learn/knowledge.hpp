#pragma once

#include <optional>
#include <span>

#include "etude/learn/fit.hpp"

namespace etude::learn {

/// Both fits of a problem, and which of them predicts better.
struct Knowledge {
  Scales scales;  ///< of the data last fitted
  Scales basis;   ///< those that placed the full structure's features
  Fit plain;      ///< it has no noise before the first fit, and nor has `full`
  Fit full;
  bool full_in_use = false;
  /// A running mean over the latest episodes, as each arrived: the logarithm of the plain fit's
  /// squared error over the full one's.
  double lead = 0.0;

  bool overruled = false;  ///< free runs chose another model than the short predictions did
  Refinement refinement;   ///< how finely the fits integrate

  Vector lowest;  ///< the least of each control in the runs that are explained
  Vector highest;

  [[nodiscard]] const Fit& fit() const { return full_in_use ? full : plain; }

  /// Whether the plain fit, once begun, leaves next to nothing to explain.
  [[nodiscard]] bool exact() const;
};

inline bool begun(const Fit& fit) { return fit.noise.process.size() > 0; }

/// Fits one problem's two structures. Each is compiled when it is first needed.
class Fitter {
 public:
  explicit Fitter(Problem problem);

  [[nodiscard]] const Problem& problem() const { return problem_; }

  /// Compiles all that any later fit can need. Returns the full structure's predictor, if any.
  const Predictor* warm_up();

  /// A log at `dt` with the columns that the fits read; none if it is shorter than a step.
  [[nodiscard]] std::vector<Trajectory> runs_in(const Trajectory& log) const;

  /// Those runs, with a guess of the states that their first samples lack.
  [[nodiscard]] std::vector<Trajectory> with_starts(std::vector<Trajectory> runs,
                                                    const Knowledge& knowledge) const;

  /// The structure of the plain or the full fit.
  [[nodiscard]] Structure structure(const Knowledge& knowledge, bool full) const;

  /// The predictor of the fit that is in use.
  const Predictor& predictor(const Knowledge& knowledge);

  /// Moves the knowledge towards the best fit to the runs, in about so many steps.
  void refit(std::span<const Trajectory> runs, int steps, Knowledge& knowledge);

  /// Gives free runs through the logs the last word on which model is used, and on its values.
  void judge(std::span<const Trajectory> logs, Knowledge& knowledge);

  /// The plain fit, from predictions of a single step. Within a longer segment, a feedback loop's
  /// controls answer the noise, which biases the fit and passes for information.
  Fit one_step_fit(std::span<const Trajectory> runs, const Knowledge& knowledge);

  /// Updates the full fit's lead with runs that neither fit has seen.
  void compare(std::span<const Trajectory> runs, Knowledge& knowledge);

  /// The knowledge as a prior for a machine that has changed in some way.
  Knowledge loosened(Knowledge knowledge);

 private:
  void follow(const Knowledge& knowledge);
  bool find_refinement(std::span<const Trajectory> runs, Knowledge& knowledge) const;
  const Predictor& plain();
  const Predictor& full(const Scales& basis);
  [[nodiscard]] Model smoothing_model(const Knowledge& knowledge) const;
  void refit_plain(std::span<const Trajectory> runs, int steps, Knowledge& knowledge);
  void refit_full(std::span<const Trajectory> runs, int steps, Knowledge& knowledge);

  Problem problem_;
  Problem logged_;  ///< for_logs()
  int segment_ = shortest_segment;
  std::optional<Predictor> plain_;
  std::optional<Predictor> full_;
  Scales basis_;  ///< of full_
};

/// The structure's problem at the fit, with the noise that was found, for an estimator to use.
Problem fitted_problem(const Structure& structure, const Fit& fit, const Scales& scales);

}  // namespace etude::learn
