#include <gmock/gmock.h>

#include "etude/base/error.hpp"
#include "etude/base/threads.hpp"
#include "tests/imitate/demonstrations.hpp"

namespace etude::testing {
namespace {

using Verdict = DemonstrationFit::Verdict;

TEST(Weights, OneCleanDemonstrationGivesThemExactly) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const Imitation result = imitate(ignorant_agent(), demonstrate(moving_agent(), 1, seed));
    EXPECT_LT(agent_error(result), 1e-6) << "seed " << seed;
    EXPECT_TRUE(result.converged && result.normalised);
  }
}

TEST(Weights, AStartOfTheWrongSignDoesNotMatter) {
  const Problem wrong = with(ignorant_agent(), {{"target", -1}, {"effort", -1}});
  EXPECT_LT(agent_error(imitate(wrong, demonstrate(moving_agent(), 3))), 1e-6);
}

TEST(Weights, AWeightThatIsNotLearnedPinsTheScale) {
  const Imitation result =
      imitate(with(ignorant_agent(), {{"effort", 10}}), demonstrate(moving_agent(), 2),
              {.learn = {"target", "hazard", "speed"}});
  EXPECT_FALSE(result.normalised);
  EXPECT_NEAR(learned(result, "target").value, 10.0, 1e-5);
  EXPECT_NEAR(result.problem.running_cost[1].weight, -1.0, 1e-5);
}

TEST(Weights, NoiseIsEstimatedForEachColumnAndOnHeldOutDemonstrations) {
  const auto clean = demonstrate(moving_agent(), 20);
  auto logs = with_noise(clean, 0.01);
  const auto loud = with_noise(clean, 0.5);
  for (std::size_t i = 0; i < logs.size(); ++i)
    logs[i].as_measured.controls = loud[i].as_measured.controls;
  const Imitation result = imitate(ignorant_agent(), logs);
  EXPECT_LT(agent_error(result), 0.012);
  ASSERT_EQ(result.errors.size(), 6);
  for (const ColumnError& error : result.errors) {
    const double noise = error.name.starts_with('a') ? 0.5 : 0.01;
    EXPECT_NEAR(error.fitted, noise, 0.06 * noise) << error.name;
    EXPECT_NEAR(error.held_out, noise, 0.15 * noise) << error.name;
  }
  EXPECT_EQ(std::ranges::count(result.demonstrations, true, &DemonstrationFit::held_out), 4);
}

TEST(Weights, PositionsAloneAtAnotherRateWithAGapAreEnough) {
  auto logs = demonstrate(moving_agent(), 4);
  for (Log& log : logs) {
    const Trajectory full = log.as_measured;
    std::vector<int> rows;
    for (int row = 0; row <= 120; row += row == 30 ? 36 : 3) rows.push_back(row);
    log.as_measured = {
        full.time(rows), full.states(rows, Eigen::all), {}, full.signals(rows, Eigen::all)};
    log.as_measured.states.rightCols(2).setConstant(NAN);
  }
  EXPECT_LT(agent_error(imitate(ignorant_agent(), logs)), 1e-5);
}

TEST(Weights, DemonstrationsKeepTheirOwnLengthsAndMovingSignals) {
  std::vector<Log> logs;
  for (const int steps : {80, 100, 150}) {
    Problem problem = moving_agent();
    problem.duration = steps * problem.dt();
    problem.steps = steps;
    const Start start = draw_start(problem, 3, steps);
    Matrix signals = start.signals.transpose().replicate(steps + 1, 1);
    signals.col(2) = Vector::LinSpaced(steps + 1, -0.8, 0.8);
    Planner planner{Model(problem, {.sensitivities = true})};
    const PlanOptions options{.solver = {.tolerance = 1e-9}, .signals = rows_of(signals)};
    logs.push_back({.as_measured = planner.solve(start, options).trajectory});
  }
  EXPECT_LT(agent_error(imitate(ignorant_agent(), logs)), 1e-6);
}

TEST(Weights, BadDemonstrationsAreNamedAndLeftOut) {
  auto logs = demonstrate(moving_agent(), 15);
  logs[0] = demonstrate(with(moving_agent(), {{"effort", 1}}), 1, 7)[0];
  logs[9].as_measured.states.bottomRows(60).array() += 0.3;
  logs[6].as_measured.signals.col(0).setConstant(5.0);  // a target outside the bounds
  const Imitation result = imitate(ignorant_agent(), with_noise(logs, 0.01));
  EXPECT_LT(agent_error(result), 0.008);
  for (int i = 0; i < 15; ++i) {
    const Verdict expected = i == 6             ? Verdict::unsolved
                             : i == 0 || i == 9 ? Verdict::misfit
                                                : Verdict::used;
    EXPECT_EQ(result.demonstrations[i].verdict, expected) << i;
  }
}

TEST(Weights, IntervalsCoverTheTruthAboutAsOftenAsTheySay) {
  const auto clean = demonstrate(moving_agent(), 5);
  const Vector truth = Eigen::Vector4d(10, -1, 0, 10).normalized();
  int covered = 0;
  for (int trial = 0; trial < 50; ++trial) {
    const Imitation result = imitate(ignorant_agent(), with_noise(clean, 0.01, trial));
    for (int i = 0; i < 4; ++i) {
      const Range interval = result.learned[i].interval;
      covered += interval.low < truth[i] && truth[i] < interval.high ? 1 : 0;
    }
  }
  EXPECT_THAT(covered, ::testing::AllOf(::testing::Ge(174), ::testing::Le(199)));
}

TEST(Weights, ThreadsDoNotChangeTheResult) {
  const auto logs = with_noise(demonstrate(moving_agent(), 12), 0.02);
  const Imitation many = imitate(ignorant_agent(), logs);
  set_thread_limit(1);
  const Imitation one = imitate(ignorant_agent(), logs);
  set_thread_limit(0);
  EXPECT_EQ(one.loss, many.loss);
  EXPECT_EQ(one.learned[0].value, many.learned[0].value);
}

TEST(Weights, GradientDescentApproachesThem) {
  const Problem near = with(moving_agent(), {{"target", 7}, {"hazard", 0}});
  const Imitation result =
      imitate(near, demonstrate(moving_agent(), 10),
              {.method = ImitateMethod::sgd, .sgd = {.batch = 4, .max_steps = 300}});
  EXPECT_LT(result.history.back().loss, 0.1 * result.history.front().loss);
  EXPECT_LT(agent_error(result), 0.15);
}

TEST(Weights, UnusableInputIsRefusedWithItsCause) {
  const auto refuses = [](const std::vector<Log>& logs, const ImitateOptions& options,
                          const char* cause) {
    EXPECT_THAT([&] { imitate(moving_agent(), logs, options); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(cause)));
  };
  auto logs = demonstrate(moving_agent(), 1);
  refuses({}, {}, "no demonstration");
  refuses(logs, {.learn = {"efort"}}, "effort");
  refuses(logs, {.learn = {"speed", "speed"}}, "twice");
  logs[0].as_measured.time *= 1e-4;
  refuses(logs, {}, "demonstration 0: it lasts");
  logs[0].as_measured.time *= 1e4;
  logs[0].as_measured.states.setConstant(NAN);
  refuses(logs, {}, "no state");
}

}  // namespace
}  // namespace etude::testing
