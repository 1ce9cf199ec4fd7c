#include "etude/plan/task_formulas.hpp"

#include <algorithm>

#include "etude/compile/formulas.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/transform.hpp"

namespace etude::plan {

TaskFormulas::TaskFormulas(const Model& model, std::span<const std::string> names)
    : names_(std::ssize(names)) {
  const Problem& problem = model.problem();
  const std::vector<std::string> point = compile::point_names(problem);
  const Eigen::Index variables = model.table().states + model.table().controls;
  const Start start = make_start(problem);
  const Task task = model.task(start);
  given_.resize(2 * variables + start.states.size());
  given_ << vector_of(task.lower[0]), vector_of(task.upper[0]), start.states;
  point_ = Matrix::Zero(1, std::ssize(point));

  std::vector<Expression> formulas;
  const auto consider = [&](Eigen::Index place, const Expression& formula) {
    const auto is_named = [&](const Expression& node) {
      return node.op() == Op::name && std::ranges::count(names, node.name()) > 0;
    };
    if (std::ranges::none_of(in_dependency_order(problem::resolve(problem, {&formula, 1})),
                             is_named))
      return;
    places_.push_back(place);
    formulas.push_back(formula);
  };
  for (Eigen::Index j = 0; j < variables; ++j) {
    if (const auto bound = problem.bounds.find(point[j]); bound != problem.bounds.end()) {
      consider(j, bound->second.low);
      consider(variables + j, bound->second.high);
    }
    const auto range = problem.starts.find(point[j]);
    if (j >= problem::visible_count(problem) && range != problem.starts.end()) {
      consider(2 * variables + j, 0.5 * (range->second.low + range->second.high));
    }
  }
  if (!formulas.empty()) function_.emplace(problem, formulas, names);
}

Vector TaskFormulas::values(std::span<const double> parameters) const {
  Vector result = given_;
  if (!function_) return result;
  Matrix values;
  function_->evaluate(parameters, point_, values);
  for (Eigen::Index i = 0; i < values.cols(); ++i) result[places_[i]] = values(0, i);
  return result;
}

Vector TaskFormulas::pull_back(std::span<const double> parameters, const Vector& gradient) const {
  Vector result = Vector::Zero(names_);
  if (!function_) return result;
  Matrix values;
  Matrix slopes;
  function_->evaluate(parameters, point_, values, &slopes);
  for (Eigen::Index e = 0; const Entry& entry : function_->pattern()) {
    result[entry.column] += slopes(0, e++) * gradient[places_[entry.row]];
  }
  return result;
}

}  // namespace etude::plan
