#include "etude/solve/solver.hpp"

#include "etude/solve/workspace.hpp"

namespace etude {

using Allocator = std::pmr::polymorphic_allocator<>;

Solver::Solver(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory)
    : workspace_(Allocator(memory).new_object<Workspace>(model, max_steps, memory)) {}

Solver::Solver(Solver&& other) noexcept : workspace_(std::exchange(other.workspace_, nullptr)) {}

Solver& Solver::operator=(Solver&& other) noexcept {
  std::swap(workspace_, other.workspace_);
  return *this;
}

Solver::~Solver() {
  if (workspace_ != nullptr) Allocator(workspace_->memory).delete_object(workspace_);
}

Summary Solver::solve(const Task& task, const SolveOptions& options) {
  return solve(task, options, {});
}

Summary Solver::solve(const Task& task, const SolveOptions& options, const Strategy& strategy) {
  return workspace_->run(task, std::nullopt, options, strategy);
}

Summary Solver::resolve(const Task& task, int shift, const SolveOptions& options) {
  return workspace_->run(task, can_resume() ? std::optional(shift) : std::nullopt, options, {});
}

bool Solver::can_resume() const { return workspace_->can_resume(); }

bool Solver::may_have_other_minima() const { return workspace_->may_have_other_minima; }

bool Solver::is_at_saddle() { return workspace_->is_at_saddle(); }

const solve::Iterate& Solver::iterate() const { return workspace_->iterate; }

double Solver::multiplier(int step, int constraint) const {
  return workspace_->multiplier(step, constraint);
}

Sizes Solver::sizes() const { return workspace_->iterate.recorded_sizes(); }

Rows Solver::states() const { return workspace_->states(); }

Rows Solver::controls() const { return workspace_->controls(); }

std::size_t Solver::snapshot_capacity(int steps) const {
  return workspace_->snapshot_capacity(steps);
}

void Solver::save(std::pmr::vector<double>& snapshot) const { workspace_->save(snapshot); }

void Solver::restore(std::span<const double> snapshot) { workspace_->restore(snapshot); }

void Solver::gains(const Task& task, MutableRows gains, double response_steps) {
  workspace_->factorise_solution(task, response_steps);
  const solve::Newton& newton = workspace_->newton;
  const int states = newton.layout().states;
  for (int k = 0; k < gains.rows; ++k) {
    for (int a = 0; a < newton.layout().controls; ++a) {
      for (int i = 0; i < states; ++i) gains[k][a * states + i] = newton.gains(k, a)[i];
    }
  }
}

void Solver::shares(const Task& task, MutableRows shares) {
  workspace_->factorise_solution(task);
  for (int k = 0; k < shares.rows; ++k) {
    for (int a = 0; a < shares.columns; ++a) shares[k][a] = workspace_->newton.share(k, a);
  }
}

// The costate that enters a step is the gradient of the cost from there on.
void Solver::cost_to_go(const Task& task, int step, std::span<double> gradient,
                        std::span<double> hessian) {
  workspace_->factorise_solution(task);
  const solve::Iterate& iterate = workspace_->iterate;
  const FactorLayout& layout = workspace_->newton.layout();
  const double* const value = workspace_->newton.factors(step);
  for (int i = 0; i < layout.states; ++i) {
    gradient[i] = step > 0 ? iterate.dynamics.costates(step - 1, i) : iterate.path.residual(0, i);
    std::copy_n(value + static_cast<std::ptrdiff_t>(i) * layout.width, layout.states,
                hessian.subspan(static_cast<std::size_t>(i) * layout.states).begin());
  }
}

const solve::Sensitivity& Solver::factorised(const Task& task) {
  workspace_->factorise_solution(task);
  return workspace_->sensitivity;
}

void Solver::sensitivity(const Task& task, const TaskChange& change, MutableRows states,
                         MutableRows controls) {
  workspace_->factorise_solution(task);
  workspace_->sensitivity.differentiate(change);
  const math::Blocks& step = workspace_->iterate.path.step;
  step.store(0, states);
  step.store(workspace_->iterate.model.states, controls);
}

}  // namespace etude
