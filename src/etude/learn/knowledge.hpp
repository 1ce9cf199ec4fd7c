#pragma once

#include <cstdint>

#include "etude/learn/fit.hpp"

namespace etude::learn {

/// How much of the model predicts held-out free runs best. Each holds the one before.
enum class ModelLevel : std::uint8_t { given, parameters, parts };

/// The learned model, and the fit of the parameters alone that it has to beat.
struct Knowledge {
  Scales scales;          ///< of the data last fitted
  Scales basis;           ///< those that placed the full structure's features
  Refinement refinement;  ///< how finely the fits integrate
  Fit plain;
  Fit full;  ///< not begun where the parameters leave nothing to explain, or the problem is large
  ModelLevel level = ModelLevel::given;

  [[nodiscard]] const Fit& fit() const { return level == ModelLevel::parts ? full : plain; }

  /// Whether the plain fit leaves next to nothing to explain.
  [[nodiscard]] bool exact() const;

  /// The user's problem as the plain or the full fit has it.
  [[nodiscard]] Structure structure(Problem problem, bool with_parts) const;

  /// Of the first coefficients of either structure, as they are in use. The others are 0.
  [[nodiscard]] Vector values(const Structure& structure) const;
};

/// The learned model, with the noise that was found for an estimator to use. Without `with_parts`,
/// it is the user's own formulas.
Problem learned_model(const Problem& problem, const Knowledge& knowledge, bool with_parts = true);

/// The problem with the noise of a fit, where it declares none.
Problem with_noise(Problem problem, const Noise& noise, const Scales& scales);

}  // namespace etude::learn
