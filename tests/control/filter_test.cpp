#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "etude/base/random.hpp"
#include "etude/design/design.hpp"
#include "etude/problem/file.hpp"
#include "etude/problem/values.hpp"

namespace etude {
namespace {

constexpr double cart_dt = 0.1;

const ControllerDesign& cart_before_wall() {
  static const ControllerDesign design(parse_problem(R"(
    model = { states = ["x", "v"], controls = ["u"], integrator = "euler" }
    dynamics = { x = "v", v = "u" }
    horizon = { steps = 40, duration = 4.0, receding = true }
    cost.running = { effort = "u^2" }
    bounds = { u = [-1, 1] }
    constraints.path = { wall = "x <= 1" })"));
  return design;
}

/// The farthest that the cart gets if it brakes in full after `control`.
double farthest(double x, double v, double control) {
  x += cart_dt * v;
  v += cart_dt * control;
  while (v > 0) {
    x += cart_dt * v;
    v -= cart_dt;
  }
  return x;
}

double largest_safe_control(double x, double v) {
  double low = -1.0;
  double high = 1.0;
  while (high - low > 1e-9) (farthest(x, v, (low + high) / 2) <= 1 ? low : high) = (low + high) / 2;
  return low;
}

TEST(SafetyFilter, PassesExactlyTheRequestsThatCanStillBrake) {
  Controller controller(cart_before_wall().setup());
  base::Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const double v = random.uniform(0.2, 2.0);
    const double x = 1 - farthest(0.0, v, random.uniform(-0.95, 1.0));
    const std::array request{random.uniform(-1.0, 1.0)};
    const double limit = largest_safe_control(x, v);
    controller.reset();
    const Reply& reply = controller.step({.states = std::array{x, v}, .request = request});
    SCOPED_TRACE(testing::Message() << x << " " << v << " " << request[0] << " " << limit);
    EXPECT_STREQ(reply.status(), "converged");
    EXPECT_NEAR(reply.controls[0], std::min(request[0], limit), 2e-3);
    EXPECT_LE(farthest(x, v, reply.controls[0]), 1 + 1e-6);
    if (std::abs(request[0] - limit) > 2e-3) {
      EXPECT_EQ(reply.intervened, request[0] > limit);
    }
  }
}

TEST(SafetyFilter, HoldsAFullThrottleAtTheWall) {
  Controller controller(cart_before_wall().setup());
  std::array state{-1.0, 0.0};
  for (int k = 0; k < 100; ++k) {
    const Reply& reply =
        controller.step({.time = k * cart_dt, .states = state, .request = std::array{1.0}});
    state = {state[0] + cart_dt * state[1], state[1] + cart_dt * reply.controls[0]};
    ASSERT_LE(state[0], 1 + 1e-6) << k;
  }
  EXPECT_GT(state[0], 0.99);
}

TEST(SafetyFilter, BrakesInFullWhenItIsTooLate) {
  Controller controller(cart_before_wall().setup());
  const Reply& reply =
      controller.step({.states = std::array{0.9, 2.0}, .request = std::array{1.0}});
  EXPECT_STREQ(reply.status(), "relaxed");
  EXPECT_EQ(cart_before_wall().relaxed(reply), std::vector<std::string>{"wall"});
  EXPECT_NEAR(reply.controls[0], -1.0, 1e-4);
}

TEST(SafetyFilter, PassesARequestOnAnUnstableMachine) {
  const ControllerDesign upright(parse_problem(R"(
    model = { states = ["x", "v"], controls = ["u"], integrator = "euler" }
    dynamics = { x = "v", v = "10 * sin(x) + u" }
    horizon = { steps = 100, duration = 5.0, receding = true }
    cost.running = { effort = "u^2" }
    bounds = { u = [-4, 4], x = [-0.3, 0.3] })"));
  Controller controller(upright.setup());
  std::array state{0.0, 0.0};
  for (int k = 0; k < 100; ++k) {
    const Reply& reply =
        controller.step({.time = k * 0.05, .states = state, .request = std::array{1.0}});
    EXPECT_STREQ(reply.status(), "converged") << k;
    EXPECT_TRUE(k >= 4 || !reply.intervened) << k;
    state = {state[0] + 0.05 * state[1],
             state[1] + 0.05 * (10 * std::sin(state[0]) + reply.controls[0])};
    ASSERT_LE(std::abs(state[0]), 0.3 + 1e-6) << k;
  }
}

TEST(SafetyFilter, KeepsOutOfAPinOfAnySize) {
  Problem problem = load_problem(ETUDE_ROOT "/tests/cases/faults/tiny_keep_out.toml");
  const double dt = problem.dt();
  for (const double s : {1.0, 1e-9, 1e-6, 1e-3, 1e4, 1e9}) {
    problem::set_value(problem, "s", s);
    const ControllerDesign design(problem);
    Controller controller(design.setup());
    std::array<double, 4> state{};
    double nearest = infinity;
    for (int k = 0; k < 90; ++k) {
      const Reply& reply =
          controller.step({.time = k * dt, .states = state, .request = std::array{5 * s, 0.1 * s}});
      EXPECT_STREQ(reply.status(), "converged") << s << " " << k;
      for (int i = 0; i < 2; ++i) {
        state[i] += dt * state[i + 2] + dt * dt / 2 * reply.controls[i];
        state[i + 2] += dt * reply.controls[i];
      }
      nearest = std::min(nearest, std::hypot(state[0] / s - 3, state[1] / s - 0.1));
    }
    EXPECT_GT(nearest, 1 - 1e-5) << s;
    EXPECT_LT(nearest, 1.01) << s;
  }
}

TEST(Replanning, GivesWayAlikeInAnyUnits) {
  Problem problem = parse_problem(R"(
    model = { states = ["x", "v"], controls = ["u"], integrator = "euler" }
    parameters = { per_x = 1, per_v = 1, per_u = 1, per_wall = 1, per_goal = 1, per_cost = 1 }
    dynamics = { x = "v / per_v * per_x", v = "u / per_u * per_v" }
    horizon = { steps = 30, duration = 3.0 }
    cost.running = { effort = "per_cost * (u / per_u)^2" }
    bounds = { u = ["-per_u", "per_u"], v = ["-per_v", "0.6 * per_v"] }
    constraints.path = { wall = "per_wall * (1 - x / per_x) >= 0" }
    constraints.terminal = { goal = "per_goal * (x / per_x - 2) == 0" })");
  base::Random random(5);
  for (int trial = 0; trial < 12; ++trial) {
    for (Parameter& unit : problem.parameters) {
      unit.value = trial == 0 ? 1.0 : std::pow(10.0, random.uniform(-9.0, 9.0));
    }
    const auto unit = [&](int index) { return problem.parameters[index].value; };
    const ControllerDesign design(problem);
    Controller controller(design.setup());
    double x = 0.0;
    double v = 0.0;
    for (int k = 0; k < 30; ++k) {
      const Reply& reply =
          controller.step({.time = k * cart_dt, .states = std::array{x * unit(0), v * unit(1)}});
      ASSERT_EQ(design.relaxed(reply), std::vector<std::string>{"goal"}) << trial << " " << k;
      x += cart_dt * v;
      v += cart_dt * reply.controls[0] / unit(2);
      ASSERT_LE(x, 1 + 1e-5) << trial;
      ASSERT_LE(v, 0.6 + 1e-5) << trial;
    }
    EXPECT_NEAR(x, 1.0, 1e-3) << trial;
  }
}

}  // namespace
}  // namespace etude
