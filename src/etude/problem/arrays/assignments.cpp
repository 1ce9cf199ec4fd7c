#include "etude/problem/arrays/assignments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/base/error.hpp"
#include "etude/problem/arrays/scope.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/graph.hpp"
#include "etude/problem/names.hpp"

namespace etude::arrays {

const Array* array_in(const Problem& problem, std::string_view text) {
  const auto found =
      std::ranges::find(problem.arrays, text.substr(0, text.find('[')), &Array::name);
  return found == problem.arrays.end() ? nullptr : &*found;
}

Selection selection_of(const Problem& problem, const std::string& text) {
  const Array* array = array_in(problem, text);
  if (array == nullptr || std::ranges::equal(indices_of(text), array->shape, std::less())) {
    return {{}, {text}};
  }
  if (text == array->name) return {array->shape, element_names(text, array->shape)};
  const std::string phase = array->name.substr(0, array->name.rfind('.') + 1);
  Scope scope;
  scope.declare(array->name.substr(phase.size()), "array", array->shape);
  const Tensor names = *scope.select(text.substr(phase.size()));
  Selection selection{names.shape(), {}};
  for (const Expression& name : names.elements()) selection.names.push_back(phase + name.name());
  return selection;
}

std::vector<std::string> elements_of(const Problem& problem, std::span<const std::string> texts) {
  std::vector<std::string> names;
  for (const std::string& text : texts) {
    for (std::string& name : selection_of(problem, text).names) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::pair<std::string, double>> assigned(const Problem& problem,
                                                     const std::string& text,
                                                     const Numbers& values) {
  if (!values.shape.empty() && array_in(problem, text) == nullptr &&
      !problem::declares(problem, text)) {
    throw InputError(problem::unknown_name("array", text, problem::names_of(problem.arrays)));
  }
  Selection selection = selection_of(problem, text);
  std::vector<std::pair<std::string, double>> result;
  try {
    for (const std::size_t offset : broadcast_offsets(values.shape, selection.shape)) {
      result.emplace_back(std::move(selection.names[result.size()]), values.elements[offset]);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("'{:.64}' {}", text, error.what()));
  }
  return result;
}

Numbers parse_numbers(std::string_view text) {
  const Tensor formulas = Scope().expand(parse_expression(text));
  Numbers numbers{formulas.shape(), {}};
  for (const Expression& formula : formulas.elements()) {
    numbers.elements.push_back(problem::evaluate(formula, [](const std::string& name) -> double {
      throw InputError(fmt::format("'{}' is not a number", name));
    }));
  }
  return numbers;
}

}  // namespace etude::arrays
