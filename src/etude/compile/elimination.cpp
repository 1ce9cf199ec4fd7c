#include "etude/compile/elimination.hpp"

#include <algorithm>
#include <set>

namespace etude::compile {

FactorPattern factor_pattern(std::span<const Entry> entries, int size) {
  std::vector<std::set<int>> in_row(size);  // those off the diagonal that are still to eliminate
  std::vector<std::set<int>> in_column(size);
  FactorPattern pattern{.rows = std::vector<Entry>(size)};
  const auto add = [&](int row, int column) {
    if (row == column || !in_row[row].insert(column).second) return;
    in_column[column].insert(row);
    pattern.entries.push_back({row, column});
  };
  for (const auto [row, column] : entries) add(row, column);

  std::vector<int> order(size);
  std::set<int> left;
  for (int i = 0; i < size; ++i) left.insert(i);
  while (!left.empty()) {
    const int pivot =
        std::ranges::min(left, {}, [&](int i) { return in_row[i].size() * in_column[i].size(); });
    order[pivot] = size - static_cast<int>(left.size());
    left.erase(pivot);
    pattern.entries.push_back({pivot, pivot});
    for (const int column : in_row[pivot]) in_column[column].erase(pivot);
    for (const int row : in_column[pivot]) {
      in_row[row].erase(pivot);
      for (const int column : in_row[pivot]) add(row, column);
    }
  }
  std::ranges::sort(pattern.entries, {},
                    [&](const Entry& at) { return std::pair(order[at.row], order[at.column]); });
  for (int e = static_cast<int>(pattern.entries.size()) - 1; e >= 0; --e) {
    const auto [row, column] = pattern.entries[e];
    pattern.rows[row].row = e;
    if (row == column) pattern.rows[row].column = e;
  }
  return pattern;
}

}  // namespace etude::compile
