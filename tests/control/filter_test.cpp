#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "etude/base/random.hpp"
#include "etude/control/design.hpp"
#include "etude/problem/file.hpp"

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
  Random random(3);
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

}  // namespace
}  // namespace etude
