#include "etude/estimate/output_model.hpp"

#include <algorithm>
#include <array>

namespace etude::estimate {

OutputModel::OutputModel(const ModelTable& model, const OutputSetup& setup,
                         std::pmr::memory_resource* memory)
    : model_(&model),
      function_(setup.function),
      lanes_(function_ == nullptr ? 0
                                  : model.states + model.controls + model.signals + 1 +
                                        function_->outputs + function_->jacobian.size,
             memory) {}

void OutputModel::evaluate(std::span<const double> parameters, const Point& point,
                           std::span<double> values, MutableRows slopes) {
  Lanes* results = lanes_.data();
  for (const std::span<const double> part :
       {point.states.first(model_->states), point.controls.first(model_->controls),
        point.signals.first(model_->signals), std::span(&point.time, 1)}) {
    for (const double value : part) std::ranges::fill((results++)->at, value);
  }
  const Lanes* const input = lanes_.data();
  const std::array outputs{results, results + function_->outputs};
  const Kernel& kernel = slopes.empty() ? function_->values : function_->derivatives;
  kernel(parameters.data(), 1, &input, outputs.data());
  for (int j = 0; j < function_->outputs; ++j) values[j] = results[j].at[0];
  if (slopes.empty()) return;
  std::fill_n(slopes.data, slopes.rows * slopes.columns, 0.0);
  for (int e = 0; e < function_->jacobian.size; ++e) {
    const Entry& entry = function_->jacobian.entries[e];
    slopes[entry.row][entry.column] = outputs[1][e].at[0];
  }
}

}  // namespace etude::estimate
