#pragma once

#include <array>
#include <vector>

#include "etude/realtime/probe.hpp"

namespace etude::realtime {

/// Finds a short way round the obstacles that a plan runs through, heedless of the dynamics: A* on
/// a roadmap of evenly scattered points (Karaman and Frazzoli 2011, PRM*). Its axes are the states
/// that those obstacles depend on. Other states, the signals and the time are the plan's.
class Roadmap {
 public:
  Roadmap(const Probe& probe, std::pmr::memory_resource* memory);

  /// Takes the memory for so many points now, and never more.
  void reserve(int points);

  /// Finds the axes for a plan, which it views from now on. False if nothing is in its way.
  bool survey(const Task& task, Rows plan, std::span<const double> sizes);

  /// In place of that, for `screen` alone: the axes are the states that obstacles depend on.
  void take_axes(const Task& task, std::span<const double> sizes);

  /// Writes a way among so many points, at the plan's pace, with NaN for states that are no axes.
  /// The points reach beyond the plan by `margin` times its length. False if there is none.
  bool find_way(int points, double margin, MutableRows states);

  /// The length of the way that was found, over the plan's.
  [[nodiscard]] double stretch() const { return nodes_[0].length / length_; }

  /// Enables those of the task's obstacles that the states come near, and says whether any was
  /// disabled.
  bool screen(Rows states, std::span<Rule> rules);

 private:
  static constexpr int most_axes = probe_width - 1;
  using Place = std::array<float, most_axes>;  ///< in units of the obstacles' extents

  struct Axis {
    int state;
    double extent;
  };
  struct Node {
    Place place;
    float length;     ///< of the shortest way here so far
    float remaining;  ///< to the goal, in a straight line; negative once the node is settled
    int parent;
  };

  void load(int lane, int step) const;
  [[nodiscard]] double slack(int lane, int step, int row) const;
  void add_axes(int row, int step, std::span<const double> sizes);
  [[nodiscard]] double chord(int row, int step, int state, double size) const;
  [[nodiscard]] Place place_at(int step) const;
  [[nodiscard]] bool is_clear(const Place& from, const Place& to) const;
  Place scatter(int points, double margin);
  bool search(const Place& inverse_reach);
  void write_way(MutableRows states) const;

  const Probe& probe_;
  const Task* task_ = nullptr;
  Rows plan_;
  std::array<Axis, most_axes> axes_{};
  int axis_count_ = 0;
  int first_ = 0;  ///< the steps between which the plan is replaced; both are clear
  int last_ = 0;
  double length_ = 0.0;  ///< of the plan between them
  bool reserved_ = false;
  std::pmr::vector<Node> nodes_;  ///< the goal, the start, then the others
};

}  // namespace etude::realtime
