#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/base/progress.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/problem.hpp"
#include "etude/trajectory/trajectory.hpp"

namespace etude {

enum class ImitateMethod : std::uint8_t {
  automatic,  ///< a guess from the optimality conditions, then Gauss-Newton
  sgd,        ///< minibatch gradient descent with central differences
};

/// The published settings, with a limit on the steps.
struct SgdOptions {
  int batch = 20;
  double difference = 0.01;
  double step = 0.05;
  double tolerance = 1e-6;  ///< on the loss
  int max_steps = 10000;
};

struct ImitateOptions {
  /// Weights and parameters. Empty is every cost weight, and a smooth term for what they miss.
  std::vector<std::string> learn = {};
  ImitateMethod method = ImitateMethod::automatic;
  bool fixed_ends = false;  ///< each observed end replaces the terminal cost and constraints
  SgdOptions sgd = {};
  std::uint64_t seed = 0;
  Progress progress = {};
};

struct LearnedValue {
  std::string name;
  double value = 0.0;
  Range interval = {};     ///< 95%; all that the value may be, if the data do not determine it
  bool determined = true;  ///< if not, `value` is only one of many that fit
};

/// The RMS distance between the demonstrations and their plans, in one column's own unit.
struct ColumnError {
  std::string name;
  double fitted = 0.0;
  double held_out = 0.0;  ///< NaN if no demonstration with this column was held out
};

struct DemonstrationFit {
  enum class Verdict : std::uint8_t {
    used,
    misfit,    ///< left out: it fits far worse than the others
    unsolved,  ///< left out: the problem has no solution from its start in its time
  };
  Verdict verdict = Verdict::used;
  bool held_out = false;  ///< it was predicted before it was fitted
  double misfit = 0.0;    ///< its RMS error, as a multiple of the columns' noise
  Trajectory plan;        ///< the best plan under what was learned; empty if unsolved
  Matrix band;            ///< with a Spread: 95% lie within this of each of the plan's states
};

/// A smooth function of one argument or two, on a grid.
struct SampledField {
  std::string name;                       ///< its entry of `[define]`
  std::vector<std::string> over;          ///< states, or the share of the time
  std::vector<std::vector<double>> grid;  ///< the points of each
  Matrix values;                          ///< a row for each point of the first
};

/// A running cost that was added for what the declared terms miss.
struct LearnedTerm {
  std::string name;
  std::string form;   ///< in words, such as "a factor on 'haste' that varies with x and y"
  double gain = 0.0;  ///< the share of the held-out error that it takes away
  std::vector<SampledField> fields;
};

/// How held-out demonstrations scatter about their plans, as standard deviations.
struct Spread {
  double timing = 0.0;                 ///< seconds early or late
  std::map<std::string, double> path;  ///< what timing does not explain, for each position
  std::vector<std::string> outputs;    ///< that the problem has gained: the positions' 95% bands
};

struct TrainingStep {
  double loss = 0.0;
  Vector values;
};

struct Imitation {
  Problem problem;  ///< the given one, with what was learned
  std::vector<LearnedValue> learned;
  bool normalised = false;  ///< nothing pinned the weights' scale, so they have unit 2-norm
  /// Changes of several values at once that leave every plan as it is.
  std::vector<std::map<std::string, double>> blind_directions;
  double loss = 0.0;  ///< the summed squared error of a demonstration, averaged over those used
  std::vector<ColumnError> errors;
  std::vector<DemonstrationFit> demonstrations;  ///< in the given order
  std::vector<TrainingStep> history;
  bool incomplete = false;  ///< the declared cost leaves more than noise, so intervals are wider
  bool kept = false;        ///< the given values predict as well as the fit, so they stay
  std::optional<LearnedTerm> term;
  std::optional<Spread> spread;
  std::vector<std::string> assumed_starts;  ///< not measured, so plans began them at `[starts]`
  bool converged = false;
  double seconds = 0.0;  ///< without compiling the given problem
};

/// Learns the weights or parameters under which the demonstrations are best plans. They are
/// read `as_measured`, at any rate and length, with NaN for whatever was not measured. Throws
/// InputError for input that cannot be used, and Error if no demonstration can be solved.
Imitation imitate(const Problem& problem, std::span<const Log> demonstrations,
                  const ImitateOptions& options = {});

}  // namespace etude
