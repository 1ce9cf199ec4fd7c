#include "etude/solve/warm_memory.hpp"

namespace etude {

WarmMemory::WarmMemory(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory)
    : width_(3 * model.path.variables + model.states + model.path_rules + model.terminal_rules),
      numbers_(1 + static_cast<std::size_t>(max_steps + 1) * width_, memory) {}

std::span<const double> WarmMemory::numbers() const {
  return numbers_.span().first(1 + static_cast<std::size_t>(steps() + 1) * width_);
}

void WarmMemory::assign(std::span<const double> numbers) {
  std::ranges::copy(numbers, numbers_.data());
}

std::span<const double> WarmMemory::take(const Iterate& iterate) {
  const int last = iterate.steps();
  const int variables = iterate.variables();
  const int slots = variables + iterate.model.states;
  numbers_[0] = last;
  const MutableRows kept = rows();
  std::fill_n(kept.data, static_cast<std::size_t>(last + 1) * width_, 0.0);
  for (int k = 0; k <= last; ++k) {
    double* const row = kept[k].data();
    for (int j = 0; j < variables; ++j) row[j] = iterate.path.z(k, j);
    for (int i = 0; k < last && i < iterate.model.states; ++i) {
      row[variables + i] = iterate.dynamics.costates(k, i);
    }
  }
  for (const Row& row : iterate.barriers[0].rows) {
    for (int k = 0; k < last; ++k) {
      kept[k][slots + row.slot] = row.packs[k / simd_width].y[k % simd_width];
    }
  }
  for (const Row& row : iterate.barriers[1].rows) kept[last][slots + row.slot] = row.packs[0].y[0];
  return numbers();
}

void WarmMemory::give(Iterate& iterate, int shift) const {
  const int states = iterate.model.states;
  const int variables = iterate.variables();
  const int slots = variables + states;
  const int last = iterate.steps();
  const Rows kept = rows();
  const Rows running = Rows{kept.data, steps(), width_}.from(shift);
  const Blocks& z = iterate.path.trial;
  for (int k = 0; k < last; ++k) {
    const double* const row = running[k].data();
    for (int j = states; j < variables; ++j) z(k, j) = row[j];
    for (int i = 0; i < states; ++i) iterate.dynamics.costates(k, i) = row[variables + i];
  }
  const int known = std::clamp(steps() - shift, 0, last);
  z.load(kept.from(shift), known + 1, 0, states);
  for (int k = known; k < last; ++k) iterate.dynamics.advance(z, k);

  for (const Row& row : iterate.barriers[0].rows) {
    for (int k = 0; k < last; ++k) {
      row.packs[k / simd_width].y[k % simd_width] = running[k][slots + row.slot];
    }
    each_pack(row, [](Pack& pack, int) { pack.y = keep(pack.active, pack.y); });
  }
  for (const Row& row : iterate.barriers[1].rows)
    row.packs[0].y[0] = kept[steps()][slots + row.slot];
}

}  // namespace etude
