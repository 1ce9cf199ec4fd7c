#include "etude/learn/output_states.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/starts.hpp"
#include "etude/problem/transform.hpp"

namespace etude::learn {

Problem with_output_states(const Problem& problem) {
  const std::vector<std::string> names = problem::output_names(problem);
  if (names.empty()) return problem;
  const Problem whole = problem::with_control_memory(problem);
  Problem result{.states = whole.states,
                 .controls = whole.controls,
                 .hidden_states = whole.hidden_states,
                 .integrator = Integrator::discrete,
                 .refinement = whole.refinement,
                 .parameters = whole.parameters,
                 .signals = whole.signals,
                 .tables = whole.tables,
                 .dynamics = problem::next_states(whole),
                 .steps = whole.steps,
                 .duration = whole.duration};
  const Vector start = make_start(whole).states;
  problem::FreshNames fresh(whole);
  const auto later = [&] {
    result.signals.push_back({fresh("_next_" + std::to_string(result.signals.size()))});
    return Expression::named(result.signals.back().name);
  };
  std::map<std::string, Expression> next{{"t", Expression::named("t") + Expression::named("dt")}};
  for (int i = 0; i < start.size(); ++i) {
    next[whole.states[i]] = result.dynamics[i];
    result.starts[whole.states[i]] = {start[i], start[i]};
  }
  const bool timed =
      std::ranges::count(whole.parameters, read_before_controls, &Parameter::name) > 0;
  for (const std::string& control : whole.controls) {
    const Expression own = later();
    const Expression change = Expression::named(control) - own;
    next[control] = timed ? own + Expression::named(read_before_controls) * change : own;
  }
  for (const Signal& signal : whole.signals) next[signal.name] = later();
  const std::vector<Expression> outputs = substitute(problem::output_formulas(whole), next);
  const int visible = problem::visible_count(whole);
  result.states.insert(result.states.begin() + visible, names.begin(), names.end());
  result.dynamics.insert(result.dynamics.begin() + visible, outputs.begin(), outputs.end());
  return result;
}

Trajectory with_output_columns(const Problem& problem, Trajectory log) {
  const auto outputs = std::ssize(problem::output_names(problem));
  if (outputs == 0) return log;
  const Eigen::Index rows = log.time.size();
  log.states.conservativeResize(rows, log.states.cols() + outputs);
  log.states.rightCols(outputs).setConstant(std::numeric_limits<double>::quiet_NaN());
  if (log.outputs.size() > 0) log.states.rightCols(outputs) = log.outputs;
  log.outputs = {};
  const Eigen::Index signals = log.signals.cols();
  const Eigen::Index controls = log.controls.cols();
  log.signals.conservativeResize(rows, 2 * signals + controls);
  for (Eigen::Index k = 0; k < rows; ++k) {
    log.signals.row(k).segment(signals, controls) = log.controls.row(std::min(k + 1, rows - 2));
    log.signals.row(k).tail(signals) = log.signals.row(std::min(k + 1, rows - 1)).head(signals);
  }
  return log;
}

Trajectory without_output_columns(const Problem& problem, Trajectory run) {
  const auto outputs = std::ssize(problem::output_names(problem));
  if (outputs == 0) return run;
  run.outputs = run.states.rightCols(outputs);
  run.states.conservativeResize(Eigen::NoChange, run.states.cols() - outputs);
  run.signals.conservativeResize(Eigen::NoChange, std::ssize(problem.signals));
  return run;
}

}  // namespace etude::learn
