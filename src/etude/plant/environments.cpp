#include "etude/plant/environments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "etude/base/random.hpp"
#include "etude/base/threads.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/episode.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/phases.hpp"
#include "etude/problem/values.hpp"

namespace etude {

struct Environments::Member {
  std::shared_ptr<Plant> plant;
  Stepper stepper;
  std::vector<double> controls;
  base::Random episodes{0};
  Start now = {};  ///< the model predicts the states that the plant does not report
  int step = 0;
  bool running = false;
  bool terminated = false;
  bool truncated = false;
  std::string outcome = {};

  [[nodiscard]] Point point(double dt) const {
    return {span_of(now.states), controls, span_of(now.signals), step * dt};
  }
};

Environments::Environments(Model model, std::vector<std::shared_ptr<Plant>> plants, int max_steps)
    : model_(std::move(model)),
      soft_rules_(plan::timed_rules(model_, false)),
      max_steps_(max_steps),
      safe_(problem::safe_controls_of(model_.problem())) {
  const Problem& problem = model_.problem();
  problem::require_task(problem, "an environment");
  problem::require_one_step_length(problem, "an environment");
  for (Eigen::Index i = 0; i < problem::visible_count(problem); ++i) {
    const std::string& name = problem.states[i];
    const auto noise = problem.measurement_noise.find(name);
    if (noise != problem.measurement_noise.end() && std::isinf(noise->second)) continue;
    measured_.push_back(i);
    names_.push_back(name);
  }
  for (const Signal& signal : problem.signals) names_.push_back(signal.name);
  if (!problem.receding) names_.emplace_back("time_left");
  const std::vector<Range> bounds = problem::bounds_of(problem);
  bounds_.assign(bounds.begin() + std::ssize(problem.states), bounds.end());
  for (auto& plant : plants) members_.push_back({std::move(plant), Stepper(model_.table()), safe_});
  const auto count = std::ssize(members_);
  results_ = {Matrix::Zero(count, std::ssize(names_)), Vector::Zero(count)};
  results_.terminated.setZero(count);
  results_.truncated.setZero(count);
}

Environments::~Environments() {
  try {
    close();
  } catch (...) {  // NOLINT(bugprone-empty-catch): nobody is left to hear of a dead plant
  }
}

const std::string& Environments::outcome(std::size_t index) const {
  return members_.at(index).outcome;
}

void Environments::close(const std::string& outcome) {
  for (Member& member : members_) {
    if (std::exchange(member.running, false)) member.plant->end(outcome, safe_);
  }
}

void Environments::reset(std::uint64_t seed, const std::optional<Start>& start) {
  close();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    members_[i].episodes = base::Random(seed, i, "environment");
    reset_one(i, start);
  }
}

void Environments::reseed(std::size_t index, std::uint64_t seed) {
  members_.at(index).episodes = base::Random(seed, 0, "environment");
}

void Environments::reset_one(std::size_t index, const std::optional<Start>& start) {
  Member& member = members_.at(index);
  if (std::exchange(member.running, false)) member.plant->end("interrupted", safe_);
  begin(member, start);
  publish(index, 0.0);
}

void Environments::step(const Matrix& controls) {
  if (controls.rows() != std::ssize(members_) || controls.cols() != std::ssize(bounds_)) {
    throw InputError(fmt::format("the actions must be {} x {} numbers, not {} x {}",
                                 members_.size(), bounds_.size(), controls.rows(),
                                 controls.cols()));
  }
  if (!controls.allFinite()) throw InputError("the actions must be finite");
  const auto step_range = [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      Member& member = members_[i];
      const bool running = member.running;
      if (!running) begin(member, {});
      publish(i, running ? advance(member, rows_of(controls)[static_cast<int>(i)]) : 0.0);
    }
  };
  try {
    constexpr std::size_t worth_threads = 1024;  // fewer step sooner than threads wake
    members_.size() < worth_threads ? step_range(0, members_.size())
                                    : parallel_ranges(members_.size(), step_range);
  } catch (...) {
    close("failed");
    throw;
  }
}

void Environments::begin(Member& member, const std::optional<Start>& start) const {
  const std::uint64_t episode = member.episodes();
  member.now = model_.complete(start ? *start : draw_start(model_.problem(), episode, 0));
  member.step = 0;
  member.outcome.clear();
  member.running = true;
  member.terminated = member.truncated = false;
  const Observation& observation = member.plant->reset(member.now, episode);
  take_known(span_of(observation.states), member.now.states);
  take_known(span_of(observation.signals), member.now.signals);
}

double Environments::advance(Member& member, std::span<const double> controls) const {
  const Problem& problem = model_.problem();
  for (std::size_t i = 0; i < controls.size(); ++i) {
    member.controls[i] = std::clamp(controls[i], bounds_[i].low, bounds_[i].high);
  }
  const auto read = member.stepper.read(model_.parameters(), member.point(problem.dt()));
  double cost = 0.0;
  charge(solve::Moment::departure, read, soft_rules_,
         [&](std::size_t, double amount) { cost += amount; });
  if (std::ssize(measured_) < member.now.states.size()) {
    member.now.states =
        vector_of(member.stepper.next(model_.parameters(), member.point(problem.dt())));
  }
  ++member.step;
  return cost + arrive(member, member.plant->step(member.controls));
}

/// Takes in the observation after a step, ends the episode if it is over, and gives what that
/// costs.
double Environments::arrive(Member& member, const Observation& observation) const {
  const Problem& problem = model_.problem();
  take_known(span_of(observation.states), member.now.states);
  take_known(span_of(observation.signals), member.now.signals);
  const bool finished = member.step == problem.steps;
  const bool last = finished || member.step == max_steps_;
  if (!last && observation.stop.empty() && problem.stops.empty() && soft_rules_.empty()) return 0.0;

  const Stepper::Readings read =
      member.stepper.read(model_.parameters(), member.point(problem.dt()));
  double cost = 0.0;
  const auto pay = [&](std::size_t, double amount) { cost += amount; };
  charge(solve::Moment::arrival, read, soft_rules_, pay);
  member.outcome = observation.stop.empty() ? first_stop(problem, read.stops) : observation.stop;
  if (member.outcome.empty() && !last) return cost;
  const bool stopped = !member.outcome.empty() && member.outcome != "truncated";
  member.terminated = stopped || (finished && !problem.receding);
  member.truncated = !member.terminated || member.step == max_steps_;
  if (member.outcome.empty()) member.outcome = finished ? "finished" : "truncated";
  if (member.terminated) charge(solve::Moment::end, read, soft_rules_, pay);
  member.running = false;
  member.plant->end(member.outcome, safe_);
  return cost;
}

void Environments::publish(std::size_t index, double cost) {
  const Problem& problem = model_.problem();
  const Member& member = members_[index];
  const auto row = static_cast<Eigen::Index>(index);
  Eigen::Index column = 0;
  const auto put = [&](double value) { results_.observations(row, column++) = value; };
  for (const Eigen::Index state : measured_) put(member.now.states[state]);
  for (const double signal : member.now.signals) put(signal);
  if (!problem.receding) put((problem.steps - member.step) * problem.dt());
  results_.rewards[row] = -cost;
  results_.truncated[row] = member.truncated;
  results_.terminated[row] = member.terminated;
}

}  // namespace etude
