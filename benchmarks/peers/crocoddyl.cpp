// Crocoddyl's FDDP and box FDDP on compiled functions of one step, so that no Python is timed.

#include <chrono>
#include <crocoddyl/core/solvers/box-fddp.hpp>
#include <crocoddyl/core/states/euclidean.hpp>
#include <memory>
#include <vector>

namespace {

using Eigen::VectorXd;
using Data = std::shared_ptr<crocoddyl::ActionDataAbstract>;
using Input = const Eigen::Ref<const VectorXd>&;

/// A function that CasADi generated, of (x, u, context).
using Generated = int (*)(const double**, double**, long long*, double*, int);

struct Request {
  Generated running, running_derivatives, terminal, terminal_derivatives;
  int states, controls, context_size, steps;
  const double *contexts, *lower, *upper, *guess_states, *guess_controls;
  double threshold;
};

class Step : public crocoddyl::ActionModelAbstract {
 public:
  Step(const Request& request, int k)
      : ActionModelAbstractTpl(std::make_shared<crocoddyl::StateVector>(request.states),
                               request.controls),
        values_(k < request.steps ? request.running : request.terminal),
        derivatives_(k < request.steps ? request.running_derivatives
                                       : request.terminal_derivatives),
        context_(request.contexts + static_cast<std::ptrdiff_t>(k) * request.context_size) {
    set_u_lb(Eigen::Map<const VectorXd>(request.lower, request.controls));
    set_u_ub(Eigen::Map<const VectorXd>(request.upper, request.controls));
  }

  void calc(const Data& data, Input x, Input u) override {
    const double* inputs[] = {x.data(), u.data(), context_};
    double* outputs[] = {data->xnext.data(), &data->cost};
    values_(inputs, outputs, nullptr, nullptr, 0);
  }

  void calcDiff(const Data& data, Input x, Input u) override {
    const double* inputs[] = {x.data(), u.data(), context_};
    double* outputs[] = {data->Fx.data(),  data->Fu.data(),  data->Lx.data(), data->Lu.data(),
                         data->Lxx.data(), data->Lxu.data(), data->Luu.data()};
    derivatives_(inputs, outputs, nullptr, nullptr, 0);
  }

 private:
  Generated values_;
  Generated derivatives_;
  const double* context_;
};

}  // namespace

/// Writes: converged, cost, iterations, seconds.
extern "C" void solve(const Request* request, double* result) {
  std::vector<std::shared_ptr<crocoddyl::ActionModelAbstract>> steps;
  std::vector<VectorXd> states;
  for (int k = 0; k <= request->steps; ++k) {
    if (k < request->steps) steps.push_back(std::make_shared<Step>(*request, k));
    states.emplace_back(Eigen::Map<const VectorXd>(
        request->guess_states + static_cast<std::ptrdiff_t>(k) * request->states, request->states));
  }
  const std::vector<VectorXd> controls(
      request->steps, Eigen::Map<const VectorXd>(request->guess_controls, request->controls));
  const auto problem = std::make_shared<crocoddyl::ShootingProblem>(
      states[0], steps, std::make_shared<Step>(*request, request->steps));
  std::unique_ptr<crocoddyl::SolverFDDP> solver;
  if (steps[0]->get_has_control_limits()) {
    solver = std::make_unique<crocoddyl::SolverBoxFDDP>(problem);
  } else {
    solver = std::make_unique<crocoddyl::SolverFDDP>(problem);
  }
  solver->set_th_stop(request->threshold);

  const auto began = std::chrono::steady_clock::now();
  result[0] = solver->solve(states, controls, 1000, true) ? 1.0 : 0.0;
  result[3] = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  result[1] = solver->get_cost();
  result[2] = static_cast<double>(solver->get_iter());
}
