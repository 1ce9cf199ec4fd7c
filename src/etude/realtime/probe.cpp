#include "etude/realtime/probe.hpp"

#include <algorithm>
#include <array>

namespace etude::realtime {

Probe::Probe(const ModelTable& table, std::pmr::memory_resource* memory)
    : model(table),
      z(table.path.variables, last_lane(table), memory),
      next(table.states, last_lane(table), memory),
      cost(1, last_lane(table), memory),
      rules(std::max(table.path.rules, table.end.rules), last_lane(table), memory),
      context_(table.signals + 1, last_lane(table), memory) {
  z.zero(probe_width - 1);
}

void Probe::place(const Task& task, int lane, int step) const {
  for (int j = 0; j < model.signals; ++j) context_(lane, j) = task.signals[step][j];
  context_(lane, model.signals) = task.start_time + step * task.parameters[0];
}

void Probe::place_all(const Task& task, int step) const {
  for (int lane = 0; lane < probe_width; ++lane) place(task, lane, step);
}

void Probe::advance(const Task& task) const {
  const std::array<const Lanes*, 2> inputs{z.data(), context_.data()};
  Lanes* const output = next.data();
  model.dynamics.values(task.parameters.data(), probe_width, inputs.data(), &output);
}

void Probe::evaluate(const Task& task, const StageTable& stage) const {
  const std::array<const Lanes*, 2> inputs{z.data(), context_.data()};
  const std::array outputs{cost.data(), rules.data()};
  stage.values(task.parameters.data(), probe_width, inputs.data(), outputs.data());
}

}  // namespace etude::realtime
