// What a task can change at run time, each against the same thing written in a problem file.

#include "tests/solve/problems.hpp"

namespace etude {
namespace {

class Tasks : public ::testing::Test {
 protected:
  void expect_same_as(const Problem& written) {
    const Plan plan = planner.solve(task);
    const Plan expected = plan_of(written, {{"v", 1.0}});
    ASSERT_CONVERGED(plan);
    EXPECT_LT(distance(plan.trajectory.controls, expected.trajectory.controls), 1e-5);
    EXPECT_NEAR(plan.summary.cost, expected.summary.cost, 1e-5);
  }

  const std::string slow = "[constraints.terminal]\nslow = 'v <= 0.5'\n";
  Planner planner{Model(point_mass(slow))};
  Start start = make_start(planner.model().problem(), {{"v", 1.0}});
  Task task = planner.model().task(start);
};

TEST_F(Tasks, TrackingAndAnEndValueReplaceTheCost) {
  const std::array weights{0.0, 0.0, 3.0};
  const std::array targets{0.0, 0.0, -1.0};
  const std::array centre{1.0, 0.0};
  const std::array gradient{0.0, 2.0};
  const std::array hessian{4.0, 1.0, 1.0, 6.0};
  task.running_scale = 0.5;
  task.tracking_weights = one_row(weights);
  task.tracking_targets = one_row(targets);
  task.end_value = {centre, gradient, hessian};
  expect_same_as(
      point_mass("pull = '3 * (u + 1)^2 - 0.5 * u^2'\n[cost.terminal]\n"
                 "value = '2 * v + 2 * (x - 1)^2 + (x - 1) * v + 3 * v^2'\n" +
                 slow));
}

TEST_F(Tasks, AMarginTightensARuleAndADisabledRuleIsGone) {
  const std::array margin{0.25};
  task.margins = one_row(margin);
  EXPECT_NEAR(planner.solve(task).trajectory.states(10, 1), 0.25, 1e-6);
  const std::array rules{Rule{.enabled = false}};
  task.rules = rules;
  EXPECT_NEAR(planner.solve(task).summary.cost, 0.0, 1e-12);
}

TEST_F(Tasks, AnAnchorActsAsTheOffsetsThatItShows) {
  const std::array push{0.0, 0.03};
  task.offsets = one_row(push);
  const Plan pushed = planner.solve(task);
  EXPECT_NEAR(pushed.trajectory.controls(5, 0), -0.8, 1e-5);

  Matrix drift(11, 2);  // what the pushed mass does without control
  for (int k = 0; k <= 10; ++k) drift.row(k) << 0.1 * k + 0.0015 * k * (k - 1), 1.0 + 0.03 * k;
  const Matrix idle = Matrix::Zero(10, 1);
  task.offsets = {};
  task.anchor = {rows_of(drift), rows_of(idle)};
  EXPECT_LT(distance(planner.solve(task).trajectory.states, pushed.trajectory.states), 1e-6);
}

TEST_F(Tasks, AShiftedSolutionIsAlreadyOptimal) {
  const Plan whole = planner.solve(task);
  std::pmr::vector<double> snapshot;
  planner.solver().save(snapshot);
  planner.solve(make_start(planner.model().problem(), {{"v", -5.0}}));
  planner.solver().restore(snapshot);
  start.states = whole.trajectory.states.row(3);
  task.steps = 7;
  EXPECT_LE(planner.solver().resolve(task, 3).iterations, 1);
  EXPECT_LT(
      distance(matrix_of(planner.solver().controls()), whole.trajectory.controls.bottomRows(7)),
      1e-6);
}

// One Newton step solves these, so stale factors would show as a second.
TEST(LinearModels, AWarmSolveFollowsEachParameterInOneStep) {
  const Problem problem = parse_problem(R"(
    model = { states = ["x", "v"], controls = ["u"] }
    parameters = { spring = 1, price = 1, last = 1 }
    dynamics = { x = "v", v = "u - spring * x" }
    horizon = { steps = 20, duration = 2 }
    cost = { running.all = "x^2 + price * u^2", terminal.end = "last * v^2" }
  )");
  Planner planner{Model(problem)};
  Start start = make_start(problem, {{"v", 1.0}});
  Task task = planner.model().task(start);
  std::vector<double> parameters(task.parameters.begin(), task.parameters.end());
  task.parameters = parameters;
  planner.solve(task);
  for (std::size_t turn = 2; turn < 2 * parameters.size(); ++turn) {
    if (turn % 2 == 0) parameters[turn / 2] *= 3;
    start.states[0] += 0.5;
    EXPECT_EQ(planner.solver().resolve(task, 0).iterations, 1);
    const Plan fresh = Planner(Model(problem)).solve(task);
    EXPECT_LT(distance(matrix_of(planner.solver().controls()), fresh.trajectory.controls), 1e-9);
  }
}

}  // namespace
}  // namespace etude
