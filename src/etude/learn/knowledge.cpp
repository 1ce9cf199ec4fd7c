#include "etude/learn/knowledge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/base/statistics.hpp"
#include "etude/learn/free_runs.hpp"
#include "etude/learn/output_states.hpp"
#include "etude/learn/prediction_errors.hpp"
#include "etude/learn/runs.hpp"
#include "etude/learn/smooth.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/problem/outputs.hpp"

namespace etude::learn {
namespace {

constexpr int fresh_steps = 14;  ///< enough to climb the levels, and then to choose one twice
constexpr std::size_t few_runs = 8;

// The error is far from convex in a delay, so its whole range is tried.
void scan_delays(const Predictor& predictor, const Scales& scales, std::span<const Trajectory> runs,
                 Fit& fit) {
  constexpr int trials = 8;
  const Structure& structure = predictor.structure();
  for (int c = 0; c < structure.count(ModelLevel::declared); ++c) {
    if (structure.groups[structure.coefficients[c].group].part != "delay") continue;
    const Range range = structure.coefficients[c].range;
    double best = tune_noise(predictor, scales, runs, 2, fit);
    for (int trial = 0; trial < trials; ++trial) {
      Fit other = fit;
      other.values[c] = std::lerp(range.low, range.high, (trial + 0.5) / trials);
      if (const double found = tune_noise(predictor, scales, runs, 1, other); found < best) {
        best = found;
        fit = std::move(other);
      }
    }
  }
}

/// Beyond this, the full structure would take minutes to compile, and only parameters are fitted.
bool small_enough(const Problem& problem) {
  constexpr std::size_t most_states = 30;
  constexpr std::size_t most_controls = 12;
  return problem.states.size() <= most_states && problem.controls.size() <= most_controls;
}

// Along one move, a free-form part can fit any error, and held-out runs of the same move agree. Its
// slopes, which plans and feedback rely on, are then arbitrary. The correction serves there.
bool one_move(std::span<const Trajectory> runs, const Scales& scales) {
  if (runs.size() < 2) return true;
  std::vector<double> distances;
  for (std::size_t run = 1; run < runs.size(); ++run) {
    const Eigen::Index rows = std::min(runs[run].states.rows(), runs[run - 1].states.rows());
    const Matrix apart = (runs[run].states.topRows(rows) - runs[run - 1].states.topRows(rows)) *
                         scales.spread.cwiseInverse().asDiagonal();
    distances.push_back(apart.array().isNaN().select(0.0, apart).norm() / std::sqrt(rows));
  }
  return base::lower_median(distances) < 0.15;
}

bool full_is_better(const Knowledge& knowledge, std::size_t runs) {
  const Fit& full = knowledge.full;
  if (full.level < ModelLevel::mechanisms && !full.anchored) return false;
  // With few runs, those held out are much like those fitted, so the margin is wider.
  const double margin = 0.02 + 0.4 / static_cast<double>(runs);
  // Until there are several, what counts is to have predicted an episode before it was fitted. Runs
  // that all came at once have had no such chance.
  const std::size_t enough = knowledge.lead == 0.0 ? 3 : few_runs;
  const bool proven = runs >= enough || knowledge.lead > 0.1 || full.anchored;
  return (proven && full.held_out + margin < knowledge.plain.held_out) || knowledge.lead > 0.5;
}

// A run that the model does not explain is no sign that its controls are understood.
void find_control_range(std::span<const Trajectory> runs, Knowledge& knowledge) {
  const std::vector<double>& misfits = knowledge.fit().misfits;
  const double limit = poor_misfit(misfits);
  knowledge.lowest.setConstant(runs.front().controls.cols(), infinity);
  knowledge.highest = -knowledge.lowest;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (misfits.size() == runs.size() && misfits[run] > limit) continue;
    const Matrix& controls = runs[run].controls;
    knowledge.lowest = knowledge.lowest.cwiseMin(controls.colwise().minCoeff().transpose());
    knowledge.highest = knowledge.highest.cwiseMax(controls.colwise().maxCoeff().transpose());
  }
}

}  // namespace

bool Knowledge::exact() const {
  return (plain.noise.process.cwiseSqrt().array() < 2e-6 * scales.spread.array()).all();
}

Problem fitted_problem(const Structure& structure, const Fit& fit, const Scales& scales) {
  if (!begun(fit)) return structure.problem;
  Problem problem = structure.with(fit.predicting(), scales);
  const std::vector<std::string> states = problem::visible_names(problem);
  for (int i = 0; i < std::ssize(states); ++i) {
    const std::string& state = states[i];
    problem.process_noise.try_emplace(state, std::sqrt(fit.noise.process[i] / problem.dt()));
    // Noise that is small beside the model's own error is not worth a filter.
    if (scales.noise[i] * scales.noise[i] > fit.noise.process[i] / 2) {
      problem.measurement_noise.try_emplace(state, scales.noise[i]);
    }
  }
  // Nothing depends on an output, so all that is wrong with it is its sensor's noise.
  const double pushes = 1 + scales.segment * scales.segment / 12.0;  // as innovations.cpp has them
  for (auto i = std::ssize(states); const std::string& output : problem::output_names(problem)) {
    const double variance = fit.noise.measurement[i] + pushes * fit.noise.process[i];
    problem.measurement_noise.try_emplace(output, std::sqrt(variance));
    ++i;
  }
  return problem;
}

Fitter::Fitter(Problem problem) : problem_(std::move(problem)), logged_(for_logs(problem_)) {}

std::vector<Trajectory> Fitter::runs_in(const Trajectory& log) const {
  std::vector<Trajectory> runs = runs_of(problem_, log);
  for (Trajectory& run : runs) run = with_output_columns(logged_, shaped(logged_, std::move(run)));
  return runs;
}

Structure Fitter::structure(const Knowledge& knowledge, bool full) const {
  Problem refined = problem_;
  refined.refinement = knowledge.refinement;
  return full ? full_structure(refined, knowledge.basis) : plain_structure(refined);
}

/// Brings the predictors to come in line with the knowledge.
void Fitter::follow(const Knowledge& knowledge) {
  segment_ = knowledge.scales.segment;
  if (problem_.refinement == knowledge.refinement) return;
  problem_.refinement = knowledge.refinement;
  plain_.reset();
  full_.reset();
}

/// Makes the integration accurate on the runs. Returns whether that changed it.
bool Fitter::find_refinement(std::span<const Trajectory> runs, Knowledge& knowledge) const {
  std::vector<Trajectory> samples;
  for (const Trajectory& run : runs) samples.push_back(without_output_columns(logged_, run));
  const Problem fitted =
      for_logs(fitted_problem(structure(knowledge, false), knowledge.plain, knowledge.scales));
  const Refinement needed = refined_for(fitted, samples).refinement;
  return std::exchange(knowledge.refinement, needed) != needed;
}

Model Fitter::smoothing_model(const Knowledge& knowledge) const {
  return Model(
      for_logs(fitted_problem(structure(knowledge, false), knowledge.plain, knowledge.scales)),
      {.solver = false});
}

// The fit is linear in the error of a run's start, so it needs a fair guess of what the first
// sample lacks. `[starts]` is one only as an episode begins, and not even then if outputs can tell
// more.
std::vector<Trajectory> Fitter::with_starts(std::vector<Trajectory> runs,
                                            const Knowledge& knowledge) const {
  constexpr int smoothed_segments = 8;
  const auto states = std::ssize(problem_.states);
  std::optional<Model> model;
  for (Trajectory& run : runs) {
    const bool known = run.time[0] == 0.0 && run.states.cols() == states;
    if (known || !run.states.row(0).head(states).hasNaN()) continue;
    if (!model) model = smoothing_model(knowledge);
    const Trajectory first = first_steps(run, smoothed_segments * knowledge.scales.segment);
    const Matrix guess = smooth(*model, without_output_columns(logged_, first)).states;
    for (Eigen::Index i = 0; i < states && guess.allFinite(); ++i) {
      if (std::isnan(run.states(0, i)) && std::isnan(run.states(1, i)))
        run.states(0, i) = guess(0, i);
    }
  }
  return runs;
}

const Predictor& Fitter::plain() {
  if (!plain_) plain_.emplace(plain_structure(problem_));
  plain_->set_segment_steps(segment_);
  return *plain_;
}

const Predictor& Fitter::full(const Scales& basis) {
  if (!full_ || basis.spread != basis_.spread || basis.centre != basis_.centre ||
      basis.rate != basis_.rate || basis.controls != basis_.controls ||
      basis.peaks != basis_.peaks || basis.segment != basis_.segment ||
      basis.duration != basis_.duration) {
    full_.emplace(full_structure(problem_, basis));
    basis_ = basis;
  }
  full_->set_segment_steps(segment_);
  return *full_;
}

const Predictor* Fitter::warm_up() {
  plain();
  if (!full_ && small_enough(problem_)) full(measure_scales(problem_, {}));
  return full_ ? &*full_ : nullptr;
}

const Predictor& Fitter::predictor(const Knowledge& knowledge) {
  follow(knowledge);
  return knowledge.full_in_use ? full(knowledge.basis) : plain();
}

void Fitter::refit_plain(std::span<const Trajectory> runs, int steps, Knowledge& knowledge) {
  // While the full model is far ahead, the plain one only gives plans their first guess.
  const bool behind = knowledge.full_in_use && knowledge.plain.errors > 0.0 &&
                      knowledge.plain.held_out > knowledge.full.held_out + 1.0;
  const bool fresh = !begun(knowledge.plain) || knowledge.plain.errors == 0.0;
  const auto recent = runs.last(std::min(runs.size(), 2 * few_runs));
  const auto states = std::ssize(problem_.states);
  const bool unmeasured = runs.back().states.leftCols(states).array().isNaN().colwise().all().any();
  const Scales scales = measure_scales(problem_, runs);
  const bool first = !begun(knowledge.plain);
  if (!unmeasured || first) knowledge.scales = scales;
  knowledge.scales.segment = scales.segment;
  if (fresh || runs.size() <= few_runs) find_refinement(recent, knowledge);
  follow(knowledge);
  // Only the model can tell how large a state is that no sensor reads.
  const auto fill_scales = [&] {
    const Model model = smoothing_model(knowledge);
    std::vector<Trajectory> filled(recent.begin(), recent.end());
    for (Trajectory& run : filled) {
      const Matrix smoothed = smooth(model, without_output_columns(logged_, run)).states;
      auto own = run.states.leftCols(states);
      own = own.array().isNaN().select(smoothed.leftCols(states), own);
    }
    knowledge.scales = scales.completed_by(measure_scales(problem_, filled), runs.back());
  };
  if (first && unmeasured) fill_scales();
  if (first) knowledge.plain = first_fit(plain(), knowledge.scales);
  const auto used = behind ? recent : runs;
  const std::vector<Trajectory> started = with_starts({used.begin(), used.end()}, knowledge);
  if (fresh || runs.size() <= few_runs) {
    scan_delays(plain(), knowledge.scales, std::span(started).last(recent.size()), knowledge.plain);
  }
  if (fresh) steps = std::max(steps, fresh_steps);
  refine(plain(), knowledge.scales, started, behind ? 1 : steps, fresh, knowledge.plain);
  if (fresh && find_refinement(recent, knowledge)) {  // the machine is quicker than was thought
    follow(knowledge);
    refine(plain(), knowledge.scales, started, steps, fresh, knowledge.plain);
  }
  if (unmeasured) fill_scales();
}

void Fitter::refit_full(std::span<const Trajectory> runs, int steps, Knowledge& knowledge) {
  Fit& fit = knowledge.full;
  if (!begun(fit) || !(fit.anchored || knowledge.basis.suits(knowledge.scales))) {
    knowledge.basis = knowledge.scales;
    fit = first_fit(full(knowledge.basis), knowledge.scales);
    const int declared = plain().structure().count(ModelLevel::declared);
    fit.values.head(declared) = knowledge.plain.values.head(declared);
  }
  const bool fresh = fit.errors == 0.0;
  refine(full(knowledge.basis), knowledge.scales,
         with_starts({runs.begin(), runs.end()}, knowledge),
         fresh ? std::max(steps, fresh_steps) : steps, fresh, fit);
}

void Fitter::refit(std::span<const Trajectory> runs, int steps, Knowledge& knowledge) {
  if (runs.empty()) return;
  refit_plain(runs, steps, knowledge);
  const bool wanted =
      !knowledge.exact() && small_enough(problem_) && !one_move(runs, knowledge.scales);
  if (wanted) refit_full(runs, steps, knowledge);
  knowledge.full_in_use = wanted && full_is_better(knowledge, runs.size());
  knowledge.overruled = false;
  find_control_range(runs, knowledge);
}

void Fitter::judge(std::span<const Trajectory> logs, Knowledge& knowledge) {
  constexpr int shortening = 4;      // of the stretches, until the model predicts them
  constexpr int least_segments = 4;  // in a stretch
  constexpr double margin = 0.05;    // by which another model's errors must be smaller
  const Scales& scales = knowledge.scales;
  int length = 0;
  int samples = 0;
  for (const Trajectory& log : logs) {
    length = std::max(length, log.steps());
    samples += log.steps();
  }
  if (length == 0 || knowledge.exact()) return;
  std::vector<Trajectory> stretches;
  FreeRun best;
  FreeRun other;  // the plain fit, beside a full one
  int tried = 0;
  do {
    ++tried;
    stretches = with_starts(pieces_of(logs, length), knowledge);
    best = judge_free_run(predictor(knowledge), scales, stretches, knowledge.fit());
    if (knowledge.full_in_use) other = judge_free_run(plain(), scales, stretches, knowledge.plain);
    length /= shortening;
  } while (!best.predicts && !other.predicts && length >= least_segments * scales.segment);

  const FreeRun parameters = knowledge.full_in_use ? other : best;
  std::optional<FreeRun> mechanisms = knowledge.full_in_use ? std::optional(best) : std::nullopt;
  const auto challenge = [&](const FreeRun& rival, bool full) {
    if (!(rival.loss + margin < best.loss || (std::isinf(best.loss) && !full))) return;
    best = rival;
    knowledge.overruled = true;
    knowledge.full_in_use = full;
    Fit& fit = full ? knowledge.full : knowledge.plain;
    fit.preferred = rival.fit.values;
    fit.use = rival.fit.use;
  };
  challenge(parameters, false);
  Fit given = knowledge.plain;
  given.values = first_fit(plain(), scales).values;
  challenge(judge_free_run(plain(), scales, stretches, given), false);
  // Along one move, any parameter could stand in for the error of any other. And where no model
  // predicts whole logs, the process noise is real, and a fit without it would fit its drift.
  if (!is_long(samples, scales.segment) || tried > 1 || !(best.predicts || parameters.predicts)) {
    return;
  }
  challenge(refine_free_run(plain(), scales, stretches, parameters), false);
  if (!mechanisms && begun(knowledge.full) && knowledge.full.level >= ModelLevel::mechanisms) {
    mechanisms = judge_free_run(full(knowledge.basis), scales, stretches, knowledge.full);
  }
  if (mechanisms) {
    challenge(refine_free_run(full(knowledge.basis), scales, stretches, *mechanisms), true);
  }
}

Fit Fitter::one_step_fit(std::span<const Trajectory> runs, const Knowledge& knowledge) {
  constexpr int steps = 8;
  follow(knowledge);
  segment_ = 1;
  Fit fit = knowledge.plain;
  fit.tempering = 1.0;
  refine(plain(), knowledge.scales, with_starts({runs.begin(), runs.end()}, knowledge), steps, true,
         fit);
  return fit;
}

// Held-out folds can wrong the full fit: its noise is tuned so low that any new error looks vast.
// Here both are judged under the plain fit's noise.
void Fitter::compare(std::span<const Trajectory> runs, Knowledge& knowledge) {
  if (runs.empty() || !begun(knowledge.full) || !begun(knowledge.plain)) return;
  follow(knowledge);
  const auto misfit = [&](const Predictor& predictor, const Fit& fit) {
    const Noise& common = knowledge.plain.noise;
    const Noise noise{common.process, common.measurement, fit.noise.start};
    return base::lower_median(PredictionErrors(predictor, fit.values, noise, runs).misfits()) +
           1e-9;
  };
  const double lead =
      std::log(misfit(plain(), knowledge.plain) / misfit(full(knowledge.basis), knowledge.full));
  knowledge.lead += 0.3 * (std::clamp(lead, -1.5, 1.5) - knowledge.lead);
}

Knowledge Fitter::loosened(Knowledge knowledge) {
  knowledge.lead = 0.0;
  const Structure& structure = predictor(knowledge).structure();
  Fit& kept = knowledge.full_in_use ? knowledge.full : knowledge.plain;
  (knowledge.full_in_use ? knowledge.plain : knowledge.full) = {};
  kept.centres = kept.values;
  kept.anchored = true;
  kept.errors = 0.0;
  for (int g = 0; g < kept.relevance.size(); ++g) {
    const CoefficientGroup& group = structure.groups[g];
    const bool likely = group.level <= ModelLevel::adjusted || group.part == "gain";
    kept.relevance[g] = likely ? 1.0 : (group.optional ? 1e-2 : 1e-5);
  }
  return knowledge;
}

}  // namespace etude::learn
