#include "etude/compile/kernel.hpp"

#include <algorithm>

#include "etude/compile/schedule.hpp"
#include "etude/solve/model_table.hpp"

namespace etude::compile {
namespace {

/// Stores for the values that steps share: those that are computed, and are not wide, but are used
/// by a wide one or are outputs.
std::vector<Store> shared_stores(std::span<const Store> stores) {
  Values roots;
  for (const Store& store : stores) roots.push_back(store.value);
  if (roots.empty()) return {};
  Graph& graph = *roots.front().graph;
  std::vector<int> shared;
  const auto consider = [&](int id) {
    if (!graph[id].wide && operand_count(graph[id].op) > 0) shared.push_back(id);
  };
  for (const Value root : roots) consider(root.id);
  for (const int id : graph.needed_by(roots)) {
    const Instruction& node = graph[id];
    for (int i = 0; node.wide && i < operand_count(node.op); ++i) consider(node.operand(i));
  }
  std::ranges::sort(shared);
  shared.erase(std::unique(shared.begin(), shared.end()), shared.end());
  std::vector<Store> result;
  for (const int id : shared) {
    result.push_back({{&graph, id}, {shared_array, static_cast<int>(result.size())}, false});
  }
  return result;
}

}  // namespace

KernelCode make_kernel(std::span<const Value> parameters, const KernelFormulas& formulas) {
  const int stride = formulas.at_point ? 1 : block_steps;
  std::vector<int> block_rows(first_input_array);
  Loads loads;
  const auto read = [&](std::span<const Value> variables, int array, int row_size) {
    for (int row = 0; row < std::ssize(variables); ++row) {
      if (variables[row].graph != nullptr) loads[variables[row].id] = {array, row * row_size};
    }
  };
  read(parameters, parameter_array, 1);
  for (const auto& [variables, shared] : formulas.inputs) {
    read(variables, static_cast<int>(block_rows.size()), shared ? 1 : stride);
    block_rows.push_back(shared ? 0 : static_cast<int>(variables.size()));
  }
  std::vector<Store> stores;
  for (const auto& [values, adds] : formulas.outputs) {
    for (int row = 0; row < std::ssize(values); ++row) {
      const Place place{static_cast<int>(block_rows.size()), row * stride};
      Value value = values[row];
      if (adds) {
        if (value.is(0.0)) continue;
        const Value before = value.graph->variable(true);
        loads[before.id] = place;
        value = value + before;
      }
      stores.push_back({value, place, !formulas.at_point});
    }
    block_rows.push_back(static_cast<int>(values.size()));
  }

  Values results;
  for (const Store& store : stores) results.push_back(store.value);
  if (!results.empty()) results = results.front().graph->without_tangents(results);
  for (std::size_t i = 0; i < stores.size(); ++i) stores[i].value = results[i];

  KernelCode code{.inputs = static_cast<int>(formulas.inputs.size()),
                  .outputs = static_cast<int>(formulas.outputs.size())};
  if (formulas.at_point) {
    code.steps = {schedule(loads, stores, {.single_numbers = true})};
    return code;
  }
  const std::vector<Store> shared = shared_stores(stores);
  code.shared = static_cast<int>(shared.size());
  code.once = {schedule(loads, shared)};
  for (const Store& store : shared) loads[store.value.id] = store.place;
  code.steps = {schedule(loads, stores), 0, block_rows};
  return code;
}

std::size_t step_operations(std::span<const Value> values) {
  if (values.empty()) return 0;
  Graph& graph = *values.front().graph;
  const Values plain = graph.without_tangents({values.begin(), values.end()});
  return std::ranges::count_if(graph.needed_by(plain), [&](int id) {
    return graph[id].wide && operand_count(graph[id].op) > 0;
  });
}

}  // namespace etude::compile
