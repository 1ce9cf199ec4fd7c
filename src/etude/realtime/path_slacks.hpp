#pragma once

#include <memory_resource>

#include "etude/math/blocks.hpp"
#include "etude/realtime/row_store.hpp"
#include "etude/realtime/uncertainty.hpp"
#include "etude/solve/model_table.hpp"
#include "etude/solve/task.hpp"

namespace etude::realtime {

/// A plan's states at steps 0..N, and its controls.
struct TrajectoryView {
  Rows states;
  Rows controls;

  [[nodiscard]] TrajectoryView from(int step) const {
    return {states.from(step), controls.from(step)};
  }
};

/// The path constraints along a trajectory, for several steps at once.
class PathSlacks {
 public:
  /// `parameters` is their number.
  PathSlacks(const ModelTable& model, int max_steps, std::size_t parameters,
             std::pmr::memory_resource* memory);

  /// The slacks at steps 0..N, with a row for each of the path stage's rules.
  const math::Blocks& evaluate(const Task& task, const TrajectoryView& trajectory);

  /// The margins, by step and rule, that keep the hard inequalities near `trajectory` true while
  /// all that is uncertain strays as far as it may. False if they are all zero.
  bool find_margins(const Task& task, const TrajectoryView& trajectory,
                    const Uncertainty& uncertainty, RowStore& margins);

 private:
  /// One of the kernel's inputs, whose first `count` rows stray.
  struct Input {
    const math::Blocks& planned;
    const math::Blocks& moved;
    int count;
  };

  void evaluate_moved(const Task& task, const Input& input);
  void find_slopes(const Task& task, const Input& input, Rows radii);
  void find_margin(const Task& task, const Input& input, int rule);
  void add_margins(const Task& task, const Input& input, Rows radii);
  void add_margins(const Task& task, const ParameterInterval& interval);
  void add_margin(const Task& task, int row) const;
  void evaluate_at(const Task& task, const math::Blocks& variables, const math::Blocks& context,
                   const math::Blocks& slacks) const;

  const ModelTable* model_;
  math::Blocks variables_;
  math::Blocks context_;  ///< signals, then time
  math::Blocks moved_variables_;
  math::Blocks moved_context_;
  math::Blocks radii_;
  math::Blocks costs_;
  math::Blocks slacks_;
  math::Blocks moved_slacks_;
  math::Blocks slopes_;  ///< for each rule and row that strays: the slack's change over one radius
  math::Blocks margin_;
  math::Blocks sums_;  ///< of each row's margins
  std::pmr::vector<double> parameters_;
};

}  // namespace etude::realtime
