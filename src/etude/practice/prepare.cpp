#include "etude/practice/prepare.hpp"

#include <fmt/format.h>

#include <cmath>

#include "etude/base/error.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/ehgo/metric_learning.hpp"
#include "etude/ehgo/trust_region.hpp"
#include "etude/experience/start_streams.hpp"
#include "etude/practice/record.hpp"
#include "etude/practice/recorder.hpp"
#include "etude/problem/phases.hpp"

namespace etude {
namespace {

/// Scales and the metric are learned from the first this many nominal trajectories.
constexpr std::size_t training_size = 1000;

void check_options(const Problem& problem, const PrepareOptions& options) {
  const auto require = [](bool holds, const char* name, auto value, const char* rule) {
    if (!holds) throw InputError(fmt::format("{}: {} must be {}", name, value, rule));
  };
  const auto within = [&](const char* name, double value, double low, double high) {
    require(value >= low && value <= high, name, value,
            fmt::format("from {} to {}", low, high).c_str());
  };
  const auto& [trust, damping, threshold] = options.trust;
  const EhgoOptions& ehgo = options.ehgo;
  require(options.method == "auto" || options.method == "ehgo" || options.method == "grilc",
          "method", options.method, "auto, ehgo or grilc");
  within("size", options.size.value_or(1), options.method == "auto" ? 0 : 1, 1e7);
  within("trust", trust, 1e-9, 1e9);
  within("damping", damping.value_or(0), 0, 1e9);
  within("threshold", threshold, 1e-12, 1);
  within("neighbours", ehgo.neighbours, 1, 1000);
  within("softness", ehgo.softness.value_or(1), 1e-9, 1e9);
  within("top rank", ehgo.top_rank.value_or(1), 1, 50);
  within("rank weight", ehgo.rank_weight.value_or(0), 0, 1e9);
  within("models", ehgo.models, 1, 100);
  within("queries", ehgo.queries, 1, 100);
  ehgo::fixed_metric(problem, ehgo, 0);
}

int default_size(const Problem& problem, const std::string& method) {
  if (experience::start_widths(problem).isZero(0)) return 1;
  return method == "ehgo" ? 400 : method == "auto" ? 64 : 16;
}

/// Fills the nominal database a batch at a time, and returns the trajectories to train on.
std::vector<Trajectory> add_nominal_plans(Experience& experience, const Model& model, int size,
                                          const PrepareOptions& options, Preparation& result) {
  std::vector<Trajectory> training;
  std::string last_failure;
  std::uint64_t drawn = 0;
  // Drawing ends if fewer than one start in four has a plan.
  while (result.trajectories < size &&
         result.unsolved < 3 * result.trajectories + std::min(4 * size, 20)) {
    std::vector<Start> starts(std::min(size - result.trajectories, drawn == 0 ? 32 : 256));
    const base::Stopwatch stopwatch;
    for (Start& start : starts)
      start = draw_start(model.problem(), options.seed, experience::prepared_starts + drawn++);
    std::vector<Plan> plans = options.solve ? options.solve(starts) : solve_all(model, starts);
    result.seconds += stopwatch.seconds();
    for (std::size_t i = 0; i < plans.size(); ++i) {
      if (!plans[i].summary.usable) {
        ++result.unsolved;
        last_failure = plans[i].message;
        continue;
      }
      experience.add_nominal(starts[i], plans[i].trajectory);
      ++result.trajectories;
      if (training.size() < training_size) training.push_back(std::move(plans[i].trajectory));
    }
    check_interrupt();
    if (options.progress) options.progress("solving", result.trajectories, size);
  }
  if (size > 0 && training.empty()) {
    throw Error(fmt::format("none of {} starts has a plan: {}", result.unsolved, last_failure));
  }
  return training;
}

Columns trial_columns(const ehgo::LearnedMetric& learned) {
  const auto& [metric, trials] = learned;
  Columns table{"trials", {{"start_distance"}, {"missing_ranks"}, {"distance"}, {"log_cost"}}};
  for (Eigen::Index i = 0; i < trials.log_costs.size(); ++i) {
    const int missing = trials.missing_ranks[i];
    const double apart = std::sqrt(trials.squares.row(i).dot(metric.start_weights.row(missing)));
    table.columns[0].values.push_back(apart);
    table.columns[1].values.push_back(missing);
    table.columns[2].values.push_back(apart + metric.rank_weights[missing] * missing + metric.bias);
    table.columns[3].values.push_back(trials.log_costs[i]);
  }
  return table;
}

void prepare_grilc(Experience& experience, const Model& model, std::span<const Trajectory> training,
                   const PrepareOptions& options, Preparation& result) {
  const base::Stopwatch stopwatch;
  TrustOptions trust = options.trust;
  if (options.method == "grilc" && !trust.damping) trust.damping = 10.0;
  const ehgo::TrustRegion region = ehgo::TrustRegion::from(model, training, trust);
  region.save(experience);
  if (options.method == "ehgo") {
    const ehgo::LearnedMetric learned =
        learn_metric(model, training, region, options.ehgo, options.seed, options.progress);
    const double softness = options.ehgo.softness.value_or(
        0.07 * ehgo::range_distance(model.problem(), learned.metric));
    ehgo::EhgoQuery{learned.metric, options.ehgo.neighbours, softness}.save(experience);
    result.trials = trial_columns(learned);
  }
  result.seconds += stopwatch.seconds();
}

}  // namespace

Preparation prepare(const Problem& problem, const std::filesystem::path& path,
                    const PrepareOptions& options) {
  problem::require_one_model(problem, "learning");
  check_options(problem, options);
  if (options.size.value_or(0) > 0 || options.method != "auto")
    problem::require_task(problem, "a plan");
  std::unique_ptr<Experience> old;
  if (!options.from.empty()) {
    old = open_experience(options.from);
    check_episodes_fit(*old, problem);
  }
  Preparation result;
  Experience::create(path, problem, options.method, [&](Experience& experience) {
    if (const int size = options.size.value_or(default_size(problem, options.method));
        size > 0 && !problem.dt_only) {
      const Model model(problem);
      const auto training = add_nominal_plans(experience, model, size, options, result);
      if (options.method != "auto") prepare_grilc(experience, model, training, options, result);
    }
    const auto method = make_method(experience);
    method->learn();
    if (old) result.episodes = copy_episodes(*old, experience, *method, options.progress);
    method->learn();
    method->save();
    result.findings = method->findings();
  });
  return result;
}

}  // namespace etude
