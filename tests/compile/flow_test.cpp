// Flows that are chained at run time, against the same steps written out as formulas.

#include "etude/problem/flow.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "etude/compile/function.hpp"
#include "etude/compile/generate.hpp"
#include "etude/compile/model.hpp"
#include "etude/problem/file.hpp"
#include "etude/problem/transform.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {
namespace {

constexpr const char* tumbling = R"toml(
  [model]
  states = ["x", "v", "w", "i", "j", "k"]
  controls = ["u", "r"]
  quaternions = [["w", "i", "j", "k"]]
  [parameters]
  p = 1.7
  [signals]
  s = 0.0
  [tables]
  hill = { over = [-2, -0.5, 0.1, 2], values = [1, 0, 0.4, 3] }
  [delays]
  u = { value = 0.13, range = [0, 0.2] }
  [dynamics]
  x = "v + sin(3 * t) * s"
  v = "tanh(p * u) * cos(x) - hill(x) * v * w + if(x > 0, sqrt(x + 1), 1 + x) / p"
  w = "-r * i * v"
  i = "r * w * v"
  j = "r^2 * k"
  k = "-r^2 * j"
  [horizon]
  steps = 3
  duration = 0.3
  [cost.running]
  effort = "p * u^2"
)toml";

constexpr const char* linear = R"toml(
  model = { states = ["x", "v"], controls = ["u"] }
  parameters = { p = 1.7 }
  dynamics = { x = "v", v = "u - p * x + sin(t)" }
  horizon = { steps = 3, duration = 0.3 }
)toml";

constexpr int sample_steps = 19;  // two blocks and a part of one

std::vector<Lanes> random_rows(int rows, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Lanes> lanes(3 * rows + 1);
  for (Lanes& row : lanes) {
    for (double& value : row.at) value = std::uniform_real_distribution(-0.9, 0.9)(random);
  }
  return lanes;
}

using Numbers = std::map<std::tuple<std::string, int, int, int>, double>;

/// Everything that a model computes of its dynamics at some points: by kind, step, row and column.
Numbers numbers_of(const Problem& problem) {
  const Model model(problem, {.sensitivities = true});
  const ModelTable& table = model.table();
  const int variables = table.path.variables;
  const std::array given{random_rows(variables, 1), random_rows(table.signals + 1, 2),
                         random_rows(table.states, 3), random_rows(table.change.parameters, 4)};
  const std::vector<Lanes> smoothing(1000);  // of kinks, such as the ends of a table: none
  Numbers numbers;
  const auto run = [&](const std::string& kind, const Kernel& kernel,
                       std::vector<const Lanes*> inputs, const std::vector<int>& sizes,
                       const Entry* entries = nullptr) {
    inputs.push_back(smoothing.data());
    std::vector<std::vector<Lanes>> arrays;
    std::vector<Lanes*> outputs;
    for (const int rows : sizes) outputs.push_back(arrays.emplace_back(3 * rows + 1).data());
    if (kernel) kernel(model.parameters().data(), sample_steps, inputs.data(), outputs.data());
    for (int output = 0; output < std::ssize(sizes); ++output) {
      for (int i = 0; i < sample_steps * sizes[output]; ++i) {
        const int row = i / sample_steps;
        const Entry at = entries != nullptr ? entries[row] : Entry{row, output};
        numbers[{kind, i % sample_steps, at.row, at.column}] =
            math::column(outputs[output], sizes[output], i % sample_steps)[row * block_steps];
      }
    }
  };
  const auto [z, context, costates, direction] =
      std::array{given[0].data(), given[1].data(), given[2].data(), given[3].data()};
  const DynamicsTable& dynamics = table.dynamics;
  run("next", dynamics.values, {z, context}, {table.states});
  run("Jacobian", dynamics.derivatives, {z, context}, {dynamics.jacobian.size},
      dynamics.jacobian.entries);
  run("Hessian", dynamics.curvature, {z, context, costates}, {table.path.hessian.size},
      table.path.hessian.entries);
  run("change", table.change.path, {z, context, z, costates, direction},
      {variables, variables, 0, table.states});

  std::vector<double> next(table.states);
  table.next(model.parameters().data(), z->at, next.data());
  for (int i = 0; i < table.states; ++i) numbers[{"at a point", 0, i, 0}] = next[i];

  const Problem& whole = model.problem();
  for (const std::vector<std::string>& by :
       {std::vector<std::string>{"p"}, {"v", "p", "t", "dt"}}) {
    const compile::Function function(whole, problem::next_states(whole), by);
    const int width = variables + table.signals + 1;
    const Matrix points =
        Eigen::Map<const Matrix>(random_rows(width, 5)[0].at, sample_steps, width);
    Matrix values;
    Matrix slopes;
    function.evaluate(model.parameters(), points, values, &slopes);
    for (int i = 0; i < slopes.size(); ++i) {
      const Entry at = function.pattern()[i / sample_steps];
      numbers[{"by " + by.front(), i % sample_steps, at.row, at.column}] =
          slopes(i % sample_steps, i / sample_steps);
    }
  }
  return numbers;
}

TEST(ChainedFlows, AgreeWithStepsThatAreWrittenOut) {
  for (const char* text : {tumbling, linear}) {
    for (const auto& [integrator, substeps] :
         {std::pair{Integrator::rk4, 3}, {Integrator::euler, 9}, {Integrator::radau, 2}}) {
      Problem chained = parse_problem(text);
      chained.integrator = integrator;
      chained.substeps = substeps;
      Problem written = problem::with_control_memory(chained);
      ASSERT_TRUE(compile::generate_model(written, compile::Formulas(written), false).next.chain);
      written.dynamics = problem::without_flows(problem::next_states(written));
      written.integrator = Integrator::discrete;
      written.quaternions.clear();
      // Radau's stages are then a root, which another code finds and differentiates.
      const double tolerance = integrator == Integrator::radau ? 1e-8 : 1e-11;

      Numbers expected = numbers_of(written);
      Numbers found = numbers_of(chained);
      for (const Numbers* all : {&expected, &found}) {
        for (const auto& [at, value] : *all) {
          ASSERT_NEAR(found[at], expected[at], tolerance * (1 + std::abs(value)))
              << ::testing::PrintToString(at);
        }
      }
    }
  }
}

TEST(ChainedFlows, HaveTheSameCodeForAnySubsteps) {
  const auto source_size = [](int substeps) {
    Problem problem = parse_problem(tumbling);
    problem.substeps = substeps;
    return static_cast<double>(model_source(problem::with_control_memory(problem), "model").size());
  };
  EXPECT_NEAR(source_size(1000) / source_size(3), 1.0, 0.001);
}

TEST(ChainedFlows, HoldEachControlOnceHoweverOftenItIsUsed) {
  for (const char* more : {"", "delays = { u = 0.3 }"}) {
    const Problem problem = problem::with_control_memory(parse_problem(more + std::string(R"toml(
      model = { states = ["x", "v"], controls = ["u"], substeps = 3 }
      dynamics = { x = "sin(v + 2 * u) + 3 * u", v = "cos(x + 4 * u) + 5 * u" }
      horizon = { steps = 3, duration = 0.3 })toml")));
    EXPECT_EQ(compile::generate_model(problem, compile::Formulas(problem), false)
                  .derivatives.chain->shape.columns(),
              3);
  }
}

TEST(ChainedFlows, ReachTheExactSolution) {
  Problem problem = parse_problem(linear);
  problem.substeps = 100;
  problem.duration = 3.0;
  problem.parameters[0].value = 4.0;
  const Model model(problem);
  // x'' + 4 x = sin(t), from rest, has the solution sin(t) / 3 - sin(2 t) / 6.
  const std::array<double, 2> rest{};
  EXPECT_NEAR(Stepper(model.table()).next(model.parameters(), {rest, rest, {}, 0.0})[0],
              std::sin(1.0) / 3 - std::sin(2.0) / 6, 1e-9);
}

}  // namespace
}  // namespace etude
