#include "session.hpp"

namespace etude::python {

Problem Session::learned_problem() {
  const std::scoped_lock lock(mutex_);
  return source_.learned_problem();
}

Model Session::model() {
  const std::scoped_lock lock(mutex_);
  if (has_experience()) return Model(source_.learned_problem());
  if (!model_) model_.emplace(problem());
  return *model_;
}

Plan Session::plan(const Start& start, const PlanOptions& options) {
  std::unique_lock lock(mutex_);
  if (has_experience()) return std::move(source_.plan({&start, 1}, options).front());
  if (idle_.empty()) idle_.push_back(std::make_unique<Planner>(model()));
  std::unique_ptr<Planner> planner = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  Plan plan = planner->solve(start, options);
  lock.lock();
  idle_.push_back(std::move(planner));
  return plan;
}

std::vector<Plan> Session::plan_all(std::span<const Start> starts, const PlanOptions& options) {
  if (!has_experience()) return solve_all(model(), starts, options);
  const std::scoped_lock lock(mutex_);
  return source_.plan(starts, options);
}

}  // namespace etude::python
