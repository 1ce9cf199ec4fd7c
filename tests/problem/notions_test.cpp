#include "tests/problem/small_problem.hpp"

namespace etude::testing {
namespace {

std::string no_length_text() { return small_text.substr(0, small_text.find("[horizon]")); }

TEST(Notions, ReadBackAsTheyWereWritten) {
  const Problem problem =
      parse_problem(replaced(no_length_text(), "[dyn", R"(smooth_inputs = "force"
integrator = "radau"
[algebraic]
z = "z^3 + z == x"
[outputs]
load = "force + z"
[noise.measurement]
load = 0.1
[bounds]
z = [0, 1]
[guess]
z = 0.5
force = "-x"
x = [0, 1, 0.5]
[cost.integral]
effort = { term = "load^2", weight = 2 }
[constraints.start]
calm = "force == 0"
[[phases]]
name = "out"
dt = 0.25
duration = 1
[[phases]]
name = "back"
steps = 5
duration = { value = 2, range = [1, inf] }
jump = { speed = "-e * speed" }
parameters = { e = 0.8 }
dynamics = { speed = "if(0 < e * x < 1, force, 0) / 2" }
cost.terminal.time = "duration"
constraints.terminal.home = "start(x) == x"
[dyn)"));
  EXPECT_EQ(problem.steps, 9);
  EXPECT_EQ(problem.duration, 3);
  EXPECT_EQ(problem.guess.size(), 1);
  EXPECT_EQ(problem.guessed_paths.at("x").size(), 3);
  EXPECT_EQ(to_string(problem.algebraic.at(0).expression), "z^3 + z - x");
  EXPECT_EQ(problem.phases.at(1).duration_range->low, 1);
  const std::string text = to_toml(problem);
  EXPECT_EQ(to_toml(parse_problem(text)), text);
  for (const char* part : {"smooth_inputs", "radau", "load = 0.1", "force = \"-x\"", "calm",
                           "effort", "[phases.jump]", "start(x)", "e = 0.8"}) {
    EXPECT_THAT(text, ::testing::HasSubstr(part));
  }
}

TEST(Notions, AnyTwoGiveTheHorizon) {
  for (const char* keys :
       {"steps = 8\ndt = 0.25", "dt = 0.25\nduration = 2", "steps = 8\ndt = 0.25\nduration = 2"}) {
    const Problem problem = parse_problem(no_length_text() + "[horizon]\n" + keys);
    EXPECT_EQ(problem.steps, 8);
    EXPECT_EQ(problem.duration, 2);
  }
}

TEST(Notions, ErrorsNameTheLineAndTheCause) {
  const std::string horizon = no_length_text() + "[horizon]\n";
  const std::string chosen = horizon + "steps = 5\nduration = { value = 1, range = [0, 2] }\n";
  const std::string one_phase =
      no_length_text() + "[[phases]]\nname = 'a'\nsteps = 4\nduration = 1\n";
  const std::map<std::string, std::string> cases{
      {small_text + "dt = 0.3", "10: horizon.dt: duration / dt is 3.3333333, but must be the 10"},
      {horizon + "duration = 1\ndt = 0.3", "9: horizon.dt: duration / dt is 3.3333333, but must"},
      {replaced(chosen, "value = 1", "value = 3"), "9: horizon.duration: the value (3) must lie"},
      {chosen + "receding = true", "10: horizon.receding: a receding horizon never ends"},
      {chosen + "[delays]\nforce = 0.1", "11: delays.force: a delay needs one fixed dt"},
      {chosen + "[bounds]\nx = [0, 'duration']", "11: bounds.x: must be constant"},
      {small_text + "[algebraic]\nz = 'x + 1'", "11: algebraic.z: must be one equation"},
      {small_text + "[algebraic]\nz = 'x == 1'", "11: algebraic.z: this equation has no unknown"},
      {small_text + "[algebraic]\nz = 'z == force'\n[cost.terminal]\na = 'z'",
       "13: cost.terminal.a: 'z' depends on a control"},
      {small_text + "[outputs]\nx = 'x'", "11: outputs.x: 'x' is a state already"},
      {small_text + "[outputs]\ny = 'y'", "11: outputs.y: the definitions form a cycle"},
      {small_text + "[guess]\nx = 'speed'", "11: guess.x: may depend on t, but not on 'speed'"},
      {small_text + "[guess]\nforce = 'force'", "11: guess.force: depends on the control"},
      {small_text + "[guess]\nx = [0, 't']", "11: guess.x: must be constant"},
      {small_text + "[guess]\nx = []", "11: guess.x: needs a value"},
      {small_text + "[guess]\nsped = 1", "11: guess.sped: unknown state or control 'sped'; did"},
      {small_text + "[cost.running]\na = 'start(x)'", "11: cost.running.a: start(x) serves only"},
      {small_text + "[cost.terminal]\na = 'start(force)'", "11: cost.terminal.a: start(): unknown"},
      {one_phase + "[horizon]\nsteps = 3", "12: horizon.steps: [[phases]] give the length"},
      {one_phase + "jump.y = 0", "11: in phase 'a': jump.y: unknown state 'y'"},
      {one_phase + "dynamics.x = 'y'", "11: in phase 'a': dynamics.x: unknown name 'y'"},
      {one_phase + "bound.x = [0, 1]", "11: phases[0]: unknown table 'bound'; did you mean"},
      {one_phase + "[[phases]]\nname = 'a'\nsteps = 1\ndt = 1", "12: phases[1].name: each"},
      {one_phase + "[[phases]]\nname = 'b'\nsteps = 1", "11: phases[1]: 'duration' is miss"},
      {no_length_text() + "[phases]\nname = 'a'", "7: phases: must be 1 to 100 tables"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(refusal_of([&] { parse_problem(text, "p.toml"); }),
                ::testing::StartsWith("p.toml:" + message));
  }
}

}  // namespace
}  // namespace etude::testing
