// What checking a plan against its equations costs: a Planner beside the bare search.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "etude/base/stopwatch.hpp"
#include "etude/plan/planner.hpp"
#include "etude/problem/file.hpp"

using namespace etude;

int main(int count, char** words) {
  constexpr int starts = 10;
  constexpr int passes = 7;
  fmt::print("{:22}{:>12}{:>12}{:>8}{:>9}\n", "problem", "search, us", "checked, us", "more",
             "refined");
  for (const char* path : std::span(words + 1, words + count)) {
    const Model model(load_problem(path));
    Planner planner(model);
    Multistart search(model.table(), model.problem().steps);
    double bare = 0.0;
    double checked = 0.0;
    int refined = 0;
    for (int number = 0; number < starts; ++number) {
      const Start start = draw_start(model.problem(), 0, number);
      if (planner.solve(start).refinement != Refinement{}) {
        ++refined;
        continue;
      }
      double least_bare = infinity;
      double least_checked = infinity;
      for (int pass = 0; pass < passes; ++pass) {
        const base::Stopwatch stopwatch;
        search.solve(model.task(start), {.clock = base::steady_seconds});
        least_bare = std::min(least_bare, stopwatch.seconds());
        least_checked = std::min(least_checked, planner.solve(start).seconds);
      }
      bare += least_bare;
      checked += least_checked;
    }
    const double scale = 1e6 / (starts - refined);
    fmt::print("{:22}{:12.1f}{:12.1f}{:7.1f}%{:9}\n", model.problem().name, scale * bare,
               scale * checked, 100 * (checked / bare - 1), refined);
  }
}
