#include "etude/plan/outputs.hpp"

#include <algorithm>
#include <limits>

#include "etude/compile/function.hpp"
#include "etude/compile/load.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/outputs.hpp"

namespace etude::plan {

std::shared_ptr<const FunctionTable> output_function(const Problem& problem) {
  if (problem.outputs.empty() && problem.algebraic.empty()) return nullptr;
  return compile::load_function(problem, problem::output_formulas(problem), problem.states);
}

void add_outputs(const Model& model, Trajectory& trajectory) {
  const Problem& problem = model.problem();
  if (problem.outputs.empty() && problem.algebraic.empty()) return;
  const ModelTable& table = model.table();
  Matrix points =
      Matrix::Constant(trajectory.time.size(), table.states + table.controls + table.signals + 1,
                       std::numeric_limits<double>::quiet_NaN());
  for (int k = 0; k < points.rows(); ++k) {
    const auto put = [&](const Matrix& part, int column) {
      if (part.size() > 0) std::ranges::copy(rows_of(part)[k], &points(k, column));
    };
    put(trajectory.states, 0);
    put(trajectory.controls, table.states);
    put(trajectory.signals, table.states + table.controls);
    points(k, points.cols() - 1) = trajectory.time[k];
  }
  compile::Function(problem, problem::output_formulas(problem))
      .evaluate(model.parameters(), points, trajectory.outputs);
}

}  // namespace etude::plan
