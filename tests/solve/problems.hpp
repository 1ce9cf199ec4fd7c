#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "etude/plan/planner.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/file.hpp"

namespace etude {

inline Problem from_checkout(const std::string& path) {
  return load_problem(std::string(ETUDE_ROOT) + "/" + path + ".toml");
}

inline Plan plan_of(const Problem& problem, const std::map<std::string, double>& start = {},
                    const PlanOptions& options = {}) {
  return Planner(Model(problem)).solve(make_start(problem, start), options);
}

/// A unit mass pushed for `steps` steps of 0.1 s, with `more` tables after its running cost.
inline Problem point_mass(const std::string& more, int steps = 10) {
  return parse_problem(R"(
    [model]
    states = ["x", "v"]
    controls = ["u"]
    integrator = "euler"
    [dynamics]
    x = "v"
    v = "u"
    [horizon]
    steps = )" + std::to_string(steps) +
                       "\nduration = " + std::to_string(0.1 * steps) + R"(
    [cost.running]
    effort = "u^2"
  )" + more);
}

inline double distance(const Matrix& a, const Matrix& b) { return (a - b).cwiseAbs().maxCoeff(); }

}  // namespace etude

#define ASSERT_CONVERGED(plan) \
  ASSERT_STREQ(to_string((plan).summary.status), "converged") << (plan).message
