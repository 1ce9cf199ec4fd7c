#pragma once

#include "etude/math/blocks.hpp"
#include "etude/solve/model_table.hpp"
#include "etude/solve/task.hpp"

namespace etude::realtime {

inline constexpr int probe_width = 8;

/// Evaluates a model at so many unrelated points at once, one in each lane.
class Probe {
 public:
  Probe(const ModelTable& table, std::pmr::memory_resource* memory);

  /// Gives a lane the signals and the time of a step.
  void place(const Task& task, int lane, int step) const;
  void place_all(const Task& task, int step) const;

  /// Fills `next`.
  void advance(const Task& task) const;

  /// Fills `cost` and `rules`, with those of the path or of the end.
  void evaluate(const Task& task, const StageTable& stage) const;

  const ModelTable& model;
  math::Blocks z;  ///< states, then controls
  math::Blocks next;
  math::Blocks cost;
  math::Blocks rules;

 private:
  math::Blocks context_;
};

/// For the Blocks of a probe. A model with one minimum is never probed.
inline int last_lane(const ModelTable& model) {
  return model.has_one_minimum() ? math::Blocks::alike : probe_width - 1;
}

}  // namespace etude::realtime
