#include <gtest/gtest.h>

#include <set>

#include "etude/base/stopwatch.hpp"
#include "etude/design/design.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/plant.hpp"
#include "etude/problem/file.hpp"
#include "tests/support/count_malloc.hpp"

namespace etude {
namespace {

TEST(Controller, AllocatesNothingInAStep) {
  const Problem problem = load_problem(ETUDE_ROOT "/examples/problems/moving_agent_safe.toml");
  const auto plant =
      simulated_plant(problem, load_plant(ETUDE_ROOT "/examples/plants/world_chase.toml"));
  const ControllerDesign design(problem, {.lookahead = 1.0, .budget = 10.0, .adapt = true});
  std::optional<Controller> controller;
  ASSERT_GT(count_malloc([&] { controller.emplace(design.setup(), base::steady_seconds); }), 0);

  std::set<std::string> statuses;
  const std::array request{1.0, 0.5};
  for (int episode = 0; episode < 6; ++episode) {
    const Observation* seen = &plant->reset(draw_start(problem, 0, episode), episode);
    EXPECT_EQ(count_malloc([&] { controller->reset(); }), 0);
    for (int k = 0; k <= problem.steps; ++k) {
      Sample sample{k * problem.dt(), span_of(seen->states), one_row(span_of(seen->signals))};
      if (episode % 2 == 1 && k < 100) sample.request = request;
      const Reply* reply = nullptr;
      ASSERT_EQ(count_malloc([&] { reply = &controller->step(sample); }), 0);
      statuses.insert(reply->status());
      seen = &plant->step(reply->controls);
    }
  }
  for (const char* status : {"converged", "relaxed", "finished"}) {
    EXPECT_TRUE(statuses.contains(status)) << status;
  }
}

}  // namespace
}  // namespace etude
