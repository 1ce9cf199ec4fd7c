#pragma once

#include <functional>
#include <string>
#include <vector>

#include "etude/imitate/declared_cost.hpp"
#include "etude/imitate/imitate.hpp"
#include "etude/imitate/kinematics.hpp"

namespace etude::imitation {

/// Evenly spaced Gaussian bumps along a state, or along the share of a demonstration's time.
struct Axis {
  static constexpr int time = -1;

  Axis(int over, double low, double high, int bumps);

  /// Each bump at `x`, and its slope.
  void evaluate(double x, Vector& values, Vector& slopes) const;

  int variable;
  std::vector<double> centres;
  double width;
};

/// A sum of bumps on the grid of one axis or two, with a coefficient for each.
struct Field {
  [[nodiscard]] int size() const;

  std::vector<Axis> axes;
  int carrier = Kinematics::none;  ///< the variable that it multiplies, if any
  double origin = 0.0;             ///< which is measured from here
};

/// A form for what the declared terms miss. It is either the sum of its fields times their
/// carriers, or the factor exp(field) on a declared term. The first is bounded or linear in each
/// variable and the second keeps its sign, so neither takes a cost's minimum away.
struct SmoothTerm {
  [[nodiscard]] int size() const;

  /// Calls `use` with the gradient, at each step of a plan, of the term's derivative by each
  /// coefficient in turn. `scaled_term` is that of `DeclaredCost`, if it scales one.
  void for_each_slope(const Vector& coefficients, const Matrix& plan, double dt,
                      const DeclaredCost::Along& scaled_term,
                      const std::function<void(const Matrix&)>& use) const;

  /// The problem with the term, whose coefficients and then duration are its last parameters.
  [[nodiscard]] Problem fitted_in(Problem problem, const Demonstrator& demonstrator) const;

  /// Adds it to a problem as a term of its own, in numbers. `factor` is on the cost that was
  /// fitted.
  LearnedTerm add_to(Problem& problem, const Demonstrator& demonstrator, Vector coefficients,
                     double factor) const;

  std::string form;
  std::vector<Field> fields;
  int scaled = Kinematics::none;  ///< the running term of the model that it is a factor on

  /// It is multiplied by (usual_duration / duration)^stretch, since the same path takes less force
  /// when it is slower.
  int stretch = 0;
  double usual_duration = 1.0;
};

/// The length of a problem's task, as a formula for its file.
Expression duration_in(const Problem& problem);

/// A state's name as part of another name: `p_0` for `p[0]`.
std::string plain_name(const std::string& name);

}  // namespace etude::imitation
