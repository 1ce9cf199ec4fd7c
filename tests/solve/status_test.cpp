// Each status, provoked.

#include "tests/solve/problems.hpp"
#include "tests/support/count_malloc.hpp"

namespace etude {
namespace {

using ::testing::HasSubstr;

Problem boxed_quadcopter() { return from_checkout("examples/problems/quadcopter_box"); }

TEST(Statuses, InfeasibleNamesTheRuleTheStepAndTheShortfall) {
  const Plan plan =
      plan_of(point_mass("[bounds]\nu = [-1, 1]\n[constraints.terminal]\nfast = 'v >= 1.5'"));
  EXPECT_EQ(plan.summary.status, Status::infeasible);
  EXPECT_FALSE(plan.summary.usable);
  EXPECT_THAT(plan.message, HasSubstr("constraints.terminal.fast is missed at step 10 by 0.5"));
}

TEST(Statuses, NotFiniteNamesTheExpressionAndTheStep) {
  const Plan plan = plan_of(point_mass("late = 'x * log(0.35 - t)'"));
  EXPECT_EQ(plan.summary.status, Status::not_finite);
  EXPECT_THAT(plan.message,
              HasSubstr("cost.running.late is not finite at step 4: `log(0.35 - t)`"));

  Problem problem = point_mass("[define]\nflow = 'sqrt(x - 1)'");
  problem.dynamics[1] = parse_expression("u - flow");
  EXPECT_THAT(plan_of(problem).message,
              HasSubstr("dynamics.v is not finite at step 0: `sqrt(x - 1)`"));
}

TEST(Statuses, AStepIntoNaNIsShortened) {
  const Plan plan = plan_of(point_mass("[cost.terminal]\nwall = '1000 * v - 1e-3 * log(v + 0.1)'"));
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.trajectory.states(10, 1), -0.1 + 1e-3 / 998, 1e-8);
}

TEST(Statuses, Unbounded) {
  for (const std::string gain : {"-2 * u^2", "x - u^2"}) {
    const Plan plan = plan_of(point_mass("gain = '" + gain + "'"), {{"v", 1.0}});
    EXPECT_STREQ(to_string(plan.summary.status), "unbounded") << gain;
    EXPECT_FALSE(plan.summary.usable);
  }
}

TEST(Statuses, AKinkWithinAnIfIsNotCalledConverged) {
  const Plan plan =
      plan_of(point_mass("[cost.terminal]\nkink = '100 * if(v > 0.3, v - 0.3, 0.3 - v)'"));
  EXPECT_STREQ(to_string(plan.summary.status), "stalled");
  EXPECT_NEAR(plan.summary.cost, 0.9, 1e-4);
  EXPECT_THAT(plan.message, HasSubstr("kink such as that of `v > 0.3`"));
}

TEST(Statuses, NoKinkIsBlamedInASmoothModel) {
  const Model model(point_mass("timed = 'if(t > 0.5, x^2, 0)'"));
  const Start start = make_start(model.problem());
  const Solver solver(model.table(), model.problem().steps);
  EXPECT_EQ(explain(model, model.task(start), solver, {.status = Status::stalled}),
            "no step makes progress");
}

TEST(Statuses, AStalledPlanIsTheBestMetAndHasItsOwnGains) {
  const Problem problem = from_checkout("tests/cases/faults/other_basin");
  for (const double time_limit : {infinity, 100.0}) {
    const Plan plan = plan_of(problem, {}, {.solver = {.time_limit = time_limit}, .gains = true});
    EXPECT_STREQ(status_of(plan), "stalled");
    ASSERT_TRUE(plan.summary.usable);
    EXPECT_NEAR(plan.trajectory.controls(0, 0), 0.5, 1e-5);
    EXPECT_NEAR(plan.trajectory.controls(0, 1), 0.3, 1e-5);
    EXPECT_NEAR(plan.gains(0, 0), -0.5, 1e-6);
  }
}

TEST(Statuses, AnIterationLimitKeepsTheBestUsablePlan) {
  const Problem problem = point_mass(
      "[bounds]\nu = [-1, 1]\n[constraints.path]\nbend = 'cos(9 * x) >= 0.5'\n"
      "[cost.terminal]\nfar = '-100 * x'");
  double best = infinity;
  for (int limit = 0; limit < 4; ++limit) {
    const Plan plan = plan_of(problem, {}, {.solver = {.max_iterations = limit}});
    EXPECT_STREQ(status_of(plan), "iteration_limit");
    ASSERT_TRUE(plan.summary.usable) << limit;
    EXPECT_LE(plan.summary.cost, best);
    best = plan.summary.cost;
  }
}

TEST(Restarts, TheResultSaysWhichGuessWon) {
  const Problem hill = point_mass("[cost.terminal]\nhill = '100 * (v^2 - 1)^2'");
  EXPECT_STREQ(to_string(plan_of(hill).first_guess), "perturbed");
  EXPECT_STREQ(to_string(plan_of(hill, {{"v", 0.9}}).first_guess), "given");
}

TEST(Statuses, IterationLimit) {
  const Plan plan = plan_of(boxed_quadcopter(), {}, {.solver = {.max_iterations = 2}});
  EXPECT_EQ(plan.summary.status, Status::iteration_limit);
  EXPECT_EQ(plan.summary.iterations, 2);
}

TEST(Statuses, MoreTimeGivesABetterUsablePlan) {
  const Model model(boxed_quadcopter());
  const Start start = make_start(model.problem());
  Solver solver(model.table(), model.problem().steps);
  const auto ticking = [] {
    static double now = 0.0;
    return ++now;
  };
  double best = infinity;
  for (const double limit : {0.5, 2.5, 4.5, 6.5}) {
    const Summary summary =
        solver.solve(model.task(start), {.time_limit = limit, .clock = ticking});
    EXPECT_EQ(summary.status, Status::time_limit);
    ASSERT_TRUE(summary.usable);
    EXPECT_NEAR(cost_of(model, simulate(model, start, solver.controls())).total / summary.cost, 1,
                1e-6);
    EXPECT_LE(summary.cost, best);
    best = summary.cost;
  }
  EXPECT_LT(best, 1.05 * solver.solve(model.task(start)).cost);
}

TEST(Statuses, AFailedSolveLeavesNoTrace) {
  const Problem problem = boxed_quadcopter();
  const Plan fresh = plan_of(problem);
  Planner planner{Model(problem)};
  Start bad = make_start(problem);
  bad.states[0] = std::nan("");
  for (const bool warm : {false, true}) {
    EXPECT_EQ(planner.solve(bad).summary.status, Status::not_finite);
    EXPECT_EQ(planner.solve(make_start(problem), {.warm = warm}).trajectory.controls,
              fresh.trajectory.controls);
  }
}

TEST(Workspace, SolvesWithoutAllocating) {
  const Model model(boxed_quadcopter());
  Start start = make_start(model.problem());
  Multistart solver(model.table(), model.problem().steps);
  Matrix gains(model.problem().steps, 10);
  Summary cold;
  Summary warm;
  EXPECT_EQ(count_malloc([&] {
              cold = solver.solve(model.task(start));
              start.states[0] += 0.01;
              warm = solver.resolve(model.task(start), 0);
              solver.solver().gains(model.task(start), mutable_rows_of(gains));
            }),
            0);
  EXPECT_EQ(warm.status, Status::converged);
  EXPECT_LT(2 * warm.iterations, cold.iterations);
  EXPECT_NEAR(warm.cost / solver.solve(model.task(start)).cost, 1.0, 1e-6);
}

}  // namespace
}  // namespace etude
