#include "etude/compile/root.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "etude/compile/derivatives.hpp"

namespace etude::compile {
namespace {

/// `a` without derivatives. Rounding has none, and at this scale it changes no number between
/// 1e-74 and 1e217.
Value detached(Value a) { return 0x1p-300 * apply(Opcode::round, 0x1p300 * a); }

Values detached(Values values) {
  for (Value& value : values) value = detached(value);
  return values;
}

/// Gaussian elimination of a sparse matrix of formulas. It pivots without branches, between the
/// pivot's row and each other row in turn (pairwise pivoting: Sorensen, 1985).
class Elimination {
 public:
  Elimination(std::span<const Entry> entries, std::span<const Value> values, std::size_t size)
      : rows_(size), zero_(values.front().graph->constant(0.0)) {
    for (std::size_t e = 0; e < entries.size(); ++e)
      rows_[entries[e].row].emplace(entries[e].column, values[e]);
    std::vector<char> used(size);
    for (int column = 0; column < std::ssize(rows_); ++column) {
      int pivot = -1;
      for (int row = 0; row < std::ssize(rows_); ++row) {
        if (used[row] != 0 || !rows_[row].contains(column)) continue;
        if (pivot >= 0) eliminate(column, pivot, row);
        if (pivot < 0) pivot = row;
      }
      // Where terms cancel, the matrix is singular, and the root is NaN.
      if (pivot < 0) pivot = static_cast<int>(std::ranges::find(used, 0) - used.begin());
      used[pivot] = 1;
      pivots_.emplace_back(pivot, 1.0 / at(pivot, column));
    }
  }

  [[nodiscard]] Values solve(Values right) const {
    for (const auto& [pivot, row, swap, factor] : steps_) {
      const Value kept = select(swap, right[row], right[pivot]);
      right[row] = select(swap, right[pivot], right[row]) - factor * kept;
      right[pivot] = kept;
    }
    Values solution(right.size());
    for (auto column = std::ssize(right) - 1; column >= 0; --column) {
      const auto [pivot, reciprocal] = pivots_[column];
      Value rest = right[pivot];
      for (const auto& [other, entry] : rows_[pivot]) {
        if (other > column) rest = rest - entry * solution[other];
      }
      solution[column] = rest * reciprocal;
    }
    return solution;
  }

 private:
  struct Step {
    int pivot;
    int row;
    Value swap;
    Value factor;
  };

  [[nodiscard]] Value at(int row, int column) const {
    return rows_[row].contains(column) ? rows_[row].at(column) : zero_;
  }

  void eliminate(int column, int pivot, int row) {
    const Value swap =
        less(apply(Opcode::abs, at(pivot, column)), apply(Opcode::abs, at(row, column)));
    std::map<int, Value> columns = rows_[pivot];
    columns.insert(rows_[row].begin(), rows_[row].end());
    Value factor;
    for (const auto& [j, entry] : columns) {
      const Value kept = select(swap, at(row, j), at(pivot, j));
      const Value other = select(swap, at(pivot, j), at(row, j));
      if (j == column) factor = keep(apply(Opcode::not_equal, kept, zero_), other / kept);
      rows_[pivot][j] = kept;
      rows_[row][j] = other - factor * kept;
    }
    rows_[row].erase(column);
    steps_.push_back({pivot, row, swap, factor});
  }

  std::vector<std::map<int, Value>> rows_;
  Value zero_;
  std::vector<Step> steps_;
  std::vector<std::pair<int, Value>> pivots_;  ///< of each column: its row, and its reciprocal
};

class NewtonSteps {
 public:
  NewtonSteps(std::span<const Value> unknowns, std::span<const Value> residuals)
      : graph_(*unknowns.front().graph),
        unknowns_(unknowns),
        residuals_(residuals),
        slopes_(jacobian(residuals, seeds_of(unknowns))) {
    if (slopes_.entries.empty()) slopes_ = {{{0, 0}}, {graph_.constant(0.0)}};
    residual_nodes_ = graph_.needed_by(residuals_);
    slope_nodes_ = graph_.needed_by(slopes_.values);
  }

  [[nodiscard]] bool is_linear() const {
    return std::ranges::none_of(unknowns_, [&](Value unknown) {
      return std::ranges::binary_search(slope_nodes_, unknown.id);
    });
  }

  [[nodiscard]] Values residuals(const Values& z) const {
    return graph_.substitute(residuals_, residual_nodes_, unknowns_, z);
  }

  [[nodiscard]] Values slopes(const Values& z) const {
    return graph_.substitute(slopes_.values, slope_nodes_, unknowns_, z);
  }

  [[nodiscard]] Elimination factored(const Values& slopes) const {
    return {slopes_.entries, slopes, unknowns_.size()};
  }

  static Values moved(Values z, const Values& correction, Value length) {
    for (std::size_t i = 0; i < z.size(); ++i) z[i] = z[i] - length * correction[i];
    return z;
  }

  /// Takes the best of three steps about `length`: that after which the correction is shortest, a
  /// test that no scaling of the equations changes (Deuflhard, Newton Methods for Nonlinear
  /// Problems, 2004, 3.3). If none shortens it, it stays, and the next three are shorter.
  void damped_step(Values& z, Value& length) const {
    const Values from = z;
    const Elimination matrix = factored(slopes(from));
    const Values correction = matrix.solve(residuals(from));
    const Value one = graph_.constant(1.0);
    const Value last = std::exchange(length, (1.0 / 64) * length);
    Value shortest = dot(graph_, correction, correction);
    for (const Value tried : {0.25 * last, last, select(less(4.0 * last, one), 4.0 * last, one)}) {
      const Values trial = moved(from, correction, tried);
      const Values left = matrix.solve(residuals(trial));
      const Value shorter = less(dot(graph_, left, left), shortest);
      for (std::size_t i = 0; i < z.size(); ++i) z[i] = select(shorter, trial[i], z[i]);
      length = select(shorter, tried, length);
      shortest = select(shorter, dot(graph_, left, left), shortest);
    }
  }

 private:
  Graph& graph_;
  std::span<const Value> unknowns_;
  std::span<const Value> residuals_;
  SparseMatrix slopes_;
  std::vector<int> residual_nodes_;
  std::vector<int> slope_nodes_;
};

}  // namespace

Values root_of(std::span<const Value> unknowns, std::span<const Value> guesses,
               std::span<const Value> residuals, int iterations) {
  const NewtonSteps newton(unknowns, residuals);
  Graph& graph = *unknowns.front().graph;
  const Value whole = graph.constant(1.0);
  Values z(guesses.begin(), guesses.end());
  if (newton.is_linear()) {
    std::ranges::fill(z, graph.constant(0.0));
    const Values slopes = newton.slopes(z);
    z = NewtonSteps::moved(z, newton.factored(slopes).solve(newton.residuals(z)), whole);
    // These are as cheap to differentiate as they stand.
    if (z.size() == 1 || std::ranges::none_of(slopes, &Value::is_wide)) return z;
  } else {
    Value length = whole;
    for (int i = 0; i < iterations; ++i) newton.damped_step(z, length);
  }
  // From the root, each step with its matrix held makes one more order of derivatives exact.
  z = detached(z);
  const Elimination matrix = newton.factored(detached(newton.slopes(z)));
  Values correction;
  for (int order = 1; order <= 2; ++order) {
    correction = matrix.solve(newton.residuals(z));
    z = NewtonSteps::moved(z, correction, whole);
  }
  if (newton.is_linear()) return z;

  constexpr double tolerance = 1e-7;
  const Value size = dot(graph, z, z) + dot(graph, guesses, guesses) + 1e-20;
  const Value lost = less(tolerance * tolerance * size, dot(graph, correction, correction));
  for (Value& value : z)
    value = value + keep(lost, graph.constant(std::numeric_limits<double>::quiet_NaN()));
  return z;
}

}  // namespace etude::compile
