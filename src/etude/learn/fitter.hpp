#pragma once

#include <optional>
#include <span>

#include "etude/learn/knowledge.hpp"

namespace etude::learn {

/// Fits one problem to runs. Each structure is compiled when it is first needed.
class Fitter {
 public:
  explicit Fitter(Problem problem);

  [[nodiscard]] const Problem& problem() const { return problem_; }

  /// A log at `dt` with the columns that the fits read; none if it is shorter than a step.
  [[nodiscard]] std::vector<Trajectory> runs_in(const Trajectory& log) const;

  /// Those runs, with a guess of the states that their first samples lack.
  [[nodiscard]] std::vector<Trajectory> with_starts(std::span<const Trajectory> runs,
                                                    const Knowledge& knowledge) const;

  /// The predictor of the plain or the full fit.
  const Predictor& predictor(const Knowledge& knowledge, bool with_parts);

  /// Moves the knowledge towards the best fit to the runs, in about so many steps.
  void refit(std::span<const Trajectory> runs, int steps, bool with_parts, Knowledge& knowledge);

 private:
  [[nodiscard]] Model smoothing_model(const Knowledge& knowledge) const;
  void measure(std::span<const Trajectory> runs, Knowledge& knowledge) const;
  bool find_refinement(std::span<const Trajectory> runs, Knowledge& knowledge) const;
  Dataset prepare(std::span<const Trajectory> runs, Knowledge& knowledge);
  std::optional<Fit> single_step_fit(const Dataset& data, const Knowledge& knowledge);
  fit::Folds refit_parts(const Dataset& data, int steps, Knowledge& knowledge);

  Problem problem_;
  Problem logged_;  ///< for_logs()
  std::optional<Predictor> plain_;
  std::optional<Predictor> full_;
  Scales basis_;  ///< of full_
};

}  // namespace etude::learn
