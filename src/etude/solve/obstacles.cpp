#include "etude/solve/obstacles.hpp"

#include <algorithm>
#include <span>

namespace etude::solve {
namespace {

template <class Test>
bool any_obstacle(const Iterate& iterate, const Stage& stage, const Test& test) {
  for (const Row& row : iterate.barriers[stage.is_end() ? 1 : 0].rows) {
    if (!row.is_rule() || !is_obstacle(iterate.model, stage.table.rule_info[row.index])) continue;
    for (const Pack& pack : row.packs) {
      if (max_of(keep(pack.active, test(row, pack))) > 0.0) return true;
    }
  }
  return false;
}

}  // namespace

bool is_obstructed(const Iterate& iterate) {
  constexpr double touching = 1e-3;  // of the row's scale
  constexpr int crowd = 8;  // of obstacles: their barriers together block steps without a touch
  const std::span rows(iterate.end.table.rule_info, iterate.end.table.rules);
  const auto counts = [&](const RuleInfo& info) { return is_obstacle(iterate.model, info); };
  if (!iterate.path.table.curvature) return false;
  return std::ranges::count_if(rows, counts) >= crowd ||
         any_obstacle(iterate, iterate.path, [](const Row& row, const Pack& pack) {
           return touching * row.scale - pack.value;
         });
}

bool presses_on_obstacle(const Iterate& iterate, const Stage& stage) {
  return any_obstacle(iterate, stage, [&](const Row& row, const Pack& pack) {
    return pack.y * row.scale / iterate.scales.gradient - pack.value / row.scale;
  });
}

}  // namespace etude::solve
