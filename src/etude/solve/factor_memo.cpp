#include "etude/solve/factor_memo.hpp"

#include <utility>

namespace etude::solve {
namespace {

std::size_t numbers_for(const ModelTable& model, int steps) {
  if (!model.dynamics.constant_jacobian) return 0;
  return model.dynamics.jacobian.size + model.end.hessian.size +
         static_cast<std::size_t>(steps) * model.path.hessian.size;
}

}  // namespace

FactorMemo::FactorMemo(const Iterate& iterate, int max_steps, std::pmr::memory_resource* memory)
    : iterate_(iterate), numbers_(numbers_for(iterate.model, max_steps), memory) {}

bool FactorMemo::repeats() {
  // A row's weight changes at each iteration.
  const auto has_rows = [](const Barrier& barrier) { return !std::ranges::empty(barrier.rows); };
  if (numbers_.span().empty() || std::ranges::any_of(iterate_.barriers, has_rows)) {
    forget();
    return false;
  }
  bool same = std::exchange(steps_, iterate_.steps()) == iterate_.steps();
  double* kept = numbers_.data();
  const auto take = [&](const Blocks& matrix, int steps) {
    for (int k = 0; k < steps; ++k) {
      const double* entry = &matrix(k, 0);
      for (int e = 0; e < matrix.rows(); ++e, ++kept, entry += block_steps) {
        if (same && *kept == *entry) continue;
        same = false;
        *kept = *entry;
      }
    }
  };
  take(iterate_.dynamics.jacobian, 1);
  take(iterate_.end.hessian, 1);
  take(iterate_.path.hessian, steps_);
  return same;
}

}  // namespace etude::solve
