#include "tests/imitate/demonstrations.hpp"

namespace etude::testing {
namespace {

/// Parameters in the dynamics, the cost, a bound and a constraint; `twin` repeats `effort`.
Problem swing() {
  return parse_problem(R"toml(
    [model]
    states = ["theta", "omega"]
    controls = ["torque"]
    angles = ["theta"]
    [parameters]
    length = { value = 1.0, range = [0.3, 3.0] }
    drag = { value = 0.3, range = [0.0, 2.0] }
    rest = 0.4
    max_torque = { value = 3.0, range = [1.0, 50.0] }
    max_speed = { value = 1.0, range = [0.5, 20.0] }
    [dynamics]
    theta = "omega"
    omega = "torque - drag * omega - 4 / length * sin(theta)"
    [horizon]
    steps = 40
    duration = 2.0
    [cost.running]
    tilt = { term = "(theta - rest)^2", weight = 4.0 }
    effort = { term = "torque^2", weight = 0.1 }
    twin = { term = "2 * torque^2", weight = 0.0 }
    idle = { term = "t", weight = 0.0 }
    [cost.terminal]
    stop = { term = "omega^2", weight = 2.0 }
    [bounds]
    torque = ["-max_torque", "max_torque"]
    [constraints.path]
    slow = "omega <= max_speed"
    [starts]
    theta = [-1.2, 1.2]
    omega = [-1.0, 1.0]
  )toml");
}

const Values true_swing{{"length", 1.0},     {"drag", 0.3},      {"rest", 0.4},
                        {"max_torque", 3.0}, {"max_speed", 1.0}, {"tilt", 4.0}};
const Values wrong_swing{{"length", 2.0},      {"drag", 1.0},      {"rest", 0.0},
                         {"max_torque", 30.0}, {"max_speed", 9.0}, {"tilt", 1.0}};

ImitateOptions learning(const Values& values) {
  ImitateOptions options;
  for (const auto& [name, value] : values) options.learn.push_back(name);
  return options;
}

TEST(Parameters, AreLearnedInTheDynamicsTheCostAndTheLimits) {
  const Imitation result =
      imitate(with(swing(), wrong_swing), demonstrate(swing(), 8), learning(true_swing));
  for (const auto& [name, value] : true_swing) {
    EXPECT_NEAR(learned(result, name).value, value, 1e-5) << name;
    EXPECT_TRUE(learned(result, name).determined) << name;
  }
}

TEST(Parameters, AreLearnedFromANoisyWrappedAngleAlone) {
  auto logs = with_noise(demonstrate(swing(), 20), 0.002);
  for (Log& log : logs) {
    log.as_measured.states.col(0).tail(20).array() += 2 * M_PI;
    log.as_measured.states.col(1).setConstant(NAN);
    log.as_measured.controls.setConstant(NAN);
  }
  const Values wrong{{"length", 1.5}, {"rest", 0.0}, {"tilt", 1.0}};
  const Imitation result = imitate(with(swing(), wrong), logs, learning(wrong));
  for (const auto& [name, value] : wrong) {
    EXPECT_NEAR(learned(result, name).value, true_swing.at(name), 0.02 * true_swing.at(name))
        << name;
  }
}

TEST(Parameters, StayWithinTheirRanges) {
  Problem narrow = with(swing(), {{"drag", 0.8}});
  narrow.parameters[1].range = Range{0.5, 1.0};
  const Imitation result = imitate(narrow, demonstrate(swing(), 4), {.learn = {"drag", "tilt"}});
  EXPECT_EQ(learned(result, "drag").value, 0.5);
  EXPECT_EQ(learned(result, "drag").interval.low, 0.5);
}

TEST(Parameters, ALimitThatIsNeverReachedIsNotDetermined) {
  const Problem loose = with(swing(), {{"max_speed", 15.0}});
  for (const double noise : {0.0, 0.01}) {
    const Imitation result = imitate(swing(), with_noise(demonstrate(loose, 6), noise),
                                     {.learn = {"max_speed", "tilt"}});
    EXPECT_FALSE(learned(result, "max_speed").determined) << noise;
    EXPECT_TRUE(learned(result, "tilt").determined) << noise;
  }
}

TEST(Parameters, TermsThatRepeatOrDoNothingAreNamed) {
  for (const double noise : {0.0, 0.01}) {
    const Imitation result = imitate(with(swing(), {{"tilt", 1.0}, {"twin", 0.3}, {"idle", 1.0}}),
                                     with_noise(demonstrate(swing(), 6), noise));
    for (const LearnedValue& value : result.learned) {
      EXPECT_EQ(value.determined, value.name == "tilt" || value.name == "stop")
          << value.name << noise;
    }
    ASSERT_EQ(result.blind_directions.size(), 1);
    const auto& blind = result.blind_directions[0];
    EXPECT_NEAR(blind.at("effort") / blind.at("twin"), -2.0, 1e-3);
    EXPECT_NEAR(learned(result, "tilt").value / learned(result, "stop").value, 2.0,
                1e-5 + 10 * noise);
  }
}

TEST(Parameters, WhatIsNotDeterminedKeepsItsGivenValue) {
  const Problem given = with(swing(), {{"tilt", 1.0}, {"idle", 0.7}, {"max_speed", 12.0}});
  const Imitation result =
      imitate(given, with_noise(demonstrate(with(swing(), {{"max_speed", 15.0}}), 6), 0.01),
              {.learn = {"tilt", "idle", "max_speed"}});
  EXPECT_NEAR(learned(result, "idle").value, 0.7, 1e-9);
  EXPECT_EQ(learned(result, "max_speed").value, 12.0);
}

TEST(Parameters, AStartThatIsDeclaredExactIsNotFitted) {
  Problem problem = swing();
  problem.measurement_noise["theta"] = 0.0;
  const auto logs = with_noise(demonstrate(swing(), 1), 0.01);
  const Imitation result = imitate(problem, logs, {.learn = {"tilt"}});
  EXPECT_EQ(result.demonstrations[0].plan.states(0, 0), logs[0].as_measured.states(0, 0));
  EXPECT_NE(result.demonstrations[0].plan.states(0, 1), logs[0].as_measured.states(0, 1));
}

TEST(Parameters, FixedEndsMakeAnyPieceOfAPlanADemonstration) {
  auto logs = demonstrate(swing(), 5);
  for (Log& log : logs) {
    const Trajectory whole = log.as_measured;
    log.as_measured = {whole.time.segment(3, 21),
                       whole.states.middleRows(3, 21),
                       whole.controls.middleRows(3, 20),
                       {}};
  }
  const Values wrong{{"tilt", 1.0}, {"rest", 0.0}};
  ImitateOptions options = learning(wrong);
  options.fixed_ends = true;
  const Imitation result = imitate(with(swing(), wrong), logs, options);
  EXPECT_NEAR(learned(result, "tilt").value, 4.0, 1e-4);
  EXPECT_NEAR(learned(result, "rest").value, 0.4, 1e-4);
  EXPECT_EQ(result.problem.terminal_cost.size(), 1);
}

}  // namespace
}  // namespace etude::testing
