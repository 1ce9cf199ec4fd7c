#include "etude/problem/spline.hpp"

#include <gtest/gtest.h>

#include "etude/base/random.hpp"

namespace etude {
namespace {

TEST(Spline, ReproducesACubicAndHoldsPastItsEnds) {
  const auto cubic = [](double x) { return 1 - 2 * x + x * x * (0.5 - 0.3 * x); };
  Table table{.over = {-1, 0.2, 0.5, 2}};
  for (int extra = 0; extra < 3; ++extra, table.over.push_back(table.over.back() + extra)) {
    table.values.clear();
    for (const double x : table.over) table.values.push_back(cubic(x));
    const std::vector<double> segments = spline_segments(table);
    for (const double x : {-0.7, 0.3, 1.9})
      EXPECT_NEAR(spline_at(table, segments, x), cubic(x), 1e-12);
    EXPECT_EQ(spline_at(table, segments, -5), cubic(-1));
    EXPECT_NEAR(spline_at(table, segments, 50), table.values.back(), 1e-12);
  }
}

TEST(Spline, PeriodicOnesJoinSmoothlyEverywhere) {
  Random random(2);
  for (std::size_t intervals = 1; intervals < 12; ++intervals) {
    Table table{.over = {1.0}, .values = {0.5}, .periodic = true};
    for (std::size_t i = 1; i <= intervals; ++i) {
      table.over.push_back(table.over.back() + random.uniform(0.1, 2));
      table.values.push_back(i == intervals ? 0.5 : random.normal());
    }
    const std::vector<double> segments = spline_segments(table);
    for (std::size_t i = 0; i < intervals; ++i) {
      const auto c = std::span(segments).subspan(5 * i + 1);
      const auto next = std::span(segments).subspan(5 * ((i + 1) % intervals) + 1);
      const double h = table.over[i + 1] - table.over[i];
      EXPECT_NEAR(c[0] + h * (c[1] + h * (c[2] + h * c[3])), next[0], 1e-10);
      EXPECT_NEAR(c[1] + h * (2 * c[2] + 3 * h * c[3]), next[1], 1e-10);
      EXPECT_NEAR(c[2] + 3 * h * c[3], next[2], 1e-10);
    }
    const double period = table.over.back() - 1;
    EXPECT_NEAR(spline_at(table, segments, 1.05 - 3 * period), spline_at(table, segments, 1.05),
                1e-10);
  }
}

}  // namespace
}  // namespace etude
