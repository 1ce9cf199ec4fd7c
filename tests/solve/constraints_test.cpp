#include "tests/solve/problems.hpp"

namespace etude {
namespace {

const std::string arrive = "[constraints.terminal]\nthere = 'x == 1'\nstill = 'v == 0'\n";

TEST(Constraints, RedundantEqualitiesChangeNothing) {
  const Plan plain = plan_of(point_mass(arrive));
  const Plan twice = plan_of(point_mass(arrive + "again = '2 * x + v == 2'\nalso = 'x^3 == 1'"));
  ASSERT_CONVERGED(plain);
  ASSERT_CONVERGED(twice);
  EXPECT_LT(distance(plain.trajectory.controls, twice.trajectory.controls), 1e-5);
}

TEST(Constraints, AnEqualityMayLieOnABound) {
  const Plan plan = plan_of(point_mass(arrive + "[bounds]\nx = [0, 1]\nv = [0, inf]"));
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.summary.cost, plan_of(point_mass(arrive)).summary.cost, 1e-3);
}

TEST(Constraints, MoreEqualitiesThanControlsWorkOnlyIfConsistent) {
  const Problem problem = point_mass(arrive, 1);
  const Plan plan = plan_of(problem, {{"x", 0.9}, {"v", 1.0}});
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.trajectory.controls(0, 0), -10.0, 1e-5);

  const Plan short_of_it = plan_of(problem, {{"x", 0.65}, {"v", 1.0}});
  EXPECT_EQ(short_of_it.summary.status, Status::infeasible);
  EXPECT_THAT(short_of_it.message,
              ::testing::HasSubstr("terminal.there is missed at step 1 by 0.25"));
}

TEST(Constraints, BoundsThatMeetFixAControl) {
  const Plan plan = plan_of(point_mass("[bounds]\nu = [2, 2]"));
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.summary.cost, 40.0, 1e-9);
}

TEST(Constraints, APathEqualityHoldsAtEachStep) {
  const Plan plan = plan_of(point_mass("[constraints.path]\npace = 'v == sin(t)'"));
  ASSERT_CONVERGED(plan);
  for (int k = 1; k <= 10; ++k) EXPECT_NEAR(plan.trajectory.states(k, 1), std::sin(0.1 * k), 1e-6);
}

// With v = 0.1 * sum(u), a penalty p buys u = p / 20 at each step, until the rule is met at u = 1.
TEST(Constraints, ASoftRuleIsChargedLinearly) {
  for (const std::string rule : {"v >= 1", "v == 1"}) {
    Problem problem =
        point_mass("[constraints.terminal]\nfast = { rule = '" + rule + "', penalty = 1 }");
    for (const double penalty : {0.01, 4.0, 19.0, 21.0, 1e6}) {
      problem.terminal_constraints[0].penalty = penalty;
      const Plan plan = plan_of(problem);
      ASSERT_CONVERGED(plan);
      const double u = std::min(1.0, penalty / 20.0);
      EXPECT_NEAR(plan.trajectory.controls(3, 0), u, 1e-5) << penalty;
      EXPECT_NEAR(plan.summary.cost, 10 * u * u + penalty * (1 - u), 1e-4) << penalty;
      EXPECT_NEAR(cost_of(Model(problem), plan.trajectory).total, plan.summary.cost, 1e-9);
    }
  }
}

TEST(Constraints, AFreeDurationFindsBangBang) {
  Problem problem = from_checkout("examples/suite/minimum_time");
  problem.dynamics[1] = parse_expression("T * force");
  const Plan plan = plan_of(problem, {{"x", -2.25}, {"v", 0.0}});
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.trajectory.states(0, 2), 3.0, 1e-5);  // 2 sqrt(distance)
}

TEST(Constraints, UnitsDoNotMatter) {
  const std::string rest = "[bounds]\nu = [-5.5, 5.5]\nv = [-2, 1.6]";
  Problem problem = point_mass(arrive + rest);
  const Plan plain = plan_of(problem);
  ASSERT_CONVERGED(plain);
  for (const double weight : {1e-9, 1e9}) {
    problem.running_cost[0].weight = weight;
    const Plan plan = plan_of(problem);
    ASSERT_CONVERGED(plan);
    EXPECT_LT(distance(plan.trajectory.controls, plain.trajectory.controls), 1e-4);
  }
}

TEST(Constraints, AQuaternionKeepsUnitLength) {
  Problem problem = parse_problem(R"toml(
    [model]
    states = ["qw", "qx", "qy", "qz"]
    controls = ["spin"]
    integrator = "euler"
    quaternions = [["qw", "qx", "qy", "qz"]]
    [dynamics]
    qw = "-0.5 * qz * spin"
    qx = "0.5 * qy * spin"
    qy = "-0.5 * qx * spin"
    qz = "0.5 * qw * spin"
    [horizon]
    steps = 10
    duration = 1
    [cost.running]
    effort = "spin^2"
    [constraints.terminal]
    w = "qw == cos(0.5)"
    z = "qz == sin(0.5)"
    [starts]
    qw = 1
  )toml");
  const Plan plan = plan_of(problem);
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.trajectory.states.row(7).norm(), 1.0, 1e-12);
  EXPECT_NEAR(plan.trajectory.controls(4, 0), 20.0 * std::tan(0.05), 1e-5);
}

TEST(Constraints, GoesRoundAnObstacleThatIsDeadAhead) {
  Problem problem = from_checkout("examples/suite/unicycle_obstacles");
  problem.path_constraints = {{"post", parse_expression("(x - 5)^2 + y^2 - 4")}};
  problem.terminal_cost.clear();
  problem.terminal_constraints = {{"end_x", parse_expression("x - 10"), true},
                                  {"end_y", parse_expression("y"), true}};
  problem.guess.clear();
  const Plan plan = plan_of(problem, {{"heading", 0.0}});
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.trajectory.states.col(1).cwiseAbs().maxCoeff(), 2.0, 0.05);
}

// Facing away from the goal, standing still is a local minimum of the summed violation.
TEST(Constraints, SetsOffAlthoughItFacesAway) {
  const Problem problem = parse_problem(R"toml(
    [model]
    states = ["x", "y", "heading", "v", "T"]
    controls = ["accel", "bend"]
    free = ["T"]
    [dynamics]
    x = "T * v * cos(heading)"
    y = "T * v * sin(heading)"
    heading = "T * v * bend"
    v = "T * accel"
    T = "0"
    [horizon]
    steps = 80
    duration = 1
    [cost.terminal]
    time = "T"
    [bounds]
    T = [0.5, 60]
    v = [0, 8]
    accel = [-2, 1]
    bend = [-0.4, 0.4]
    [constraints.terminal]
    end_x = "x == 20"
    end_y = "y == 10"
    still = "v == 0"
  )toml");
  const Plan plan = plan_of(problem, {{"heading", -0.9}, {"T", 5.0}});
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(plan.summary.cost, 8.45, 0.26);  // a straight run takes 8.19 s
}

TEST(Constraints, LeavesAGuessThatIsStationaryOnlyBySymmetry) {
  const Plan plan = plan_of(point_mass("[cost.terminal]\nhill = '100 * (v^2 - 1)^2'"));
  ASSERT_CONVERGED(plan);
  EXPECT_NEAR(std::abs(plan.trajectory.states(10, 1)), std::sqrt(0.95), 1e-5);
}

}  // namespace
}  // namespace etude
