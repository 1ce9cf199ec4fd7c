#pragma once

#include <optional>
#include <span>

#include "etude/compile/model.hpp"
#include "etude/practice/experience.hpp"

namespace etude {

struct TrustOptions {
  double trust = 3.0;  ///< the region's radius, in standard deviations of each nominal control

  /// A change of a control costs this many times its running cost: by default 100, or 10 for GRILC
  /// on its own, which can take a step back.
  std::optional<double> damping = {};
  double threshold = 1e-5;  ///< GRILC on its own stops at this share of the radius
};

/// How far a GRILC step may go: each control changes by at most `radius`, and pays
/// `damping * change^2` at each step.
struct TrustRegion {
  Vector radius;
  Vector damping;
  double threshold = 0.0;

  /// Takes the controls' scales from nominal trajectories.
  static TrustRegion from(const Model& model, std::span<const Trajectory> nominal,
                          const TrustOptions& options);

  static TrustRegion load(const Experience& experience);
  void save(Experience& experience) const;
};

/// One of a method's stored matrices; `rows` of 0 is any number. Throws InputError.
Matrix stored_matrix(const Experience& experience, const std::string& name, Eigen::Index rows,
                     Eigen::Index columns);

}  // namespace etude
