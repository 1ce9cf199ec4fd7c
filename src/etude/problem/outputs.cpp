#include "etude/problem/outputs.hpp"

#include "etude/problem/names.hpp"
#include "etude/problem/time_conditions.hpp"
#include "etude/problem/transform.hpp"

namespace etude::problem {

std::vector<std::string> output_names(const Problem& problem) {
  return joined({names_of(problem.outputs), names_of(problem.algebraic)});
}

std::vector<Expression> output_formulas(const Problem& problem) {
  std::vector<Expression> formulas;
  for (const Formula& output : problem.outputs) formulas.push_back(output.expression);
  for (const Formula& unknown : problem.algebraic) {
    formulas.push_back(Expression::named(unknown.name));
  }
  return with_tolerant_time(problem, resolve(problem, formulas));
}

}  // namespace etude::problem
