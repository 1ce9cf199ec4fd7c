// Practises on a plant, and at each of some counts of episodes tries starts that were not
// practised.
//
// usage: bench_learning_curve PROBLEM PLANT METHOD open|feedback|quick POSITIONS STARTS SEED
// COUNT...
//
// POSITIONS is how many leading states the miss is measured in. It prints a line of JSON for each
// count, with a list of each figure over the starts. `quick` is open loop, and seeks no optimum.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/practice/practice.hpp"
#include "etude/practice/prepare.hpp"
#include "etude/problem/file.hpp"

namespace {

using namespace etude;

constexpr std::uint64_t test_seed = 1'000'003;
constexpr double failed = 1e30;

Policy replay(const Matrix& controls) {
  return [&](int step, const Observation&) { return Decision{rows_of(controls)[step]}; };
}

/// The problem's task on the plant's own dynamics, whose hidden states it may use.
Problem with_true_dynamics(const Problem& problem, const Problem& plant) {
  Problem truth = problem;
  truth.states = plant.states;
  truth.dynamics = plant.dynamics;
  truth.integrator = plant.integrator;
  truth.substeps = plant.substeps;
  const auto take = [](auto& mine, const auto& theirs) {
    for (const auto& item : theirs) {
      std::erase_if(mine, [&](const auto& other) { return other.name == item.name; });
      mine.push_back(item);
    }
  };
  take(truth.parameters, plant.parameters);
  take(truth.definitions, plant.definitions);
  truth.starts.insert(plant.starts.begin(), plant.starts.end());
  return truth;
}

class Trial {
 public:
  Trial(const Problem& problem, const Problem& plant, int starts, bool optima)
      : model_(problem), truth_(Model(with_true_dynamics(problem, plant))) {
    Problem seen_exactly = plant;
    seen_exactly.measurement_noise.clear();
    plant_ = simulated_plant(problem, plant, test_seed);
    exact_plant_ = simulated_plant(problem, seen_exactly, test_seed);
    for (int i = 0; i < starts; ++i) {
      starts_.push_back(draw_start(problem, test_seed, i));
      if (!optima) continue;
      const Summary cold =
          truth_.solve(starts_.back(), {.solver = {.max_iterations = 100}}).summary;
      optima_.push_back(cold.usable ? cold.cost : failed);
    }
  }

  void run(Source& source, bool feedback, int positions) {
    std::vector<double> misses;
    std::vector<double> costs;
    std::vector<double> seconds;
    int converged = 0;
    Eigen::Index covered = 0;
    Eigen::Index banded = 0;
    std::vector<double> bands;
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      const Plan plan =
          source.plan({&starts_[i], 1}, {.gains = feedback, .uncertainty = true}).front();
      const Trajectory real = outcome(source, plan, i);
      const bool whole = real.steps() == model_.problem().steps;
      misses.push_back(whole ? real.states.row(real.steps()).head(positions).norm() : failed);
      costs.push_back(whole ? std::fmin(cost_of(model_, real).total, failed) : failed);
      seconds.push_back(plan.seconds);
      converged += plan.summary.status == Status::converged ? 1 : 0;
      if (whole && plan.uncertainty.size() > 0) {
        const Eigen::RowVectorXd band = plan.uncertainty.bottomRows(1);
        const Matrix apart =
            real.states.bottomRows(1) - plan.trajectory.states.bottomLeftCorner(1, band.size());
        covered += (apart.array().abs() <= band.array()).count();
        banded += band.size();
        bands.push_back(std::fmin(band.head(positions).norm(), failed));
      }
      if (whole && !optima_.empty()) improve_optimum(i, real.controls);
    }
    fmt::print(R"("covered": {}, "banded": {}, "band": [{}], )", covered, banded,
               fmt::join(bands, ","));
    fmt::print(
        R"("miss": [{}], "cost": [{}], "optimum": [{}], "plan_seconds": [{}], "converged": {})",
        fmt::join(misses, ","), fmt::join(costs, ","), fmt::join(optima_, ","),
        fmt::join(seconds, ","), converged);
  }

 private:
  /// What the plant really did, without the noise of its sensors.
  Trajectory outcome(Source& source, const Plan& plan, std::size_t i) {
    if (!plan.summary.usable) return {};
    const Matrix sent =
        run_episode(model_, *plant_, starts_[i], source.method().policy(plan), {.number = i})
            .trajectory.controls;
    if (sent.rows() < model_.problem().steps) return {};
    return run_episode(model_, *exact_plant_, starts_[i], replay(sent), {.number = i}).trajectory;
  }

  /// The true optimum is the best of a cold solve and one from each plan that was tried.
  void improve_optimum(std::size_t i, const Matrix& controls) {
    const Start start = truth_.model().complete(starts_[i]);
    Task task = truth_.model().task(start);
    task.guess_controls = rows_of(controls);
    const Summary summary = truth_.solve(task, {.solver = {.max_iterations = 60}}).summary;
    if (summary.usable) optima_[i] = std::min(optima_[i], summary.cost);
  }

  Model model_;
  Planner truth_;
  std::unique_ptr<Plant> plant_;
  std::unique_ptr<Plant> exact_plant_;
  std::vector<Start> starts_;
  std::vector<double> optima_;
};

void run(const std::vector<std::string>& words, const std::filesystem::path& path) {
  const Problem problem = load_problem(words.at(1));
  const Problem plant_file = load_plant(words.at(2));
  const bool feedback = words.at(4) == "feedback";
  const std::uint64_t seed = std::stoul(words.at(7));
  prepare(problem, path, {.method = words[3], .seed = seed});
  Source source(path);
  source.warm_up();
  Trial trial(problem, plant_file, std::stoi(words[6]), words[4] != "quick");
  const auto plant = simulated_plant(problem, plant_file, seed);
  int done = 0;
  for (std::size_t word = 8; word < words.size(); ++word) {
    const int count = std::stoi(words[word]);
    std::vector<double> seconds;
    const PracticeOptions options{
        .episodes = count - done, .open_loop = !feedback, .seed = seed, .store_in_groups = true};
    if (count > done) {
      practice(source, *plant, options, [&](const Practised& p) { seconds.push_back(p.seconds); });
    }
    done = count;
    fmt::print(R"({{"episodes": {}, "episode_seconds": [{}], )", count, fmt::join(seconds, ","));
    trial.run(source, feedback, std::stoi(words[5]));
    fmt::print("}}\n");
    std::fflush(stdout);
  }
  for (const auto& [label, text] : source.method().findings().notes) {
    fmt::print(stderr, "{}: {}\n", label, text);
  }
}

}  // namespace

int main(int count, char** arguments) {
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("curve-{}.etude", getpid());
  int status = 0;
  try {
    run({arguments, arguments + count}, path);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    status = 1;
  }
  std::filesystem::remove(path);
  return status;
}
