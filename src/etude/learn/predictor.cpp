#include "etude/learn/predictor.hpp"

#include <algorithm>

#include "etude/learn/output_states.hpp"
#include "etude/learn/smooth_inputs.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/transform.hpp"

namespace etude::learn {

std::vector<int> places_of(const Model& model, const Structure& structure) {
  const std::vector<std::string> names = compile::parameter_names(model.problem());
  std::vector<int> places;
  for (const Coefficient& coefficient : structure.coefficients) {
    places.push_back(static_cast<int>(std::ranges::find(names, coefficient.name) - names.begin()));
  }
  return places;
}

Predictor::Predictor(Structure structure)
    : structure_(std::move(structure)),
      model_(with_output_states(for_logs(structure_.problem)), {.solver = false}),
      outputs_(static_cast<int>(problem::output_names(structure_.problem).size())),
      places_(places_of(model_, structure_)) {
  const Problem& problem = model_.problem();
  const std::vector<Coefficient>& coefficients = structure_.coefficients;
  start_ = make_start(problem).states;
  start_by_coefficient_.setZero(std::ssize(coefficients), states());
  for (int c = 0; c < std::ssize(coefficients); ++c) {
    const auto state = std::ranges::find(problem.states, coefficients[c].start_of);
    if (state != problem.states.end()) start_by_coefficient_(c, state - problem.states.begin()) = 1;
  }
  const std::vector<Expression> next = problem::next_states(problem);
  for (const bool residual : {false, true}) {
    std::vector<std::string> names;
    std::vector<int> indices;
    for (int c = 0; c < std::ssize(coefficients); ++c) {
      if (structure_.groups[coefficients[c].group].residual != residual) continue;
      names.push_back(coefficients[c].name);
      indices.push_back(c);
    }
    if (names.empty()) continue;
    Part part{compile::Function(problem, next, names), {}, residual};
    for (const Entry& entry : part.function.pattern()) {
      part.entries.push_back({entry.row, indices[entry.column]});
    }
    parts_.push_back(std::move(part));
  }
}

Predictor::Setting Predictor::at(const Vector& values) const {
  Setting setting{{model_.parameters().begin(), model_.parameters().end()}, start_};
  for (int c = 0; c < values.size(); ++c) {
    setting.parameters[places_[c]] = values[c];
    if (!structure_.coefficients[c].start_of.empty()) {
      setting.start += values[c] * start_by_coefficient_.row(c).transpose();
    }
  }
  return setting;
}

}  // namespace etude::learn
