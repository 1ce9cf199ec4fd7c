#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/imitate/smooth_term.hpp"

namespace etude::imitation {

/// A demonstration's plan from its known ends, and how far it is off.
struct Prediction {
  Replay replay;
  Matrix errors;        ///< a row for each sample
  double misfit = 0.0;  ///< their weighted mean square, or a charge if it is unsolved
  Matrix normal;        ///< as `MedianRegression` takes it, if that was asked for
};

/// What all fits of a cost that is incomplete share.
struct PredictionSetup {
  const DeclaredCost* declared = nullptr;
  std::vector<Vector> ends;  ///< for every demonstration
  Vector precision;          ///< of each column
  Progress progress;
};

/// Plans demonstrations under a point: the unknowns' values, then any term's coefficients. Only a
/// minimum counts as a plan.
class Predictor {
 public:
  /// It views its arguments. With a `term`, the demonstrator's problem is from its `fitted_in`, and
  /// `first_coefficient` is the first parameter that this added.
  Predictor(Demonstrator& demonstrator, const PredictionSetup& setup,
            const SmoothTerm* term = nullptr, const std::string& first_coefficient = {});

  struct Request {
    std::span<const Prediction> earlier = {};  ///< in the group's order, to set out from
    bool unguided = false;                     ///< from the problem's guess, and not the data
    bool derivatives = false;                  ///< fill in `normal`, for the point

    /// Fill it in for the coefficients of this term instead, which the model lacks.
    const SmoothTerm* candidate = nullptr;
  };

  /// In the group's order. All are unsolved if the cost has no minimum.
  [[nodiscard]] std::vector<Prediction> predict(const Vector& point, const Group& group,
                                                const Request& request) const;

  [[nodiscard]] const Demonstrator& demonstrator() const { return *demonstrator_; }
  [[nodiscard]] const PredictionSetup& setup() const { return *setup_; }
  [[nodiscard]] const SmoothTerm* term() const { return term_; }

 private:
  [[nodiscard]] Prediction unsolved(int index) const;
  [[nodiscard]] Prediction predict_one(const Vector& point, int index, const Prediction* earlier,
                                       const Request& request) const;
  [[nodiscard]] Matrix normal_of(Demonstrator::Attempt& attempt, const Vector& point, int index,
                                 const Prediction& prediction, const SmoothTerm* candidate) const;

  Demonstrator* demonstrator_;
  const PredictionSetup* setup_;
  const SmoothTerm* term_;
  int first_coefficient_ = 0;  ///< among the model's parameters
};

}  // namespace etude::imitation
