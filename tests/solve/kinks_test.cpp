#include "etude/plan/sensitivities.hpp"
#include "etude/realtime/multistart.hpp"
#include "tests/solve/problems.hpp"
#include "tests/support/count_malloc.hpp"

namespace etude {
namespace {

TEST(Kinks, AreSolvedColdAndWarmWithoutAllocating) {
  for (const std::string name : {"l1_tracking", "distance", "saturation"}) {
    const Model model(from_checkout("tests/cases/kinks/" + name));
    model.compile_all();
    Start start = make_start(model.problem());
    Multistart solver(model.table(), model.problem().steps);
    solver.reserve(model.problem().steps);
    Summary cold;
    Summary warm;
    EXPECT_EQ(count_malloc([&] {
                cold = solver.solve(model.task(start));
                start.states[0] += 0.01;
                warm = solver.resolve(model.task(start), 0);
              }),
              0);
    EXPECT_EQ(warm.status, Status::converged) << name;
    EXPECT_LT(warm.iterations, cold.iterations) << name;
    EXPECT_NEAR(warm.cost / solver.solve(model.task(start)).cost, 1.0, 1e-5) << name;
  }
}

// The least of (u - t)^2 + w |u| is at u = max(t - w / 2, 0).
TEST(Kinks, HoldAControlStillAgainstAChangeOfWeight) {
  const Problem problem = parse_problem(R"toml(
    model = { states = ["x"], controls = ["u"] }
    dynamics = { x = "u" }
    horizon = { steps = 10, duration = 1.0 }
    cost.running = { follow = "(u - t)^2", fuel = { term = "abs(u)", weight = 0.9 } }
  )toml");
  const Model model(problem, {.sensitivities = true});
  const Sensitivities found = sensitivities(model, make_start(problem), {"fuel"});
  for (int k = 0; k < 10; ++k) {
    EXPECT_NEAR(found.plan.trajectory.controls(k, 0), std::max(0.1 * k - 0.45, 0.0), 1e-6);
    EXPECT_NEAR(found.changes[0].controls(k, 0), k > 4 ? -0.5 : 0.0, 1e-4);
  }
}

TEST(Kinks, AreNotFoundInFormulasThatAreSmoothWhereAnOptimumCanBe) {
  for (const std::string more :
       {"hinge = 'max(0, x - 1)^2 + min(v, 0)^2'", "power = 'v * abs(v) + abs(u)^3'",
        "drag = 'x * sqrt(x^2 + v^2) + v / sqrt(x^2 + v^2 + u^2)'", "timed = 'abs(t - 1) * u'",
        "away = 'min(x, 1) - abs(v)'", "[constraints.path]\nclear = 'sqrt(x^2 + v^2) >= 1'",
        "[constraints.path]\nboth = 'abs(x) + 2 * max(v, u) <= 1'"}) {
    EXPECT_EQ(Model(point_mass(more)).table().kinks, nullptr) << more;
  }
}

}  // namespace
}  // namespace etude
