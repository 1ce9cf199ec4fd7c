#include "etude/realtime/roadmap.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/solve/constraints.hpp"
#include "etude/solve/obstacles.hpp"

namespace etude::realtime {
namespace {

constexpr float unreached = std::numeric_limits<float>::infinity();

/// A point is joined to about this many others. More find narrower gaps, and take longer.
constexpr double neighbours = 24.0;

/// Halton's sequence, which fills a box more evenly than chance does.
double halton(int index, int axis) {
  constexpr std::array bases{2, 3, 5, 7, 11, 13, 17};
  double value = 0.0;
  for (double digit = 1.0 / bases[axis]; index > 0; index /= bases[axis], digit /= bases[axis]) {
    value += digit * (index % bases[axis]);
  }
  return value;
}

template <class Place>
float distance_between(const Place& a, const Place& b) {
  float sum = 0.0F;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(sum);
}

}  // namespace

Roadmap::Roadmap(const Probe& probe, std::pmr::memory_resource* memory)
    : probe_(probe), nodes_(memory) {}

void Roadmap::reserve(int points) {
  nodes_.reserve(points);
  reserved_ = true;
}

void Roadmap::load(int lane, int step) const {
  probe_.place(*task_, lane, step);
  for (int i = 0; i < plan_.columns; ++i) probe_.z(lane, i) = plan_[step][i];
}

// The end's rows hold all the obstacles.
double Roadmap::slack(int lane, int step, int row) const {
  const RuleInfo& info = probe_.model.end.rule_info[row];
  if (!solve::is_obstacle(probe_.model, info) || !solve::rule_of(*task_, info.rule).enabled)
    return infinity;
  return probe_.rules(lane, row) - solve::margin_of(*task_, step, info.rule);
}

// How far a state must move, one way plus the other, to leave an obstacle. A side without an end
// counts as the other does, and without either it is the state's size.
double Roadmap::chord(int row, int step, int state, double size) const {
  constexpr int octaves = 24;  // to either side of the size, which may be far off
  std::array<double, 2> sides{};
  for (int side = 0; side < 2; ++side) {
    const double unit = side == 0 ? size : -size;
    for (int rung = -2 * octaves; rung < 2 * octaves && sides[side] == 0.0; rung += probe_width) {
      for (int lane = 0; lane < probe_width; ++lane) {
        load(lane, step);
        probe_.z(lane, state) += unit * std::exp2(0.5 * (rung + lane));
      }
      probe_.evaluate(*task_, probe_.model.end);
      for (int lane = probe_width - 1; lane >= 0; --lane) {
        if (slack(lane, step, row) >= 0.0) sides[side] = size * std::exp2(0.5 * (rung + lane));
      }
    }
  }
  const auto [shorter, longer] = std::minmax(sides[0], sides[1]);
  return longer == 0.0 ? size : longer + (shorter == 0.0 ? longer : shorter);
}

void Roadmap::add_axes(int row, int step, std::span<const double> sizes) {
  const Pattern& pattern = probe_.model.end.rule_gradients;
  for (const Entry& entry : std::span(pattern.entries, pattern.size)) {
    const auto known = std::span(axes_).first(axis_count_);
    if (entry.column != row || axis_count_ == most_axes ||
        std::ranges::count(known, entry.row, &Axis::state) > 0) {
      continue;
    }
    axes_[axis_count_++] = {entry.row, chord(row, step, entry.row, sizes[entry.row])};
  }
}

// The axes are those of the obstacle that the plan is in for the most steps on end, measured from
// the middle of that stretch.
bool Roadmap::survey(const Task& task, Rows plan, std::span<const double> sizes) {
  task_ = &task;
  plan_ = plan;
  axis_count_ = 0;
  first_ = last_ = -1;
  struct Stretch {
    int row = -1;
    int first = 0;
    int steps = 0;
  } longest, present;
  for (int k = 0; k <= task.steps; ++k) {
    const int lane = k % probe_width;
    for (int i = 0; lane == 0 && i < probe_width; ++i) load(i, std::min(k + i, task.steps));
    if (lane == 0) probe_.evaluate(task, probe_.model.end);
    int row = present.row >= 0 && slack(lane, k, present.row) < 0.0 ? present.row : -1;
    for (int other = 0; row < 0 && other < probe_.model.end.rules; ++other) {
      if (slack(lane, k, other) < 0.0) row = other;
    }
    if (row != present.row) present = {row, k};
    if (row >= 0 && ++present.steps > longest.steps) longest = present;
    if (row < 0 && first_ < 0) first_ = k;
    if (row < 0) last_ = k;
  }
  if (longest.row < 0 || first_ == last_) return false;
  add_axes(longest.row, longest.first + longest.steps / 2, sizes);
  length_ = 0.0;
  for (int k = first_; k < last_; ++k) length_ += distance_between(place_at(k), place_at(k + 1));
  return length_ > 0.0;
}

void Roadmap::take_axes(const Task& task, std::span<const double> sizes) {
  constexpr double extent_per_size =
      0.02;  // more keeps more obstacles, and less screens more often
  task_ = &task;
  axis_count_ = 0;
  const StageTable& end = probe_.model.end;
  for (const auto [state, row] : std::span(end.rule_gradients.entries, end.rule_gradients.size)) {
    if (axis_count_ < most_axes && solve::is_obstacle(probe_.model, end.rule_info[row]) &&
        std::ranges::count(std::span(axes_).first(axis_count_), state, &Axis::state) == 0) {
      axes_[axis_count_++] = {state, extent_per_size * sizes[state]};
    }
  }
}

Roadmap::Place Roadmap::place_at(int step) const {
  Place place{};
  for (int i = 0; i < axis_count_; ++i) {
    const auto [state, extent] = axes_[i];
    place[i] = static_cast<float>((plan_[step][state] - plan_[first_][state]) / extent);
  }
  return place;
}

// It is tested as finely as the plan is. A place stands for the step that is as far along.
bool Roadmap::is_clear(const Place& from, const Place& to) const {
  const float gone = distance_between(from, nodes_[1].place);
  const float progress =
      gone > 0.0F ? gone / (gone + distance_between(from, nodes_[0].place)) : 0.0F;
  const int step = first_ + static_cast<int>(progress * static_cast<float>(last_ - first_));
  const double samples = distance_between(from, to) / length_ * (last_ - first_);
  const int blocks = 1 + static_cast<int>(samples) / probe_width;
  for (int lane = 0; lane < probe_width; ++lane) load(lane, step);
  for (int block = 0; block < blocks; ++block) {
    for (int lane = 0; lane < probe_width; ++lane) {
      const double share = (lane * blocks + block + 1.0) / (blocks * probe_width);
      for (int i = 0; i < axis_count_; ++i) {
        const auto [state, extent] = axes_[i];
        probe_.z(lane, state) =
            plan_[first_][state] + extent * (from[i] + share * (to[i] - from[i]));
      }
    }
    probe_.evaluate(*task_, probe_.model.end);
    for (int row = 0; row < probe_.model.end.rules; ++row) {
      int least = 0;
      for (int lane = 1; lane < probe_width; ++lane) {
        if (probe_.rules(lane, row) < probe_.rules(least, row)) least = lane;
      }
      if (slack(least, step, row) < 0.0) return false;
    }
  }
  return true;
}

// Returns one over how far a point's neighbours may lie along each axis.
Roadmap::Place Roadmap::scatter(int points, double margin) {
  nodes_.assign(points, {.length = unreached, .parent = -1});
  Place inverse_reach{};
  const double reach =
      0.5 * std::pow(neighbours / points, 1.0 / axis_count_) * std::pow(axis_count_, 0.25);
  for (int i = 0; i < axis_count_; ++i) {
    const auto [state, extent] = axes_[i];
    double low = infinity;
    double high = -infinity;
    for (int k = first_; k <= last_; ++k) {
      low = std::min(low, plan_[k][state] - margin * length_ * extent);
      high = std::max(high, plan_[k][state] + margin * length_ * extent);
    }
    if (!task_->lower.empty()) low = std::max(low, task_->lower[last_][state]);
    if (!task_->upper.empty()) high = std::min(high, task_->upper[last_][state]);
    for (int n = 2; n < points; ++n) {
      const double value = low + halton(n, i) * (high - low);
      nodes_[n].place[i] = static_cast<float>((value - plan_[first_][state]) / extent);
    }
    inverse_reach[i] = static_cast<float>(extent / (reach * (high - low)));
  }
  nodes_[0].place = place_at(last_);
  nodes_[1].length = 0.0F;
  for (Node& node : nodes_) node.remaining = distance_between(node.place, nodes_[0].place);
  return inverse_reach;
}

bool Roadmap::search(const Place& inverse_reach) {
  for (int current = 1; current != 0;) {
    nodes_[current].remaining = -1.0F;
    const Node from = nodes_[current];
    int best = -1;
    float shortest = unreached;
    for (int n = 0; n < std::ssize(nodes_); ++n) {
      Node& node = nodes_[n];
      if (node.remaining < 0.0F) continue;
      float apart = 0.0F;
      for (int i = 0; i < axis_count_; ++i) {
        const float offset = (node.place[i] - from.place[i]) * inverse_reach[i];
        apart += offset * offset;
      }
      const float length =
          apart < 1.0F ? from.length + distance_between(from.place, node.place) : unreached;
      if (length < node.length && is_clear(from.place, node.place)) {
        node.length = length;
        node.parent = current;
      }
      if (node.length + node.remaining >= shortest) continue;
      shortest = node.length + node.remaining;
      best = n;
    }
    if (best < 0) return false;
    current = best;
  }
  return true;
}

void Roadmap::write_way(MutableRows states) const {
  for (int k = 0; k < states.rows; ++k) {
    std::ranges::fill(states[k], std::numeric_limits<double>::quiet_NaN());
    for (int i = 0; i < axis_count_; ++i) {
      states[k][axes_[i].state] = plan_[std::clamp(k, first_, last_)][axes_[i].state];
    }
  }
  const Node* to = nodes_.data();
  double planned = length_;
  for (int k = last_ - 1; k > first_; --k) {
    planned -= distance_between(place_at(k), place_at(k + 1));
    const double length = planned / length_ * nodes_[0].length;
    while (to->parent != 1 && nodes_[to->parent].length > length) to = &nodes_[to->parent];
    const Node& from = nodes_[to->parent];
    const double share = (length - from.length) / (to->length - from.length);
    for (int i = 0; i < axis_count_; ++i) {
      const auto [state, extent] = axes_[i];
      const double place = from.place[i] + share * (to->place[i] - from.place[i]);
      states[k][state] = plan_[first_][state] + extent * place;
    }
  }
}

// Near is within an extent, to first order. A lane beside the first is moved along each axis.
bool Roadmap::screen(Rows states, std::span<Rule> rules) {
  constexpr double nudge = 1e-2;
  plan_ = states;
  bool is_wider = false;
  for (int k = 1; k < states.rows; ++k) {
    for (int lane = 0; lane < probe_width; ++lane) load(lane, k);
    for (int i = 0; i < axis_count_; ++i)
      probe_.z(i + 1, axes_[i].state) += nudge * axes_[i].extent;
    probe_.evaluate(*task_, probe_.model.end);
    for (int row = 0; row < probe_.model.end.rules; ++row) {
      const double room = slack(0, k, row);
      if (room == infinity) continue;
      double change = 0.0;
      for (int i = 1; i <= axis_count_; ++i) change += std::abs(slack(i, k, row) - room) / nudge;
      Rule& rule = rules[probe_.model.end.rule_info[row].rule];
      if (rule.enabled || room > change) continue;
      rule.enabled = true;
      is_wider = true;
    }
  }
  return is_wider;
}

bool Roadmap::find_way(int points, double margin, MutableRows states) {
  if (reserved_ && points > static_cast<int>(nodes_.capacity())) return false;
  if (!search(scatter(points, margin))) return false;
  write_way(states);
  return true;
}

}  // namespace etude::realtime
