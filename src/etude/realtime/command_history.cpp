#include "etude/realtime/command_history.hpp"

#include <algorithm>
#include <limits>

namespace etude::realtime {
namespace {

/// Commands that come quicker than this are averaged, which bounds the memory at any loop rate.
constexpr int entries_in_a_step = 16;

std::size_t entries_for(std::span<const ControlMemory> memories, int further) {
  int longest = 0;
  for (const ControlMemory& memory : memories) longest = std::max(longest, memory.length);
  return memories.empty() ? 0 : static_cast<std::size_t>(longest + further + 2) * entries_in_a_step;
}

}  // namespace

CommandHistory::CommandHistory(std::span<const ControlMemory> memories, int controls,
                               std::pmr::memory_resource* memory, int further)
    : memories_(memories),
      last_(controls, memory),
      durations_(entries_for(memories, further), memory),
      values_(durations_.size() * last_.size(), memory) {}

std::size_t CommandHistory::slot(std::size_t age) const {
  return age <= newest_ ? newest_ - age : newest_ + durations_.size() - age;
}

void CommandHistory::reset(std::span<const double> controls) {
  count_ = 0;
  add(controls, 1.0);
}

void CommandHistory::adopt(const CommandHistory& other) {
  std::ranges::copy(other.last_, last_.begin());
  std::ranges::copy(other.durations_, durations_.begin());
  std::ranges::copy(other.values_, values_.begin());
  newest_ = other.newest_;
  count_ = other.count_;
}

void CommandHistory::add(std::span<const double> controls, double steps) {
  if (memories_.empty()) return;
  std::ranges::copy(controls, last_.begin());
  if (steps == 0.0) return;
  if (count_ == 0 || durations_[newest_] * entries_in_a_step >= 1.0) {
    newest_ = slot(durations_.size() - 1);
    count_ = std::min(count_ + 1, durations_.size());
    durations_[newest_] = 0.0;
  }
  durations_[newest_] += steps;
  const double weight = steps / durations_[newest_];
  for (std::size_t i = 0; i < last_.size(); ++i) {
    double& mean = values_[newest_ * last_.size() + i];
    mean = (1.0 - weight) * mean + weight * controls[i];
  }
}

void CommandHistory::write_means(double ago, double width, std::span<double> states) const {
  for (const ControlMemory& memory : memories_) {
    std::size_t age = 0;
    double ended = 0.0;  // how long ago the entry of that age did
    for (int j = 0; j < memory.length; ++j) {
      const double near = ago + j;
      const double far = near + width;
      double sum = 0.0;
      for (;; ended += durations_[slot(age++)]) {
        const double began = age + 1 < count_ ? ended + durations_[slot(age)]
                                              : std::numeric_limits<double>::infinity();
        const double overlap = std::max(std::min(began, far) - std::max(ended, near), 0.0);
        sum += overlap * values_[slot(age) * last_.size() + memory.control];
        if (began >= far) break;
      }
      states[memory.first + j] = sum / width;
    }
  }
}

void CommandHistory::recall(std::span<double> states) const {
  write_means(0.0, 1.0, states);
  for (const ControlMemory& memory : memories_) {
    if (memory.slewed) states[memory.first] = last_[memory.control];
  }
}

void CommandHistory::recall_last(double share, std::span<double> states) const {
  write_means(1.0, share, states);
}

}  // namespace etude::realtime
