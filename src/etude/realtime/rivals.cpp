#include "etude/realtime/rivals.hpp"

#include <algorithm>

namespace etude::realtime {
namespace {

/// Beside the last worst one. Where there are more, they take turns.
constexpr int most_rivals_in_step = 4;

int parameter_count(const ControllerSetup& setup) {
  return static_cast<int>(
      std::ranges::count_if(setup.estimator.unknowns, &estimate::Unknown::parameter));
}

}  // namespace

Rivals::Rivals(const ControllerSetup& setup, SharedSolver& solver,
               std::pmr::memory_resource* memory)
    : count_(std::max(2 * parameter_count(setup), 1)),
      filter_(solver, setup.max_steps(), memory),
      controls_(setup.max_steps(), setup.model->controls, memory),
      start_(setup.model->states, memory),
      parameters_(setup.parameters.size(), memory),
      changes_(setup.estimator.unknowns.size(), memory),
      pushes_(start_.size(), memory),
      offsets_(setup.steps + 1, setup.model->states, memory) {}

void Rivals::reset() {
  filter_.reset();
  worst_ = next_ = 0;
}

// All else moves by its regression on that unknown, so the rival explains the samples too.
void Rivals::shift(const ControllerSetup& setup, const estimate::ExtendedKalmanFilter& estimator,
                   int unknown, double change) {
  const std::size_t first = start_.size();
  const auto moved = [&](std::size_t i) {
    if (change == 0.0) return 0.0;
    const std::size_t row = first + unknown;
    return change * estimator.covariance()[row * (first + changes_.size()) + i] /
           estimator.variance(row);
  };
  for (std::size_t i = 0; i < first; ++i) start_[i] = estimator.states()[i] + moved(i);
  std::ranges::copy(setup.parameters, parameters_.begin());
  for (std::size_t j = 0; const estimate::Unknown& other : setup.estimator.unknowns) {
    const double estimate = estimator.unknowns()[j];
    changes_[j] = std::clamp(moved(first + j), other.low - estimate, other.high - estimate);
    if (other.parameter) parameters_[other.index] += estimate + changes_[j];
    ++j;
  }
  estimator.write_offsets(changes_, pushes_);
}

// Returns whether it differs from the machine that is believed. The parameters are the estimator's
// first unknowns.
bool Rivals::suppose(Situation& now, int rival, Task& task) {
  const auto [lag, estimator] = now.observer.latest();
  const int unknown = rival / 2;
  double change = 0.0;
  if (count_ > 1) {
    const auto [index, low, high] = now.observer.interval(estimator, unknown);
    if (high > low)
      change = (rival % 2 == 0 ? low : high) - now.setup.parameters[index] -
               estimator.unknowns()[unknown];
  }
  if (change == 0.0 && lag == now.observer.lag()) return false;
  shift(now.setup, estimator, unknown, change);
  for (std::size_t i = 0; i < pushes_.size(); ++i) pushes_[i] += now.observer.steady_offsets()[i];
  now.observer.pass_dead_time({start_, parameters_, pushes_}, lag, now.time, now.forecast.signals(),
                              now.known_offsets());
  now.write_offsets(pushes_, offsets_);
  // A later machine has an estimate of its own, whose errors the believed one's margins omit.
  const bool has_margins = lag > now.observer.lag() && !now.setup.must_arrive();
  const Bounds bounds = has_margins ? now.tube.bounds(false) : now.bounds();
  task.lower = bounds.lower;
  task.upper = bounds.upper;
  task.start_time = now.time + lag * now.setup.dt();
  task.parameters = parameters_;
  task.start = start_;
  task.offsets = offsets_.rows();
  return true;
}

// Leaves that rival in the task, if it breaks a limit.
bool Rivals::find_worst(Situation& now, Task& task) {
  const int last = worst_;
  double most = 0.0;
  const auto consider = [&](int rival) {
    if (!suppose(now, rival, task)) return;
    const double total =
        now.checker.check(task, now.checker.roll_out(task, controls_.rows())).total;
    if (total > most) worst_ = rival;
    most = std::max(most, total);
  };
  consider(last);
  for (int n = 0; n < std::min(count_, most_rivals_in_step); ++n, next_ = (next_ + 1) % count_) {
    if (next_ != last) consider(next_);
  }
  return most > 0.0 && suppose(now, worst_, task);
}

bool Rivals::guard(Situation& now, std::span<double> controls, Rows rest,
                   const Deadline& deadline) {
  const MutableRows tried = controls_.resize(rest.rows + 1);
  for (int k = 0; k < tried.rows; ++k) {
    std::ranges::copy(k == 0 ? controls : rest[k - 1], tried[k].begin());
  }
  Task task = now.task(tried.rows, false);
  task.rules = now.path_rules;
  if (!find_worst(now, task)) return false;
  const Status status =
      filter_.filter({task, task.steps}, controls, Rows(tried).from(1), now.checker, deadline);
  now.iterations += filter_.iterations();
  const auto answer = filter_.trajectory().controls[0];
  if (status != Status::converged || std::ranges::equal(answer, controls)) return false;
  std::ranges::copy(answer, controls.begin());
  return true;
}

}  // namespace etude::realtime
