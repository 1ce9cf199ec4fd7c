// The traps in tests/cases, each with the right answer that its file states.

#include "tests/solve/problems.hpp"

namespace etude {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Problem trap(const std::string& name) { return from_checkout("tests/cases/" + name); }

void expect_controls(const Plan& plan, const std::vector<double>& controls, double within = 1e-5) {
  ASSERT_CONVERGED(plan);
  const Matrix& found = plan.trajectory.controls;
  EXPECT_THAT(std::vector(found.data(), found.data() + found.size()),
              ::testing::Pointwise(::testing::DoubleNear(within), controls));
}

TEST(Cases, TurnsTheShortWayRound) { expect_controls(plan_of(trap("heading_wrap")), {0.041593}); }

TEST(Cases, ABoundHoldsAtTheLastStep) {
  const Plan plan = plan_of(trap("last_step_bound"));
  expect_controls(plan, std::vector(5, 0.4));
  EXPECT_NEAR(plan.trajectory.states(5, 0), 2.0, 1e-6);
  EXPECT_NEAR(plan.summary.cost, 64.008, 1e-5);
}

TEST(Cases, MoreControlsThanStates) {
  const Plan plan = plan_of(trap("more_controls_than_states"));
  expect_controls(plan, {-0.5, -0.5, -0.5}, 1e-6);
  EXPECT_NEAR(plan.summary.cost, 7.0, 1e-5);
}

TEST(Cases, FollowsAReferenceThatHoldsAtItsEnd) {
  const std::vector<double> reference{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6};
  const Plan plan = plan_of(trap("moving_reference"), {}, {.signals = {reference.data(), 7, 1}});
  expect_controls(plan, {0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0, 0, 0, 0});
  EXPECT_NEAR(plan.summary.cost, 0.0, 1e-12);
}

TEST(Cases, ASaturatedPlanIsWhatItsControlsDo) {
  const Problem problem = trap("saturated_input");
  const Plan plan = plan_of(problem);
  expect_controls(plan, std::vector(20, 10.0));
  EXPECT_NEAR(plan.summary.cost, 532.9, 1e-4);
  EXPECT_LE(plan.trajectory.controls.maxCoeff(), 10.0);
  const Trajectory run =
      simulate(Model(problem), make_start(problem), rows_of(plan.trajectory.controls));
  EXPECT_EQ(run.states, plan.trajectory.states);
}

TEST(Cases, TheStartMayLieOutsideABound) {
  const Plan plan = plan_of(trap("start_outside_bound"));
  expect_controls(plan, {0.1, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  EXPECT_NEAR(plan.summary.cost, 0.01, 1e-7);

  const Plan far = plan_of(trap("start_outside_bound"), {{"v", -0.5}});
  EXPECT_EQ(far.summary.status, Status::infeasible);
  EXPECT_THAT(far.message, AllOf(HasSubstr("bound on v"), HasSubstr("step 1 by 0.4")));
}

TEST(Cases, ATinyWeightCounts) {
  expect_controls(plan_of(trap("tiny_weight")), {-1, -1.5, -1.5, -1.5, -1.5});
}

TEST(Cases, GainsAreRightEvenIfTheGuessIsOptimal) {
  const Plan plan = plan_of(trap("two_steps"), {}, {.gains = true});
  expect_controls(plan, {-0.6, -0.2});
  EXPECT_NEAR(plan.gains(0, 0), -0.6, 1e-9);
  EXPECT_NEAR(plan_of(trap("two_steps"), {{"x", 0.0}}, {.gains = true}).gains(0, 0), -0.6, 1e-9);
}

TEST(Cases, AnUnusedBranchLeavesNoTrace) {
  const Plan low = plan_of(trap("unused_branch"));
  expect_controls(low, {0.75});
  EXPECT_NEAR(low.summary.cost, 1.125, 1e-9);
  const Plan high = plan_of(trap("unused_branch"), {{"h", 4.0}});
  expect_controls(high, {-1.4});
  EXPECT_NEAR(high.summary.cost, 3.92, 1e-9);
}

}  // namespace
}  // namespace etude
