#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <string>
#include <vector>

#include "etude/base/matrix.hpp"
#include "etude/problem/problem.hpp"

namespace etude {

/// Whether a plan has a derivative.
enum class Validity : std::uint8_t {
  valid,
  degenerate,  ///< a constraint is only just active; the gradient lies between the one-sided ones
  singular,    ///< the minimum is not strict, and the gradient is given as zero
  unsolved,    ///< there is no optimum, and the gradient is given as zero
};

const char* to_string(Validity validity);

/// Plans as a differentiable function of their starts, parameters, weights and signals, for a batch
/// at a time on all threads. Its const members serve any number of threads.
class Layer {
 public:
  /// The gradient is only as accurate as the plan, so this is tighter than a plan needs.
  static constexpr double default_tolerance = 1e-8;

  /// `names` are parameters and cost weights. Throws InputError.
  Layer(const Problem& problem, std::vector<std::string> names,
        double tolerance = default_tolerance);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  /// A row for each item of a batch. A gradient has the same shape.
  struct Inputs {
    Matrix starts;   ///< the states that users see
    Matrix values;   ///< of the names
    Matrix signals;  ///< one step's, or those of steps 0..N one after another
  };

  struct Item;

  /// A row or an entry for each item. It must not outlive its layer.
  struct Plans {
    Matrix states;  ///< step after step, with zero for what is not finite
    Matrix controls;
    std::vector<Validity> validity;
    std::vector<std::string> messages;  ///< why an item is unsolved
    std::vector<std::shared_ptr<Item>> items;
    bool moving_signals = false;
  };

  /// Each item sets out from the same item of `earlier`, if that has as many. Throws InputError for
  /// inputs of the wrong shape.
  [[nodiscard]] Plans forward(const Inputs& inputs, const Plans* earlier = nullptr) const;

  /// The gradient of a loss by the inputs, from its gradient by the states and the controls.
  [[nodiscard]] Inputs backward(Plans& plans, const Matrix& by_states,
                                const Matrix& by_controls) const;

 private:
  class Batches;
  std::unique_ptr<Batches> batches_;
};

}  // namespace etude
