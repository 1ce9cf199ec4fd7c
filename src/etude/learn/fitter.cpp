#include "etude/learn/fitter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/learn/free_runs.hpp"
#include "etude/learn/output_states.hpp"
#include "etude/learn/smooth.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/plan/accuracy.hpp"

namespace etude::learn {
namespace {

constexpr int fresh_steps =
    14;  ///< enough for the mechanisms to enter and settle, and then a field

/// With up to this many runs, those that come next may still overturn a fit's first choices.
constexpr std::size_t few_runs = 8;

/// Steps for the searches that need no more than a fair sample of the data.
constexpr int sampled_steps = 4'000;

// The error is far from convex in a delay, so its whole range is tried.
void scan_delays(const Predictor& predictor, const Scales& scales, std::span<const Trajectory> runs,
                 Fit& fit) {
  constexpr int trials = 8;
  const Structure& structure = predictor.structure();
  for (int c = 0; c < structure.own; ++c) {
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

bool has_parts(const Structure& structure, const Fit& fit) {
  for (int c = structure.own; c < fit.values.size(); ++c) {
    if (structure.groups[structure.coefficients[c].group].optional() && fit.values[c] != 0.0)
      return true;
  }
  return false;
}

/// The fit's free runs, once they have had their say in it. Where no model predicts whole runs, the
/// process noise is real, and a fit without it would fit its drift.
FreeRuns polished(const Predictor& predictor, const Scales& scales, const Dataset& data, int steps,
                  fit::Folds folds, Fit& fit) {
  constexpr int least_free_steps = 2;
  constexpr int most_free_steps = 15;
  constexpr double steady_growth = 0.35;  // half of a random walk's
  constexpr double hopeless_gain = -0.5;  // later refits do not try again
  FreeRuns runs(predictor, fit, data, scales);
  const bool wanted = fit.polishing && !data.one_move &&
                      is_long(steps_in(data.runs), scales.segment) &&
                      FreeRuns::predict(runs.errors(runs.longest(), false));
  if (!wanted) return runs;
  const Fit free = refined_by_free_runs(predictor, scales, data,
                                        std::clamp(steps, least_free_steps, most_free_steps),
                                        std::move(folds), fit);
  FreeRuns rival(predictor, free, data, scales);
  // Errors that keep growing along a run are one sample each, so there a gain must prove itself.
  const double growth = rival.growth();
  const double gain = gain_of(rival, runs) - growth / 2;
  fit.polishing = growth < steady_growth || gain > hopeless_gain;
  if (!(growth < steady_growth || gain > 0.0)) return runs;
  fit = free;
  return rival;
}

/// Whether a fit is sure of a parameter that single steps, from a share of its data, leave open.
bool is_overconfident(const Structure& structure, const Fit& fit, const Fit& single, double share) {
  constexpr double spurious_narrowing = 3.0;
  const Eigen::ArrayXd widths = fit.high - fit.low;
  const Eigen::ArrayXd honest = std::sqrt(share) * (single.high - single.low);
  const Eigen::ArrayXd spreads = structure.each(&Coefficient::spread);
  return (widths > 0.0 && honest > spurious_narrowing * widths && honest > spreads).any();
}

}  // namespace

Fitter::Fitter(Problem problem) : problem_(std::move(problem)), logged_(for_logs(problem_)) {}

std::vector<Trajectory> Fitter::runs_in(const Trajectory& log) const {
  std::vector<Trajectory> runs = runs_of(problem_, log);
  for (Trajectory& run : runs) {
    run = with_output_columns(logged_, shaped(logged_, std::move(run)));
    if (run.time[0] == 0.0 && !begins_at_a_start(problem_, run)) run.time[0] = under_way;
  }
  return runs;
}

Model Fitter::smoothing_model(const Knowledge& knowledge) const {
  Problem fitted = learned_model(problem_, knowledge, false);
  fitted.refinement = knowledge.refinement;
  return Model(for_logs(std::move(fitted)), {.solver = false});
}

// The fit is linear in the error of a run's start, so it needs a fair guess of what the first
// sample lacks. `[starts]` is none, since a log may begin anywhere.
std::vector<Trajectory> Fitter::with_starts(std::span<const Trajectory> runs,
                                            const Knowledge& knowledge) const {
  constexpr int smoothed_segments = 8;
  const auto states = std::ssize(problem_.states);
  std::vector<Trajectory> started(runs.begin(), runs.end());
  std::optional<Model> model;
  for (Trajectory& run : started) {
    if (!run.states.row(0).head(states).hasNaN()) continue;
    if (!model) model = smoothing_model(knowledge);
    const Trajectory first = first_steps(run, smoothed_segments * knowledge.scales.segment);
    const Matrix guess = smooth(*model, without_output_columns(logged_, first)).states;
    for (Eigen::Index i = 0; i < states && guess.allFinite(); ++i) {
      if (std::isnan(run.states(0, i)) && std::isnan(run.states(1, i)))
        run.states(0, i) = guess(0, i);
    }
  }
  return started;
}

const Predictor& Fitter::predictor(const Knowledge& knowledge, bool with_parts) {
  std::optional<Predictor>& kept = with_parts ? full_ : plain_;
  if (!kept || kept->structure().problem.refinement != knowledge.refinement ||
      (with_parts && !(basis_ == knowledge.basis))) {
    kept.emplace(knowledge.structure(problem_, with_parts));
  }
  if (with_parts) basis_ = knowledge.basis;
  kept->set_segment_steps(knowledge.scales.segment);
  return *kept;
}

// Only the model can tell how large a state is that no sensor reads.
void Fitter::measure(std::span<const Trajectory> runs, Knowledge& knowledge) const {
  const auto states = std::ssize(problem_.states);
  knowledge.scales = measure_scales(problem_, runs);
  if (!runs.back().states.leftCols(states).array().isNaN().colwise().all().any()) return;
  const Model model = smoothing_model(knowledge);
  const auto recent = runs.last(std::min(runs.size(), 2 * few_runs));
  std::vector<Trajectory> filled(recent.begin(), recent.end());
  for (Trajectory& run : filled) {
    const Matrix smoothed = smooth(model, without_output_columns(logged_, run)).states;
    auto own = run.states.leftCols(states);
    own = own.array().isNaN().select(smoothed.leftCols(states), own);
  }
  knowledge.scales = knowledge.scales.completed_by(measure_scales(problem_, filled), runs.back());
}

/// Makes the integration accurate on the runs. Returns whether that changed it.
bool Fitter::find_refinement(std::span<const Trajectory> runs, Knowledge& knowledge) const {
  std::vector<Trajectory> samples = sample_of(runs, sampled_steps);
  for (Trajectory& run : samples) run = without_output_columns(logged_, std::move(run));
  const Problem fitted = for_logs(learned_model(problem_, knowledge, false));
  const Refinement needed = refined_for(fitted, samples).refinement;
  return std::exchange(knowledge.refinement, needed) != needed;
}

// The scales, the integration and the starts all rest on the parameters, so a fit that begins
// afresh first finds those roughly.
Dataset Fitter::prepare(std::span<const Trajectory> runs, Knowledge& knowledge) {
  Fit& fit = knowledge.plain;
  const bool fresh = !fit.refined();
  measure(runs, knowledge);
  if (fresh || runs.size() <= few_runs) {
    find_refinement(runs, knowledge);
    const Dataset sample(with_starts(sample_of(runs, sampled_steps), knowledge), knowledge.scales);
    if (!fit.begun()) fit = first_fit(predictor(knowledge, false), knowledge.scales);
    scan_delays(predictor(knowledge, false), knowledge.scales, sample.runs, fit);
    if (fresh) {
      refine(predictor(knowledge, false), knowledge.scales, sample, fresh_steps, fit);
      find_refinement(runs, knowledge);  // the machine may be quicker than was thought
      measure(runs, knowledge);
    }
  }
  return {with_starts(runs, knowledge), knowledge.scales};
}

// Within a segment, a feedback loop's controls answer the noise. That biases a fit, and passes for
// information. Predictions of a single step have neither fault. There is no such fit unless the
// errors are mostly noise.
std::optional<Fit> Fitter::single_step_fit(const Dataset& data, const Knowledge& knowledge) {
  constexpr int steps = 5;
  constexpr double white_correlation = 1.6;
  Fit single = knowledge.plain;
  if (single.correlation > white_correlation || single.values.size() == 0) return {};
  plain_->set_segment_steps(1);
  const Dataset sample(sample_of(data.runs, sampled_steps), knowledge.scales);
  const bool looped =
      PredictionErrors(*plain_, single.values, single.noise, sample.runs).are_answered(sample.runs);
  if (looped) refine(*plain_, knowledge.scales, sample, steps, single);
  plain_->set_segment_steps(knowledge.scales.segment);
  return looped && single.correlation <= white_correlation ? std::optional(single) : std::nullopt;
}

fit::Folds Fitter::refit_parts(const Dataset& data, int steps, Knowledge& knowledge) {
  Fit& fit = knowledge.full;
  if (!fit.begun() || !knowledge.basis.suits(knowledge.scales)) {
    const Fit& plain = knowledge.plain;
    knowledge.basis = knowledge.scales;
    fit = first_fit(predictor(knowledge, true), knowledge.scales);
    fit.values.head(plain.values.size()) = plain.values;
    fit.relevance.head(plain.relevance.size()) = plain.relevance;
  }
  return refine(predictor(knowledge, true), knowledge.scales, data,
                fit.refined() ? steps : std::max(steps, fresh_steps), fit);
}

void Fitter::refit(std::span<const Trajectory> runs, int steps, bool with_parts,
                   Knowledge& knowledge) {
  if (runs.empty()) return;
  if (!knowledge.plain.refined()) steps = std::max(steps, fresh_steps);
  Dataset data = prepare(runs, knowledge);
  const Predictor& plain = predictor(knowledge, false);
  const Scales& scales = knowledge.scales;
  fit::Folds folds = refine(plain, scales, data, steps, knowledge.plain);
  const bool behind = std::exchange(knowledge.level, ModelLevel::parameters) == ModelLevel::parts;
  if (knowledge.exact() || !with_parts) {
    knowledge.full = {};
    return;
  }
  const std::optional<Fit> single = single_step_fit(data, knowledge);
  const double share = std::min(1.0, static_cast<double>(sampled_steps) / steps_in(runs));
  // Learned parts would fit the feedback's law too.
  const bool confounded =
      single && is_overconfident(plain.structure(), knowledge.plain, *single, share);
  if (confounded) knowledge.full = {};
  data.doubtful =
      PredictionErrors(plain, knowledge.plain.values, knowledge.plain.noise, data.runs).doubtful();
  const Fit given{.values = plain.structure().each(&Coefficient::centre),
                  .noise = knowledge.plain.noise};
  std::vector candidates{
      FreeRuns(plain, given, data, scales),
      behind ? FreeRuns(plain, knowledge.plain, data, scales)
             : polished(plain, scales, data, steps, std::move(folds), knowledge.plain)};
  std::optional<Predictor> lean;
  folds =
      small_enough(problem_) && !confounded ? refit_parts(data, steps, knowledge) : fit::Folds();
  if (knowledge.full.begun() && data.has_unmeasured()) {
    FreeRuns rich = polished(*full_, scales, data, steps, std::move(folds), knowledge.full);
    if (has_parts(full_->structure(), knowledge.full)) candidates.push_back(std::move(rich));
  } else if (knowledge.full.begun() && has_parts(full_->structure(), knowledge.full)) {
    lean.emplace(full_->structure().in_use(knowledge.full.values));
    lean->set_segment_steps(scales.segment);
    candidates.push_back(polished(*lean, scales, data, steps, std::move(folds), knowledge.full));
  }
  knowledge.level = static_cast<ModelLevel>(best_of(candidates));
  if (!single) return;
  Fit& chosen = knowledge.level == ModelLevel::parts ? knowledge.full : knowledge.plain;
  chosen.low = chosen.low.cwiseMin(single->low);
  chosen.high = chosen.high.cwiseMax(single->high);
}

}  // namespace etude::learn
