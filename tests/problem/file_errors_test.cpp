#include "tests/problem/small_problem.hpp"

namespace etude::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string refusal_of_text(const std::string& text) {
  return refusal_of([&] { parse_problem(text, "p.toml"); });
}

TEST(FileErrors, NameTheLineTheKeyAndTheCause) {
  const std::map<std::string, std::string> cases{
      {"[bound]", "10: unknown table 'bound'; did you mean 'bounds'?"},
      {"[cost.runing]", "10: unknown table 'cost.runing'; did you mean 'cost.running'?"},
      {"[cost]\na = 'x'",
       "11: cost.a: must stand under [cost.running] or [cost.integral] or [cost.terminal]"},
      {"[[bounds]]", "10: bounds: must be a table"},
      {"Receding = true", "10: horizon.Receding: unknown key 'Receding'; did you mean 'receding'?"},
      {"receding = 1", "10: horizon.receding: must be true or false, not a number"},
      {"steps = 3", "10: not valid TOML"},
      {"[bounds]\nforce = [2, 1]", "11: bounds.force: low (2) is above high (1)"},
      {"[bounds]\nforce = [inf, inf]", "11: bounds.force: no number lies between"},
      {"[bounds]\nforce = [0, nan]", "11: bounds.force: must be a number, not nan"},
      {"[bounds]\nforce = 1", "11: bounds.force: must be [low, high], not a number"},
      {"[bounds]\nforce = [0, 'x']", "11: bounds.force: must be constant, but depends on 'x'"},
      {"[bounds]\nfroce = [0, 1]", "11: bounds.froce: unknown state or control 'froce'; did you"},
      {"[define]\na = 'b'\nb = 'sped'", "12: define.b: unknown name 'sped'; did you mean 'speed'?"},
      {"[define]\na = 'sine(x)'", "11: define.a: unknown function 'sine'; did you mean 'sin'?"},
      {"[define]\na = 'x(1 + x)'", "11: define.a: 'x' is no function; is a * missing?"},
      {"[define]\na = '1 + b'\nb = 'a'", "11: define.a: the definitions form a cycle: a -> b -> a"},
      {"[define]\na = 'a'", "11: define.a: the definitions form a cycle: a -> a"},
      {"[define]\na = '1 +'", "11: define.a: column 4: expected a number or a name"},
      {"[parameters]\nx = 1", "11: parameters.x: 'x' is a state already"},
      {"[parameters]\ndt = 1", "11: parameters.dt: 'dt' is reserved"},
      {"[parameters]\n'a b' = 1", "11: parameters.a b: 'a b' is no name"},
      {"[parameters]\nm = inf", "11: parameters.m: the value must be finite"},
      {"[parameters]\nm = {range = [0, 1]}", "11: parameters.m: 'value' is missing"},
      {"[parameters]\nm = {value = 1, rang = 1}", "11: parameters.m: unknown key 'rang'; did you"},
      {"[signals]\nepisode = 0", "11: signals.episode: 'episode' is reserved"},
      {"[signals]\nr = {max_rate = -1}", "11: signals.r: max_rate cannot be negative"},
      {"[delays]\nforce = -1", "11: delays.force: a delay cannot be negative"},
      {"[delays]\nforce = 80", "11: delays.force: it spans 800 steps"},
      {"[cost.running]\na = 'x'\n[cost.terminal]\na = 'x'",
       "13: cost.terminal.a: the running cost"},
      {"[define]\nd = 'force'\n[cost.terminal]\na = 'd'",
       "13: cost.terminal.a: depends on the control 'force'"},
      {"[cost.running]\na = 'slew(x)'", "11: cost.running.a: slew(): unknown control 'x'"},
      {"[stop]\na = 'slew(force) > 1'", "11: stop.a: slew(force) serves only in running costs"},
      {"[constraints.path]\na = 'x + 1'", "11: constraints.path.a: must be one comparison"},
      {"[constraints.path]\na = {rule = 'x < 1', penalty = 0}", "11: constraints.path.a: the pen"},
      {"[starts]\nx = [0, inf]", "11: starts.x: a start must be finite"},
      {"[guess]\nforce = 'log(-1)'", "11: guess.force: a control must be finite"},
      {"[noise.measurement]\nx = -1", "11: noise.measurement.x: a standard deviation cannot be"},
      {"[tables]\nf = {over = [0, 0], values = [1, 2]}", "11: tables.f: its points must rise"},
      {"[tables]\nf = {over = [0, 1], values = [1, 2], periodic = true}", "11: tables.f: a perio"},
      {"[tables]\nf = {file = 'absent.csv'}", "11: tables.f: absent.csv"}};
  for (const auto& [more, message] : cases) {
    EXPECT_THAT(refusal_of_text(small_text + more), StartsWith("p.toml:" + message)) << more;
  }
}

TEST(FileErrors, CoverTheModelAndTheHorizon) {
  const std::vector<std::array<std::string, 3>> cases{
      {"x = \"speed\"\n", "", "4: dynamics: 'x' is missing"},
      {"speed = ", "sped = ", "6: dynamics.sped: unknown state 'sped'; did you mean 'speed'?"},
      {"\"speed\"]", "\"x\"]", "2: model.states: 'x' is a state already"},
      {"[\"force\"]", "[]", "3: model.controls: must list from 1 to 500 names, not 0"},
      {"[dyn", "integrator = 'rk45'\n[dyn", "4: model.integrator: unknown integrator 'rk45'; did"},
      {"[dyn", "angles = ['y']\n[dyn", "4: model.angles: unknown state 'y'"},
      {"[dyn", "quaternions = [['x']]\n[dyn", "4: model.quaternions: each takes 4 states, not 1"},
      {"steps = 10", "steps = 2.5", "8: horizon.steps: must be a whole number from 1 to"},
      {"steps = 10", "steps = 1e12", "8: horizon.steps: must be a whole number from 1 to"},
      {"duration = 1", "duration = 0", "9: horizon.duration: must be finite and above 0"},
      {"duration = 1", "", "7: horizon: 'duration' is missing"}};
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(refusal_of_text(replaced(small_text, from, to)), StartsWith("p.toml:" + message));
  }
  EXPECT_EQ(refusal_of_text(""), "p.toml: model: 'states' is missing");
}

TEST(FileErrors, StateTheLimits) {
  EXPECT_THAT(refusal_of_text("a" + repeated(".'+'", 200'000) + " = 1"), HasSubstr("over 8 parts"));
  EXPECT_THAT(refusal_of_text("a = " + repeated("[", 200'000)), HasSubstr("nested"));
  EXPECT_THAT(refusal_of_text("a = [" + repeated("1,", 2'000'001)), HasSubstr("values"));
  EXPECT_THAT(refusal_of([] { load_problem("/dev/zero"); }), HasSubstr("/dev/zero"));
  std::string states;
  for (int i = 0; i < 500; ++i) states += "'s" + std::to_string(i) + "', ";
  EXPECT_THAT(refusal_of_text(replaced(small_text, "\"x\"", states + "'x'")), HasSubstr("to 500"));
}

}  // namespace
}  // namespace etude::testing
