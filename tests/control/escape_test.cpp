#include <gtest/gtest.h>

#include <array>
#include <string>
#include <utility>

#include "etude/design/design.hpp"
#include "etude/problem/file.hpp"

namespace etude {
namespace {

/// Each reading takes a second, so that a budget counts iterations.
double ticking_clock() {
  static double seconds = 0.0;
  return ++seconds;
}

TEST(Controller, DoesNotCallAStepConvergedIfItsEscapeRanOutOfTime) {
  const Problem problem = load_problem(ETUDE_ROOT "/examples/problems/moving_agent_safe.toml");
  const ControllerDesign design(problem, {.escape = 1.0});
  const std::array states{-0.15, 0.0, 0.3, 0.0};
  const std::array signals{0.7, 0.0, 0.0, 0.02};
  const auto answer = [&](double budget, int escape) {
    ControllerSetup setup = design.setup();
    setup.budget = budget;
    setup.escape = escape;
    Controller controller(setup, ticking_clock);
    const Reply& reply = controller.step({0.0, states, one_row(signals)});
    return std::pair(std::string(reply.status()), std::array{reply.controls[0], reply.controls[1]});
  };
  const int escape = design.setup().escape;
  const auto best = answer(infinity, escape);
  ASSERT_NE(best.second, answer(infinity, design.setup().reaction).second);

  int escapes_cut_short = 0;
  for (int budget = 2; budget < 200; budget += 2) {
    const auto hurried = answer(budget, escape);
    if (hurried.first == "converged") {
      EXPECT_EQ(hurried.second, best.second) << budget;
    } else if (answer(budget, design.setup().reaction).first == "converged") {
      ++escapes_cut_short;
    }
  }
  EXPECT_GT(escapes_cut_short, 0);
}

}  // namespace
}  // namespace etude
