#include "tests/solve/problems.hpp"

namespace etude {
namespace {

/// The cost that Ipopt finds from the middle of `[starts]`.
struct Known {
  const char* path;
  double cost;
};

void PrintTo(const Known& known, std::ostream* out) { *out << known.path; }

class Examples : public ::testing::TestWithParam<Known> {};

INSTANTIATE_TEST_SUITE_P(
    All, Examples,
    ::testing::Values(
        Known{"problems/car", 88.4050173}, Known{"problems/quadcopter_box", 9578.47567},
        Known{"suite/booster_landing", 170.889434}, Known{"suite/cartpole_swingup", 58.0990864},
        Known{"suite/hypersensitive", 6.04675146}, Known{"suite/lane_change", 22.1814806},
        Known{"suite/minimum_time", 4.76374682}, Known{"suite/moon_landing", -9410.54618},
        Known{"suite/orbit_raising", -1.52527162}, Known{"suite/reactor", 62.1085861},
        Known{"suite/rosenbrock", 0.0456748076}, Known{"suite/van_der_pol", 1.87032319}));

TEST_P(Examples, ReachIpoptsCostWithAPlanThatSimulatesToIt) {
  const Model model(from_checkout(std::string("examples/") + GetParam().path));
  const Plan plan = Planner(model).solve(make_start(model.problem()));
  ASSERT_CONVERGED(plan);
  EXPECT_LE(plan.summary.cost, GetParam().cost + 1e-5 * std::abs(GetParam().cost));
  const Start start{plan.trajectory.states.row(0), plan.trajectory.signals.row(0)};
  const Trajectory run = simulate(model, start, rows_of(plan.trajectory.controls));
  EXPECT_NEAR(cost_of(model, run).total / plan.summary.cost, 1.0, 1e-9);
}

TEST(Batches, GiveWhatSingleSolvesGive) {
  const Model model(from_checkout("examples/problems/car"));
  std::vector<Start> starts(12);
  for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = draw_start(model.problem(), 3, i);
  const std::vector<Plan> plans = solve_all(model, starts);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    ASSERT_CONVERGED(plans[i]);
    EXPECT_EQ(plans[i].trajectory.controls, Planner(model).solve(starts[i]).trajectory.controls);
  }
}

}  // namespace
}  // namespace etude
