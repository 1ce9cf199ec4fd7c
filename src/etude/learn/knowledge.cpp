#include "etude/learn/knowledge.hpp"

#include <algorithm>
#include <cmath>

#include "etude/problem/hidden_states.hpp"
#include "etude/problem/outputs.hpp"

namespace etude::learn {

bool Knowledge::exact() const {
  return plain.begun() &&
         (plain.noise.process.cwiseSqrt().array() < 2 * resolution * scales.spread.array()).all();
}

Structure Knowledge::structure(Problem problem, bool with_parts) const {
  problem.refinement = refinement;
  return with_parts ? full_structure(problem, basis) : plain_structure(problem);
}

Vector Knowledge::values(const Structure& structure) const {
  Vector result = structure.each(&Coefficient::centre);
  const Eigen::Index fitted = std::min(result.size(), fit().values.size());
  if (level != ModelLevel::given) result.head(fitted) = fit().values.head(fitted);
  return result;
}

Problem learned_model(const Problem& problem, const Knowledge& knowledge, bool with_parts) {
  if (!knowledge.plain.begun()) return problem;
  const bool parts = with_parts && knowledge.level == ModelLevel::parts;
  const Structure structure = knowledge.structure(problem, parts);
  const Fit& fit = parts ? knowledge.full : knowledge.plain;
  const Vector values = with_parts ? knowledge.values(structure) : fit.values;
  return with_noise(structure.pruned(values, knowledge.scales), fit.noise, knowledge.scales);
}

Problem with_noise(Problem problem, const Noise& noise, const Scales& scales) {
  const std::vector<std::string> states = problem::visible_names(problem);
  for (int i = 0; i < std::ssize(states); ++i) {
    const std::string& state = states[i];
    problem.process_noise.try_emplace(state, std::sqrt(noise.process[i] / problem.dt()));
    // Noise that is small beside the model's own error is not worth a filter.
    if (scales.noise[i] * scales.noise[i] > noise.process[i] / 2) {
      problem.measurement_noise.try_emplace(state, scales.noise[i]);
    }
  }
  // Nothing depends on an output, so all that is wrong with it is its sensor's noise.
  const double pushes = 1 + scales.segment * scales.segment / 12.0;  // as innovations.cpp has them
  for (auto i = std::ssize(states); const std::string& output : problem::output_names(problem)) {
    const double variance = noise.measurement[i] + pushes * noise.process[i];
    problem.measurement_noise.try_emplace(output, std::sqrt(variance));
    ++i;
  }
  return problem;
}

}  // namespace etude::learn
