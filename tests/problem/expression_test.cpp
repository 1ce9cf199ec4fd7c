#include <cmath>
#include <numbers>

#include "etude/base/random.hpp"
#include "etude/problem/grammar.hpp"
#include "tests/problem/small_problem.hpp"

namespace etude::testing {
namespace {

double value_of_text(const std::string& text) {
  return problem::evaluate(parse_expression(text), values({{"x", 3.0}, {"θ", 0.5}}));
}

TEST(Expression, FollowsTheRulesOfArithmetic) {
  // clang-format off
  const std::map<std::string, double> cases{
      {"-x^2", -9}, {"-2^2", -4}, {"2^3^2", 512}, {"2^-1", 0.5}, {"2 ** 3", 8}, {"2^-1 * 4", 2},
      {"1 - 2 - 3", -4}, {"8 / 4 / 2", 1}, {"1 + 2 * x", 7}, {"x - -1", 4}, {"+.5e1 + 1.", 6},
      {"not x < 1 and x > 4", 0}, {"x > 2 or x > 4 and x < 0", 1}, {"1 < x < 2", 0},
      {"1 < x <= 3", 1}, {"x != 3", 0}, {"min(5, x, 4)", 3}, {"max(x, 1)", 3}, {"clip(x, 0, 2)", 2},
      {"sign(-x) + sign(0)", -1}, {"wrap(2 * pi + 1)", 1}, {"atan2(1, 0)", std::numbers::pi / 2},
      {"2 *\n\tθ", 1}, {"if(x < 0, unknown, 7)", 7}, {"2×x\u00A0− 1 ≥ 5", 1}};
  // clang-format on
  for (const auto& [text, value] : cases) EXPECT_NEAR(value_of_text(text), value, 1e-15) << text;
}

TEST(Expression, KeepsNaNVisible) {
  for (const char* text : {"min(1, sqrt(-1))", "max(sqrt(-1), 1)", "clip(1, sqrt(-1), 2)"}) {
    EXPECT_TRUE(std::isnan(value_of_text(text))) << text;
  }
}

TEST(Expression, NamesTheColumnAndTheCause) {
  const std::map<std::string, std::string> cases{
      {"", "column 1: expected a number or a name, but the expression ends"},
      {"2 x", "column 3: expected an operator, but found 'x'"},
      {"(x + 1", "column 7: expected ')', but the expression ends"},
      {"x = 1", "column 3: expected an operator, but found '='; compare with ==, <= or >="},
      {"x² + 1", "column 2: expected an operator, but found '²'"},
      {"1 + sin(x, 1)", "column 5: sin() takes 1 argument, not 2"},
      {"slew(2 * u)", "column 1: slew() takes the name of a control"},
      {"1e999", "column 1: this number is out of range"}};
  for (const auto& entry : cases) {
    EXPECT_EQ(refusal_of([&] { parse_expression(entry.first); }), entry.second);
  }
}

TEST(Expression, SpellsArraysAndUnreservedFunctions) {
  for (const char* text :
       {"start(x) + start(p[0])", "floor(mod(x, 2))", "slew(f[-1])", "A @ (x * [1, 2])",
        "(a + b)[1::2, None]", "norm(transpose(R[1]), axis=0)"}) {
    EXPECT_EQ(to_string(parse_expression(text)), text);
  }
  EXPECT_EQ(parse_expression("R[1, 2]").name(), "R[1][2]");
  EXPECT_EQ(parse_expression("start(x)").op(), Op::start);
  EXPECT_EQ(value_of_text("floor(-x / 2) + mod(-x, 2)"), -1);
  EXPECT_EQ(grammar::parse("start(2 * x)", std::vector<std::string>{"start"}).op(), Op::lookup);
}

TEST(Expression, RefusesDeepNesting) {
  for (const char* part : {"(", "[", "x[", "-", "x^", "not ", "sin("}) {
    EXPECT_THAT(refusal_of([&] { parse_expression(repeated(part, 100'000)); }),
                ::testing::HasSubstr("nested over 200 deep"));
  }
}

TEST(Expression, TakesALongSumWithoutRecursion) {
  const std::string text = "x" + repeated(" + x", 100'000);
  const std::vector sum{parse_expression(text)};
  EXPECT_EQ(to_string(sum[0]), text);
  const auto ones = substitute(sum, [](const std::string&) { return Expression(1.0); });
  EXPECT_EQ(problem::evaluate(ones[0], {}), 100'001);
}

TEST(Expression, KeepsSharedNodesShared) {
  Expression doubled = Expression::named("x");
  for (int i = 0; i < 100; ++i) doubled = doubled + doubled;
  const auto result = substitute({&doubled, 1}, [](const std::string&) { return Expression(1.0); });
  EXPECT_EQ(in_dependency_order(result).size(), 101);
  EXPECT_EQ(problem::evaluate(result[0], {}), std::ldexp(1.0, 100));
}

// NOLINTBEGIN(misc-no-recursion)
Expression random_formula(base::Random& random, int depth) {
  if (depth == 0) return random.below(2) == 0 ? Expression::named("x") : random.normal();
  const auto inner = [&] { return random_formula(random, static_cast<int>(random.below(depth))); };
  const std::uint64_t kind = random.below(8);
  if (kind == 0) return -inner();
  if (kind == 1) return {Op::logical_not, {inner()}};
  if (kind == 2) return {Op::select, {inner(), inner(), inner()}};
  return {grammar::infixes.at(random.below(grammar::infixes.size())).op, {inner(), inner()}};
}

bool same_formula(const Expression& a, const Expression& b) {
  return a.op() == b.op() && a.number() == b.number() && a.name() == b.name() &&
         std::ranges::equal(a.arguments(), b.arguments(), same_formula);
}
// NOLINTEND(misc-no-recursion)

TEST(Expression, PrintsTextThatParsesToTheSameFormula) {
  base::Random random(1);
  for (int i = 0; i < 2000; ++i) {
    const Expression formula = random_formula(random, 8);
    ASSERT_TRUE(same_formula(parse_expression(to_string(formula)), formula)) << to_string(formula);
  }
}

}  // namespace
}  // namespace etude::testing
