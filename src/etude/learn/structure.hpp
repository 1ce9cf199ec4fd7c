#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "etude/learn/scales.hpp"
#include "etude/problem/problem.hpp"

namespace etude::learn {

/// How much of a model is fitted. Each level holds those before it.
enum class ModelLevel : std::uint8_t {
  nominal,     ///< nothing
  declared,    ///< parameters and delays that have a range
  adjusted,    ///< the other parameters that only the dynamics use
  mechanisms,  ///< actuators, friction, drag, and a gain on each term of the dynamics
  fields,      ///< any smooth function of the states, controls and time
};

/// Coefficients that are of use together or not at all.
struct CoefficientGroup {
  std::string part;     ///< in the user's words, such as "lag"
  std::string subject;  ///< the state, control or parameter that it bears on
  ModelLevel level = ModelLevel::declared;
  bool optional = true;   ///< the data decide how large its coefficients may be
  bool residual = false;  ///< smooth in time, so that a few samples of its Jacobian will do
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
/// every number is a parameter, so that no fit needs the compiler.
struct Structure {
  Problem problem;
  std::vector<CoefficientGroup> groups;
  std::vector<Coefficient> coefficients;  ///< by level

  /// The parameters that say how far the data reach along a state. They are 0 during a fit.
  struct Extent {
    int state;
    std::string middle;
    std::string per_half_width;
  };
  std::vector<Extent> extents = {};

  /// How many coefficients a level has: they come first.
  [[nodiscard]] int count(ModelLevel level) const;

  /// The problem with these values of the coefficients. Nothing fades without the data's scales.
  [[nodiscard]] Problem with(const Vector& values, const Scales& scales = {}) const;
};

/// The user's own formulas, with their parameters and delays to fit.
Structure plain_structure(const Problem& problem);

/// The same, with an actuator behind each control and a residual on the states. It has two hidden
/// states for each control. With its coefficients at their centres, it predicts as `problem` does.
Structure full_structure(const Problem& problem, const Scales& scales);

}  // namespace etude::learn
