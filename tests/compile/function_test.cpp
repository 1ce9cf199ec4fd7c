// Compiled values against the scalar evaluator, and derivatives against central differences.

#include "etude/compile/function.hpp"

#include <gtest/gtest.h>

#include <random>

#include "etude/compile/formulas.hpp"
#include "etude/compile/model.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/file.hpp"
#include "etude/solve/blocks.hpp"
#include "etude/solve/stepper.hpp"

namespace etude {
namespace {

Problem every_function() {
  Problem problem = parse_problem(R"toml(
    [model]
    states = ["x", "y"]
    controls = ["u"]
    substeps = 2
    [parameters]
    p = 1.7
    [signals]
    s = 0.0
    [dynamics]
    x = "sin(y) * u / p + t * s"
    y = "if(x > 0, sqrt(x + 1), 1 + x) * tanh(u) - y^3"
    [horizon]
    steps = 1
    duration = 0.1
    [cost.running]
    effort = "u^2"
  )toml");
  problem.tables = {{"held", {-0.5, -0.1, 0.0, 0.3, 0.6}, {1, 3, 2, 2, -1}},
                    {"lap", {0.0, 0.2, 0.5, 0.7}, {1, -2, 4, 1}, true}};
  return problem;
}

Matrix random_points(int count) {
  std::mt19937 random(11);  // NOLINT(*-random-generator-seed, cert-*): the test is repeatable
  Matrix points(count, 5);
  for (double& value : points.reshaped()) value = std::uniform_real_distribution(-0.9, 0.9)(random);
  return points;
}

TEST(Functions, AgreeWithTheEvaluatorAndWithDifferences) {
  const Problem problem = every_function();
  std::vector<Expression> outputs;
  for (const char* text :
       {"sin(x) * cos(y) + tan(u)", "asin(x) + acos(y) * atan(u)", "atan2(x, y)",
        "sinh(x) * cosh(y) / tanh(2 + u)", "exp(x * p) + log(2 + y)", "sqrt(x^2 + y^2)",
        "(2 + x)^y + (1 + u)^2.5 + p^x + (3 + x)^-2", "abs(x) * sign(y)",
        "min(x, y) + max(u, s) * clip(t, -0.3, 0.4)", "wrap(9 * x)", "-x^2 / p / dt",
        "if(x > 0 and y <= 0 or not u >= 0, x * y, u)",
        "if(x > 0, log(x), 0) * y + if(y < 0, 1, sqrt(y))", "(x != y) + (x == x) * u",
        "sqrt(max(x, 0)) * y", "held(x) * lap(3 * y)", "held(p - 1.6)", "4"}) {
    outputs.push_back(parse_expression(text));
  }
  const std::vector<std::string> names = point_names(problem);
  const Function function(problem, outputs, names);
  const Matrix points = random_points(75);
  Matrix values;
  Matrix entries;
  function.evaluate(pack_parameters(problem), points, values, &entries);

  Evaluator evaluator(problem);
  for (int k = 0; k < points.rows(); ++k) {
    Matrix jacobian = Matrix::Zero(values.cols(), 5);
    for (int e = 0; e < entries.cols(); ++e) {
      jacobian(function.pattern()[e].row, function.pattern()[e].column) = entries(k, e);
    }
    for (int i = 0; i < values.cols(); ++i) {
      SCOPED_TRACE(to_string(outputs[i]));
      const auto at = [&](int moved, double by) {
        return evaluator(outputs[i], [&](const std::string& name) {
          const auto j = std::ranges::find(names, name) - names.begin();
          return points(k, j) + (j == moved ? by : 0.0);
        });
      };
      ASSERT_NEAR(values(k, i), at(0, 0.0), 1e-12 * (1.0 + std::abs(values(k, i))));
      for (int j = 0; j < 5; ++j) {
        ASSERT_NEAR(jacobian(i, j), (at(j, 1e-7) - at(j, -1e-7)) / 2e-7,
                    1e-5 * (1.0 + std::abs(jacobian(i, j))));
      }
    }
  }
}

TEST(Functions, ANormHasFiniteDerivativesAtZero) {
  const Problem problem = every_function();
  const std::array drag{parse_expression("x * sqrt(x^2 + y^2)")};
  Matrix values;
  Matrix entries;
  Function(problem, drag, problem.states)
      .evaluate(pack_parameters(problem), Matrix::Zero(1, 5), values, &entries);
  EXPECT_EQ(values(0, 0), 0.0);
  EXPECT_EQ(entries.norm(), 0.0);
}

TEST(Models, SecondDerivativesAgreeWithDifferencesOfTheFirst) {
  const Model model(every_function());
  const ModelTable& table = model.table();
  auto* const memory = std::pmr::get_default_resource();
  const Blocks z(3, 8, memory);
  const Blocks context(2, 8, memory);
  const Blocks costates(2, 8, memory);
  const Blocks hessian(table.path.hessian.size, 8, memory);
  const Matrix points = random_points(8);
  const Matrix rest = points.rightCols(2);
  const Vector weights = Vector::LinSpaced(2, 0.7, -1.3);
  z.load(rows_of(points), 8, 0, 3);
  context.load(rows_of(rest), 8, 0, 2);
  costates.load(one_row(span_of(weights)), 8, 0, 2);
  hessian.zero(8);
  const std::array<const Lanes*, 3> inputs{z.data(), context.data(), costates.data()};
  Lanes* const output = hessian.data();
  table.dynamics.curvature(model.parameters().data(), 8, inputs.data(), &output);

  Stepper stepper(table);
  for (int k = 0; k < 8; ++k) {
    const auto slope = [&](const Entry& entry, double by) {
      const Vector at = points.row(k).transpose() + by * Vector::Unit(5, entry.column);
      Matrix jacobian(2, 3);
      const auto all = span_of(at);
      stepper.next(model.parameters(), {all.first(2), all.subspan(2, 1), all.subspan(3, 1), at[4]},
                   {jacobian.data(), 6});
      return weights.dot(jacobian.col(entry.row));
    };
    ASSERT_EQ(table.path.hessian.size, 6);
    for (int e = 0; e < 6; ++e) {
      const Entry entry = table.path.hessian.entries[e];
      EXPECT_NEAR(hessian(k, e), (slope(entry, 1e-6) - slope(entry, -1e-6)) / 2e-6, 1e-7);
    }
  }
}

TEST(Models, OneThatOnlySimulatesHasTheSameJacobian) {
  const Matrix points = random_points(1);
  const auto all = rows_of(points)[0];
  const auto jacobian_of = [&](const Model& model) {
    Matrix jacobian(2, 3);
    Stepper(model.table())
        .next(model.parameters(), {all.first(2), all.subspan(2, 1), all.subspan(3, 1), all[4]},
              {jacobian.data(), 6});
    return jacobian;
  };
  EXPECT_TRUE(jacobian_of(Model(every_function(), {.solver = false}))
                  .isApprox(jacobian_of(Model(every_function()))));
}

TEST(Models, OnlyStructureIsCompiled) {
  Problem problem = every_function();
  const Model first(problem);
  problem.parameters[0].value = 3.0;
  problem.running_cost[0].weight = 5.0;
  problem.tables[0].values[1] = 0.0;
  problem.steps = 40;
  EXPECT_EQ(Model(problem).table().next, first.table().next);
  problem.dynamics[0] = problem.dynamics[0] * 2.0;
  EXPECT_NE(Model(problem).table().next, first.table().next);
}

TEST(Models, NoTextOfTheUsersReachesTheSource) {
  Problem problem = every_function();
  problem.name = "zebra";
  problem.running_cost[0].name = "zebra\"; int zebra";
  problem.parameters.push_back({"zebra_gain"});
  problem.dynamics[0] = Expression::named("zebra_gain");
  EXPECT_EQ(model_source(problem, "model").find("zebra"), std::string::npos);
}

}  // namespace
}  // namespace etude
