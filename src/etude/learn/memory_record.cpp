#include "etude/learn/memory_record.hpp"

#include <cmath>

#include "etude/problem/hidden_states.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/problem/transform.hpp"

namespace etude::learn {
namespace {

/// Rises whenever the numbers, or the features that they weigh, change their meaning.
constexpr double edition = 5;

/// Calls `visit` on each field, in the stored order.
template <class Visit>
void each_field(Memory& memory, Visit visit) {
  const auto all = [&](auto&... fields) { (visit(fields), ...); };
  Knowledge& known = memory.knowledge;
  all(memory.seen, memory.first, memory.fitted, memory.samples, memory.suspects, memory.set_aside,
      memory.lowest, memory.highest, known.level, known.refinement.substeps,
      known.refinement.implicit, known.refinement.root_iterations);
  for (Scales* scales : {&known.scales, &known.basis}) {
    all(scales->centre, scales->spread, scales->rate, scales->noise, scales->controls,
        scales->peaks, scales->low, scales->high, scales->segment, scales->duration);
  }
  for (Fit* fit : {&known.plain, &known.full}) {
    all(fit->values, fit->relevance, fit->noise.process, fit->noise.measurement, fit->noise.start,
        fit->tempering, fit->damping, fit->polishing, fit->support, fit->borrowed, fit->low,
        fit->high, fit->draws);
  }
}

bool has_sizes(const Problem& problem, const Scales& scales) {
  const auto states = std::ssize(problem.states) + std::ssize(problem::output_names(problem));
  return scales.low.size() == states && scales.high.size() == states &&
         scales.segment >= shortest_segment && scales.segment <= longest_segment &&
         scales.centre.size() == states && scales.spread.size() == states &&
         scales.rate.size() == states && scales.noise.size() == states &&
         scales.controls.size() == std::ssize(problem.controls) &&
         scales.peaks.size() == scales.controls.size();
}

bool has_sizes(const Structure& structure, const Fit& fit) {
  const auto coefficients = std::ssize(structure.coefficients);
  const auto groups = std::ssize(structure.groups);
  const Problem problem = problem::with_control_memory(structure.problem);
  const auto visible = problem::visible_count(problem) + std::ssize(problem::output_names(problem));
  return fit.values.size() == coefficients && fit.values.allFinite() &&
         fit.relevance.size() == groups && fit.support.size() == groups && fit.refined() &&
         fit.draws.cols() == coefficients && fit.low.size() == structure.own &&
         fit.borrowed.size() == structure.own && fit.high.size() == fit.low.size() &&
         fit.noise.process.size() == visible && fit.noise.measurement.size() == visible &&
         fit.noise.start.size() == visible + problem.hidden_states;
}

bool suits(const Memory& memory, const Problem& problem) {
  const Knowledge& known = memory.knowledge;
  if (memory.first < 0 || memory.suspects < 0 || memory.first + memory.suspects > memory.seen) {
    return false;
  }
  if (known.refinement.substeps < 1 || known.refinement.root_iterations < 1) return false;
  if (!known.plain.begun()) return !known.full.begun() && known.level == ModelLevel::given;
  if (!has_sizes(problem, known.scales) || !has_sizes(plain_structure(problem), known.plain) ||
      memory.lowest.size() != known.scales.controls.size() ||
      memory.highest.size() != memory.lowest.size()) {
    return false;
  }
  if (!known.full.begun()) return known.level != ModelLevel::parts;
  return has_sizes(problem, known.basis) &&
         has_sizes(full_structure(problem, known.basis), known.full);
}

}  // namespace

Vector to_numbers(Memory memory) {
  std::vector<double> numbers{edition};
  each_field(memory, [&]<class T>(const T& field) {
    if constexpr (std::is_same_v<T, Matrix>) {
      numbers.insert(numbers.end(),
                     {static_cast<double>(field.rows()), static_cast<double>(field.cols())});
      numbers.insert(numbers.end(), field.data(), field.data() + field.size());
    } else if constexpr (requires { field.size(); }) {
      numbers.push_back(static_cast<double>(field.size()));
      numbers.insert(numbers.end(), field.begin(), field.end());
    } else {
      numbers.push_back(static_cast<double>(field));
    }
  });
  return Eigen::Map<const Vector>(numbers.data(), std::ssize(numbers));
}

std::optional<Memory> memory_from(const Vector& numbers, const Problem& problem) {
  Eigen::Index place = 0;
  bool sound = true;
  const auto next = [&] {
    sound = sound && place < numbers.size();
    return sound ? numbers[place++] : 0.0;
  };
  const auto whole = [&](double most) {
    const double value = next();
    sound = sound && value >= 0 && value <= most;
    return sound ? static_cast<int>(value) : 0;
  };
  if (next() != edition) return std::nullopt;
  Memory memory;
  each_field(memory, [&]<class T>(T& field) {
    if constexpr (std::is_same_v<T, std::set<int>>) {
      for (int left = whole(numbers.size()); left > 0; --left) field.insert(whole(1e9));
    } else if constexpr (std::is_same_v<T, Matrix>) {
      const int rows = whole(numbers.size());
      const std::size_t most_columns = numbers.size() / std::max(rows, 1);
      field.resize(rows, whole(most_columns));
      for (double& value : std::span(field.data(), field.size())) value = next();
    } else if constexpr (requires { field.size(); }) {
      field.resize(whole(numbers.size()));
      for (double& value : field) value = next();
    } else if constexpr (std::is_same_v<T, double>) {
      field = next();
    } else {
      field =
          static_cast<T>(whole(std::is_enum_v<T> ? static_cast<double>(ModelLevel::parts) : 1e9));
    }
  });
  if (!sound || place != numbers.size() || !suits(memory, problem)) return std::nullopt;
  return memory;
}

}  // namespace etude::learn
