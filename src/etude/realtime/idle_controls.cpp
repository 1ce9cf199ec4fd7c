#include "etude/realtime/idle_controls.hpp"

#include <cmath>

namespace etude::realtime {
namespace {

// Other values are tried on a ladder to either side, whose rungs are a factor of the root of two
// apart. It spans the control's bounds, and without them its size, which may be a mere assumption.
constexpr int bounded_rungs = 16;
constexpr int unbounded_rungs = 64;
constexpr double lowest_rung = 1.0 / 128;

/// Of the cost: a smaller promise is not worth another run.
constexpr double least_promise = 1e-2;

/// A control's column of the Jacobian, as a range of the pattern's entries.
struct ControlColumn {
  int variable;
  int first;
  int last;
};

template <class Body>
void each_control_column(const ModelTable& model, const Body& body) {
  const Pattern& pattern = model.dynamics.jacobian;
  for (int last = pattern.size; last > 0 && pattern.entries[last - 1].column >= model.states;) {
    const int variable = pattern.entries[last - 1].column;
    int first = last - 1;
    while (first > 0 && pattern.entries[first - 1].column == variable) --first;
    body(ControlColumn{variable, first, last});
    last = first;
  }
}

/// Calls `body(step)` where the control moves no state.
template <class Body>
void each_idle_step(const solve::Iterate& solution, const ControlColumn& column, const Body& body) {
  using math::Simd;
  for (int k = 0; k < solution.steps(); k += math::simd_width) {
    Simd effect{};
    for (int e = column.first; e < column.last; ++e) {
      effect += math::abs(solution.dynamics.jacobian[k][e]);
    }
    if (math::max_of(-effect) < 0.0) continue;
    for (int lane = 0; lane < math::simd_width && k + lane < solution.steps(); ++lane) {
      if (effect[lane] == 0.0) body(k + lane);
    }
  }
}

struct Alternative {
  double value;       ///< the nearest that acts and lowers the Hamiltonian, or else the present one
  double gain = 0.0;  ///< the most that any lowers it by
};

Alternative climb_ladder(const solve::Iterate& solution, const Probe& probe, int variable, int k) {
  const Task& task = solution.task();
  const double present = solution.path.z(k, variable);
  const double low = task.lower.empty() ? -infinity : task.lower[k][variable];
  const double high = task.upper.empty() ? infinity : task.upper[k][variable];
  const bool bounded = high - low < solve::remote_bound;
  const double unit = lowest_rung * (bounded ? high - low : solution.scale[variable]);
  probe.place_all(task, k);
  for (int j = 0; j < solution.variables(); ++j) {
    probe.z.fill(j, probe_width, solution.path.z(k, j));
  }
  const auto motion_cost = [&](int lane) {
    double sum = 0.0;
    for (int i = 0; i < probe.model.states; ++i) {
      sum += solution.dynamics.costates(k, i) * (probe.next(lane, i) - solution.path.z(k + 1, i));
    }
    return sum;
  };
  probe.advance(task);
  probe.evaluate(task, probe.model.path);
  const double present_motion = motion_cost(0);
  const double present_cost = probe.cost(0, 0);
  Alternative best{present};
  for (int rung = 0; rung < (bounded ? bounded_rungs : unbounded_rungs); rung += probe_width / 2) {
    for (int lane = 0; lane < probe_width; ++lane) {
      const int height = rung + lane / 2;
      const double offset = (lane % 2 == 0 ? unit : -unit) * std::exp2(0.5 * height);
      probe.z(lane, variable) = std::clamp(present + offset, low, high);
    }
    probe.advance(task);
    probe.evaluate(task, probe.model.path);
    for (int lane = 0; lane < probe_width; ++lane) {
      const double by_motion = present_motion - motion_cost(lane);
      const double gain = by_motion + task.running_scale * (present_cost - probe.cost(lane, 0));
      if (!(by_motion > 0.0 && gain > best.gain)) continue;
      best = {best.gain > 0.0 ? best.value : probe.z(lane, variable), gain};
    }
  }
  return best;
}

}  // namespace

// Of each control, only the idle step with the largest costates is tried.
bool has_wasted_control(const solve::Iterate& solution, const Probe& probe) {
  bool wasted = false;
  each_control_column(probe.model, [&](const ControlColumn& column) {
    int step = 0;
    int idle_steps = 0;
    double most = 0.0;
    each_idle_step(solution, column, [&](int k) {
      double worth = 0.0;
      for (int e = column.first; e < column.last; ++e) {
        const int i = probe.model.dynamics.jacobian.entries[e].row;
        worth += solution.scale[i] * std::abs(solution.dynamics.costates(k, i));
      }
      ++idle_steps;
      if (worth > most) step = k;
      most = std::max(most, worth);
    });
    if (wasted || most == 0.0) return;
    const double promise = idle_steps * climb_ladder(solution, probe, column.variable, step).gain;
    wasted =
        promise > least_promise * std::max(std::abs(solution.cost()), solution.scales.gradient);
  });
  return wasted;
}

bool is_cut_off(const solve::Iterate& solution) {
  const Pattern& pattern = solution.model.dynamics.jacobian;
  const solve::Dynamics& dynamics = solution.dynamics;
  for (int e = pattern.size - 1; e >= 0 && pattern.entries[e].column >= solution.model.states;
       --e) {
    for (int k = 0; k < solution.steps(); ++k) {
      if (dynamics.jacobian(k, e) * dynamics.costates(k, pattern.entries[e].row) != 0.0)
        return false;
    }
  }
  for (int i = 0; i < solution.model.states; ++i) {
    if (solution.largest(solution.path, dynamics.costates, i) > 0.0) return true;
  }
  return false;
}

void engage_controls(const solve::Iterate& solution, const Probe& probe, MutableRows controls) {
  each_control_column(probe.model, [&](const ControlColumn& column) {
    each_idle_step(solution, column, [&](int k) {
      controls[k][column.variable - probe.model.states] =
          climb_ladder(solution, probe, column.variable, k).value;
    });
  });
}

}  // namespace etude::realtime
