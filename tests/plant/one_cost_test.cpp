#include <gmock/gmock.h>

#include "etude/plan/planner.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/environments.hpp"
#include "etude/problem/file.hpp"
#include "etude/realtime/constraint_checker.hpp"

// The solver, the controller's check, a trajectory's cost and the environments must judge each
// constraint at the same steps. The right values here are worked out by hand.

namespace etude {
namespace {

/// With u held at 1 from x = 1, x is 1, 2, 3, 4.
Problem three_strides(const std::string& constraints) {
  return parse_problem(R"(
    model = { states = ["x"], controls = ["u"], integrator = "discrete" }
    dynamics = { x = "x + u" }
    horizon = { steps = 3, duration = 3.0 }
    cost = { running = { far = "x" }, terminal = { farther = "10 * x" } }
    bounds = { u = [1.0, 1.0] }
    starts = { x = 1.0 }
  )" + constraints);
}

struct Case {
  std::string table;
  std::string rule;
  double sum;
  double worst;
};

const std::vector<Case> cases{
    {"path", "x <= 0", 2 + 3 + 4, 4},     {"path", "x >= 5", 3 + 2 + 1, 3},
    {"path", "x == 3", 1 + 0 + 1, 1},     {"path", "x * u <= 0", 1 + 2 + 3, 3},
    {"path", "x * u >= 5", 4 + 3 + 2, 4}, {"terminal", "x == 6", 2, 2},
    {"terminal", "x <= 6", 0, 0}};

TEST(OneCost, ASoftRuleCostsTheSameEverywhere) {
  const Matrix ones = Matrix::Ones(3, 1);
  for (const auto& [table, rule, sum, worst] : cases) {
    SCOPED_TRACE(rule);
    const Problem problem =
        three_strides("constraints." + table + ".it = { rule = '" + rule + "', penalty = 100 }");
    const double right = (1 + 2 + 3) + 10 * 4 + 100 * sum;
    const Model model(problem);
    const Start start = make_start(problem);
    const Trajectory trajectory = simulate(model, start, rows_of(ones));
    EXPECT_EQ(cost_of(model, trajectory).total, right);
    EXPECT_EQ(violation_of(model, trajectory), 0.0);
    EXPECT_NEAR(Planner(model).solve(start).summary.cost, right, 1e-6 * right);

    Environments environments(Model(problem, {.solver = false}),
                              {simulated_plant(problem, problem)});
    environments.reset(0);
    double reward = 0.0;
    for (int k = 0; k < 3; ++k) {
      environments.step(ones.topRows(1));
      reward += environments.results().rewards[0];
    }
    EXPECT_EQ(reward, -right);
  }
}

TEST(OneCost, AHardRuleIsBrokenByTheSameEverywhere) {
  const Matrix ones = Matrix::Ones(3, 1);
  for (const auto& [table, rule, sum, worst] : cases) {
    SCOPED_TRACE(rule);
    const Model model(three_strides("constraints." + table + ".it = '" + rule + "'"));
    const Start start = make_start(model.problem());
    EXPECT_EQ(violation_of(model, simulate(model, start, rows_of(ones))), worst);

    realtime::ConstraintChecker checker(model.table(), 3, model.parameters().size(),
                                        std::pmr::get_default_resource());
    const Task task = model.task(start);
    const realtime::Violations found = checker.check(task, checker.roll_out(task, rows_of(ones)));
    EXPECT_EQ(found.total, table == "path" ? sum : 0.0);
    EXPECT_EQ(found.terminal, table == "terminal" && sum > 0);
  }
}

}  // namespace
}  // namespace etude
