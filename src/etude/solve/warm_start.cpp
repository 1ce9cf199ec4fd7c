#include "etude/solve/warm_start.hpp"

namespace etude::solve {

WarmStart::WarmStart(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory)
    : variables_(model.path.variables),
      states_(model.states),
      width_(3 * model.path.variables + model.states + std::max(model.path.rules, model.end.rules)),
      numbers_(size_for(max_steps), memory) {}

std::span<const double> WarmStart::numbers() const {
  return numbers_.span().first(size_for(steps()));
}

void WarmStart::assign(std::span<const double> numbers) {
  std::ranges::copy(numbers, numbers_.data());
}

void WarmStart::clear_multipliers() const {
  for (int k = 0; k <= steps(); ++k) std::ranges::fill(rows()[k].subspan(variables_), 0.0);
}

void WarmStart::take(const Iterate& iterate) {
  const int last = iterate.steps();
  const int variables = iterate.variables();
  const int slots = variables + iterate.model.states;
  numbers_[0] = last;
  numbers_[header() - 1] = iterate.smooths_all_kinks ? 1.0 : 0.0;
  for (int j = 0; j < variables; ++j) {
    numbers_[1 + j] = iterate.scaling.is_known(j) ? iterate.scale[j] : 0.0;
    numbers_[1 + variables + j] = iterate.scaling.assumed[j];
  }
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
}

void WarmStart::give_variables(Iterate& iterate, int shift) const {
  const int states = iterate.model.states;
  const int last = iterate.steps();
  const Rows kept = rows();
  const Blocks& z = iterate.path.trial;
  z.load(Rows{kept.data, steps(), width_}.from(shift), last, 0, iterate.variables());
  const int known = std::clamp(steps() - shift, 0, last);
  for (int i = 0; i < states; ++i) z(known, i) = kept[shift + known][i];
  for (int k = known; k < last; ++k) iterate.dynamics.advance(z, k);
}

void WarmStart::give(Iterate& iterate, int shift) const {
  give_variables(iterate, shift);
  iterate.smooths_all_kinks = numbers_[header() - 1] != 0.0;
  for (int j = 0; j < variables_; ++j) {
    iterate.scaling.known[j] = numbers_[1 + j];
    iterate.scaling.assumed[j] = numbers_[1 + variables_ + j];
    iterate.scale[j] = iterate.scaling.size(j);
  }
  const int slots = iterate.variables() + iterate.model.states;
  const int last = iterate.steps();
  const Rows kept = rows();
  const Rows running = Rows{kept.data, steps(), width_}.from(shift);
  for (int k = 0; k < last; ++k) {
    const auto costates = running[k].subspan(iterate.variables());
    for (int i = 0; i < iterate.model.states; ++i) iterate.dynamics.costates(k, i) = costates[i];
  }
  for (const Row& row : iterate.barriers[0].rows) {
    for (int k = 0; k < last; ++k) {
      row.packs[k / simd_width].y[k % simd_width] = running[k][slots + row.slot];
    }
    each_pack(row, [](Pack& pack, int) { pack.y = keep(pack.active, pack.y); });
  }
  for (const Row& row : iterate.barriers[1].rows)
    row.packs[0].y[0] = kept[steps()][slots + row.slot];
}

}  // namespace etude::solve
