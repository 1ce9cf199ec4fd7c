#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace etude::problem {

/// A number for each node of a formula, by its id. A robot's formulas have tens of thousands of
/// nodes and are walked a hundred times, so this allocates nothing for each.
class NodeIndex {
 public:
  static constexpr int absent = -1;

  /// It is `absent` at first. The reference lasts until the next call.
  int& operator[](const void* id) {
    if (2 * count_ >= slots_.size()) {
      for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
        if (old.id != nullptr) find(old.id) = old;
      }
    }
    Slot& slot = find(id);
    count_ += slot.id == nullptr ? 1 : 0;
    slot.id = id;
    return slot.number;
  }

 private:
  struct Slot {
    const void* id = nullptr;
    int number = absent;
  };

  // Multiplying by 2^64 over the golden ratio spreads an address over the high bits.
  Slot& find(const void* id) {
    Slot* const slots = slots_.data();
    const std::uint64_t last = slots_.size() - 1;
    std::uint64_t at =
        reinterpret_cast<std::uintptr_t>(id) * 0x9E3779B97F4A7C15U >> std::countl_zero(last);
    while (slots[at].id != nullptr && slots[at].id != id) at = (at + 1) & last;
    return slots[at];
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::size_t count_ = 0;
};

}  // namespace etude::problem
