#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "etude/learn/scales.hpp"
#include "etude/problem/problem.hpp"

namespace etude::learn {

/// What it takes for a group to be fitted. From `mechanism` on, each needs more evidence than the
/// one before, and is 0, or as it was given, without that.
enum class GroupKind : std::uint8_t {
  declared,   ///< nothing: the user gave it a range
  shape,      ///< nothing: it acts only through another group, as a lag's time constant does
  mechanism,  ///< such as friction, a lag, or a parameter without a range
  field,      ///< a free-form function of what the given dynamics depend on
  unlikely,   ///< what those rule out: a part that depends on place, or on a rate that is a state
};

/// Coefficients that are of use together or not at all.
struct CoefficientGroup {
  std::string part;     ///< in the user's words, such as "lag"
  std::string subject;  ///< the state, control or parameter that it bears on
  GroupKind kind = GroupKind::mechanism;
  bool residual = false;  ///< smooth in time, so that a few samples of its Jacobian will do

  [[nodiscard]] bool optional() const { return kind >= GroupKind::mechanism; }
};

/// A parameter of a Structure's problem that is fitted.
struct Coefficient {
  std::string name;
  int group = 0;
  double centre = 0.0;  ///< its value before any data
  double spread = 1.0;  ///< and its standard deviation
  Range range = {};
  std::string start_of = {};  ///< the hidden state whose start it is, if any
};

/// A problem with what may be fitted in it. Its formulas depend on the user's formulas alone, and
/// every number is a parameter, so that no step of a fit needs the compiler.
struct Structure {
  Problem problem;
  std::vector<CoefficientGroup> groups;
  std::vector<Coefficient> coefficients;
  int own = 0;  ///< how many first coefficients are parameters of the given formulas

  /// The parameters that say how far the data reach along each state. They are 0 during a fit.
  struct Extent {
    std::string middle;
    std::string per_half_width;
  };
  std::vector<Extent> extents = {};

  [[nodiscard]] bool is_extent(const std::string& name) const;

  /// One figure of every coefficient.
  [[nodiscard]] Vector each(double Coefficient::*figure) const;

  /// The problem with these values of the first coefficients. Nothing fades without scales.
  [[nodiscard]] Problem with(const Vector& values, const Scales& scales = {}) const;

  /// The same coefficients and states, in formulas without the added parts that are 0.
  [[nodiscard]] Structure in_use(const Vector& values) const;

  /// The problem with the values, and without those parts and the hidden states that only they
  /// need.
  [[nodiscard]] Problem pruned(const Vector& values, const Scales& scales) const;
};

/// The user's own formulas, with their parameters and delays to fit.
Structure plain_structure(const Problem& problem);

/// The same, and after those an actuator behind each control and a residual on the states. With its
/// coefficients at their centres, it predicts as `problem` does.
Structure full_structure(const Problem& given, const Scales& scales);

}  // namespace etude::learn
