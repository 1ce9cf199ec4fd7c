#pragma once

#include <casadi/core/sx.hpp>
#include <casadi/core/sx_elem.hpp>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "etude/problem/problem.hpp"
#include "etude/solve/model_table.hpp"

namespace etude {

using casadi::SX;

/// CasADi has no node that reads memory. These two of its operations have a derivative of zero and
/// no other use here, so they stand for `math::segment(table, x)` and `math::fetch(index)`.
inline constexpr int op_segment = casadi::OP_OR;
inline constexpr int op_fetch = casadi::OP_CEIL;

/// The entries of a matrix that are not identically zero, by column and then by row.
struct SparseMatrix {
  std::vector<Entry> entries;
  SX values;
};

/// A problem's names as CasADi's symbols, and the calculus on them.
class Symbols {
 public:
  explicit Symbols(const Problem& problem);

  /// A column with the resolved expressions.
  SX convert(std::span<const Expression> expressions);

  [[nodiscard]] SX named(const std::string& name) const { return named_.at(name); }

  [[nodiscard]] SparseMatrix jacobian(const SX& of, const SX& by) const;
  [[nodiscard]] SX gradient(const SX& of, const SX& by) const;
  [[nodiscard]] SparseMatrix lower_hessian(const SX& of, const SX& by) const;

  SX states;
  SX controls;
  SX context;     ///< signals, then time
  SX parameters;  ///< as packed, up to the tables' headers
  SX weights;     ///< of the running terms, then the terminal ones

 private:
  [[nodiscard]] casadi::SXElem look_up(const std::string& table, const casadi::SXElem& x) const;
  [[nodiscard]] casadi::Dict modes() const;

  const Problem& problem_;
  std::unordered_map<std::string, casadi::SXElem> named_;
  int first_table_ = 0;

  /// An `if` guards something that can be NaN. Only forward differentiation keeps that out.
  bool guarded_ = false;
};

/// `count` rows of a column, from `first` on.
SX rows_of(const SX& column, int first, int count);

SparseMatrix sparse_of(const SX& matrix);

}  // namespace etude
