#pragma once

#include <memory_resource>
#include <span>

namespace etude::realtime {

/// The hidden states that remember one control: state `first + j` is its value j + 1 steps ago.
struct ControlMemory {
  int control = 0;
  int first = 0;
  int length = 0;
  bool slewed = false;  ///< `slew()` reads the first of them
};

/// The controls that were in force, for however long each was. Times are in steps.
class CommandHistory {
 public:
  /// It remembers `further` steps more than the memories hold.
  CommandHistory(std::span<const ControlMemory> memories, int controls,
                 std::pmr::memory_resource* memory, int further = 0);

  /// These controls have always been in force.
  void reset(std::span<const double> controls);

  /// It becomes the same as another for the same memories.
  void adopt(const CommandHistory& other);

  /// These have been since the last that were added.
  void add(std::span<const double> controls, double steps);

  [[nodiscard]] std::span<const double> last() const { return last_; }

  /// Fills in the memory states for a step from now. `slew()` sees the last command itself.
  void recall(std::span<double> states) const;

  /// Fills them in as they were for the last `share` of a step, which add() has just been told of.
  void recall_last(double share, std::span<double> states) const;

  /// State j of each memory becomes the mean command from `ago + j + width` to `ago + j` steps ago.
  void write_means(double ago, double width, std::span<double> states) const;

 private:
  [[nodiscard]] std::size_t slot(std::size_t age) const;

  std::span<const ControlMemory> memories_;
  std::pmr::vector<double> last_;
  std::pmr::vector<double> durations_;  ///< a ring; the oldest entry lasts for ever
  std::pmr::vector<double> values_;     ///< a row of controls for each
  std::size_t newest_ = 0;
  std::size_t count_ = 0;
};

}  // namespace etude::realtime
