#pragma once

#include <cstdint>

#include "etude/solve/constraints.hpp"

// Ways to ease a task that could not be solved. Each leaves the task viewing `room`, which has a
// place for each of its rules, and which it may view already.

namespace etude::realtime {

/// Flags each path rule that reads no visible state, as a limit on `slew()` does.
inline void find_command_limits(const ModelTable& model, int visible_states,
                                std::span<std::uint8_t> flags) {
  std::fill_n(flags.begin(), model.path_rules, 1);
  const Pattern& gradients = model.path.rule_gradients;
  for (const auto [variable, row] : std::span(gradients.entries, gradients.size)) {
    const int rule = model.path.rule_info[row].rule;
    if (rule >= 0 && variable < visible_states) flags[rule] = 0;
  }
}

/// Leaves out the rules whose index `is_dropped`.
template <class Predicate>
void drop_rules(Task& task, std::span<Rule> room, const Predicate& is_dropped) {
  for (int i = 0; i < std::ssize(room); ++i) {
    room[i] = solve::rule_of(task, i);
    if (is_dropped(i)) room[i].enabled = false;
  }
  task.rules = room;
}

/// A first guess can be caught behind an obstacle, which is then a wall to stop at. From a plan
/// that was made without it and goes through it, it is something to be pushed off.
inline void drop_path_rules(Task& task, std::span<Rule> room, const ModelTable& model) {
  drop_rules(task, room, [&](int rule) { return rule < model.path_rules; });
}

/// Lets each rule be broken at `price(index)` per unit and step, unless it costs less already. It
/// is an exact penalty: above the rule's multiplier, a rule that can be met still is (Nocedal and
/// Wright, Numerical Optimization, theorem 17.3).
template <class Price>
void soften_rules(Task& task, std::span<Rule> room, const Price& price) {
  for (int i = 0; i < std::ssize(room); ++i) {
    room[i] = {solve::rule_of(task, i).enabled,
               std::min(solve::rule_of(task, i).penalty, price(i))};
  }
  task.rules = room;
}

}  // namespace etude::realtime
