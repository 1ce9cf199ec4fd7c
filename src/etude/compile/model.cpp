#include "etude/compile/model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/base/error.hpp"
#include "etude/compile/load.hpp"
#include "etude/compile/module.hpp"
#include "etude/compile/parameters.hpp"
#include "etude/compile/table_ranges.hpp"
#include "etude/problem/plain_task.hpp"
#include "etude/problem/values.hpp"
#include "etude/solve/kink_table.hpp"

namespace etude {

Model::Model(const Problem& problem, const ModelOptions& options)
    : problem_(problem::with_plain_task(problem)), table_(compile::load_model(problem_, options)) {
  read_numbers();
}

void Model::compile_all() const {
  compile::make_deferred(table_->dynamics.curvature);
  if (table_->kinks != nullptr) compile::make_deferred(table_->kinks->dynamics.curvature);
}

void Model::read_numbers() {
  parameters_ = compile::pack_parameters(problem_);
  lower_.clear();
  upper_.clear();
  for (const Range& range : compile::within_table_ends(problem_, problem::bounds_of(problem_))) {
    lower_.push_back(range.low);
    upper_.push_back(range.high);
  }
  guess_ = problem::guess_of(problem_);
  free_states_.clear();
  for (const std::string& name : problem_.free) {
    free_states_.push_back(
        static_cast<int>(std::ranges::find(problem_.states, name) - problem_.states.begin()));
  }
  rules_.clear();
  for (const auto* rules : {&problem_.path_constraints, &problem_.terminal_constraints}) {
    for (const Constraint& rule : *rules) rules_.push_back({.penalty = rule.penalty});
  }
}

int Model::parameter_index(const std::string& name) const {
  const std::vector<std::string> names = compile::parameter_names(problem_);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError(fmt::format("`{}` is neither a parameter nor a cost term", name));
  }
  return static_cast<int>(found - names.begin());
}

void Model::set(const std::string& name, double value) {
  problem::set_value(problem_, name, value);
  read_numbers();
}

void Model::update(const Problem& problem) {
  const Refinement refinement = problem_.refinement;
  problem_ = problem::with_plain_task(problem);
  problem_.refinement = refinement;
  read_numbers();
}

Task Model::task(const Start& start) const {
  return {.steps = problem_.steps,
          .parameters = parameters_,
          .start = span_of(start.states),
          .free_states = free_states_,
          .signals = one_row(span_of(start.signals)),
          .lower = one_row(lower_),
          .upper = one_row(upper_),
          .rules = rules_,
          .guess_controls = one_row(guess_)};
}

Start Model::complete(const Start& start) const {
  if (start.states.size() == table_->states && start.signals.size() == table_->signals)
    return start;
  std::map<std::string, double> given;
  for (int i = 0; i < start.states.size(); ++i) given[problem_.states.at(i)] = start.states[i];
  for (int i = 0; i < start.signals.size(); ++i)
    given[problem_.signals.at(i).name] = start.signals[i];
  return make_start(problem_, given);
}

}  // namespace etude
