#include "etude/compile/symbolic.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "etude/base/error.hpp"
#include "etude/compile/formulas.hpp"
#include "etude/compile/parameters.hpp"

namespace etude {
namespace {

using casadi::SXElem;

SXElem choose(const SXElem& condition, const SXElem& a, const SXElem& b) {
  return if_else_zero(condition, a) + if_else_zero(!condition, b);
}

SXElem lesser(const SXElem& a, const SXElem& b) { return choose(b < a, b, a); }
SXElem greater(const SXElem& a, const SXElem& b) { return choose(a < b, b, a); }

// The offset is too small to change a value, yet keeps derivatives finite at zero, where formulas
// such as the drag `v * sqrt(v^2)` are smooth enough and models often start.
constexpr double root_of_offset = 0x1p-166;
constexpr double offset = root_of_offset * root_of_offset;

SXElem root(const SXElem& a) {
  return a.is_constant() ? sqrt(a) : sqrt(a + offset) - root_of_offset;
}

SXElem power(const SXElem& a, const SXElem& b) {
  if (!b.is_constant()) return pow(a, b);
  const auto exponent = static_cast<double>(b);
  if (exponent == 0.5) return root(a);
  return exponent > 1.0 && exponent != std::floor(exponent) ? pow(a + offset, b) : pow(a, b);
}

SXElem operate(Op op, const std::vector<SXElem>& x) {
  constexpr double turn = 2.0 * std::numbers::pi;
  // clang-format off
  switch (op) {
    case Op::negate: return -x[0];
    case Op::add: return x[0] + x[1];
    case Op::subtract: return x[0] - x[1];
    case Op::multiply: return x[0] * x[1];
    case Op::divide: return x[0] / x[1];
    case Op::power: return power(x[0], x[1]);
    case Op::less: return x[0] < x[1];
    case Op::less_equal: return x[0] <= x[1];
    case Op::greater: return x[1] < x[0];
    case Op::greater_equal: return x[1] <= x[0];
    case Op::equal: return x[0] == x[1];
    case Op::not_equal: return x[0] != x[1];
    case Op::logical_and: return x[0] && x[1];
    case Op::logical_or: return SXElem(0.0) < (x[0] != 0.0) + (x[1] != 0.0);
    case Op::logical_not: return !x[0];
    case Op::sin: return sin(x[0]);
    case Op::cos: return cos(x[0]);
    case Op::tan: return tan(x[0]);
    case Op::asin: return asin(x[0]);
    case Op::acos: return acos(x[0]);
    case Op::atan: return atan(x[0]);
    case Op::atan2: return atan2(x[0], x[1]);
    case Op::sinh: return sinh(x[0]);
    case Op::cosh: return cosh(x[0]);
    case Op::tanh: return tanh(x[0]);
    case Op::exp: return exp(x[0]);
    case Op::log: return log(x[0]);
    case Op::sqrt: return root(x[0]);
    case Op::abs: return fabs(x[0]);
    case Op::sign: return sign(x[0]);
    case Op::min: return lesser(x[0], x[1]);
    case Op::max: return greater(x[0], x[1]);
    case Op::clip: return lesser(greater(x[0], x[1]), x[2]);
    case Op::wrap: return x[0] - turn * floor(x[0] * (1.0 / turn) + 0.5);
    case Op::select: return choose(x[0] != 0.0, x[1], x[2]);
    default: throw Error("slew() has to be expanded before a problem is compiled");
  }
  // clang-format on
}

bool can_fail(const Expression& node) {
  if (node.op() == Op::power) {
    const Expression& exponent = node.arguments()[1];
    return exponent.op() != Op::number || exponent.number() < 0.0 ||
           exponent.number() != std::floor(exponent.number());
  }
  constexpr std::array risky{Op::divide, Op::asin, Op::acos, Op::atan2, Op::sinh,
                             Op::cosh,   Op::exp,  Op::log,  Op::sqrt};
  return std::ranges::find(risky, node.op()) != risky.end();
}

}  // namespace

SX rows_of(const SX& column, int first, int count) {
  const auto begin = column.nonzeros().begin() + first;
  return count == 0 ? SX(0, 1) : SX(std::vector<SXElem>(begin, begin + count));
}

SparseMatrix sparse_of(const SX& matrix) {
  const std::vector<casadi_int> rows = matrix.sparsity().get_row();
  const std::vector<casadi_int> columns = matrix.sparsity().get_col();
  SparseMatrix sparse;
  std::vector<SXElem> values;
  for (std::size_t e = 0; e < rows.size(); ++e) {
    if (matrix.nonzeros()[e].is_zero()) continue;
    sparse.entries.push_back({static_cast<int>(rows[e]), static_cast<int>(columns[e])});
    values.push_back(matrix.nonzeros()[e]);
  }
  sparse.values = values;
  return sparse;
}

Symbols::Symbols(const Problem& problem) : problem_(problem) {
  const auto declare = [this](const std::vector<std::string>& names, casadi_int more) {
    SX column = SX::sym("v", std::ssize(names) + more);
    for (std::size_t i = 0; i < names.size(); ++i) named_.emplace(names[i], column.nonzeros()[i]);
    return column;
  };
  const SX point = declare(point_names(problem), 0);
  const auto nx = static_cast<int>(problem.states.size());
  const auto nu = static_cast<int>(problem.controls.size());
  states = rows_of(point, 0, nx);
  controls = rows_of(point, nx, nu);
  context = rows_of(point, nx + nu, static_cast<int>(problem.signals.size()) + 1);
  const std::vector<std::string> names = parameter_names(problem);
  parameters = declare(names, table_header_size * std::ssize(problem.tables));
  first_table_ = static_cast<int>(names.size());
  const int first_weight = static_cast<int>(problem.parameters.size()) + 1;
  weights = rows_of(parameters, first_weight, first_table_ - first_weight);
}

SXElem Symbols::look_up(const std::string& table, const SXElem& x) const {
  const auto found = std::ranges::find(problem_.tables, table, &Table::name);
  const SXElem* header =
      &parameters.nonzeros()[first_table_ + table_header_size * (found - problem_.tables.begin())];
  const SXElem& first = header[1];
  const SXElem& last = header[2];
  const SXElem inside = found->periodic ? x - (last - first) * floor((x - first) / (last - first))
                                        : lesser(greater(x, first), last);
  const SXElem segment = SXElem::binary(op_segment, header[0], inside);
  const auto number = [&](double index) { return SXElem::unary(op_fetch, segment + index); };
  const SXElem along = inside - number(0);
  return number(1) + along * (number(2) + along * (number(3) + along * number(4)));
}

SX Symbols::convert(std::span<const Expression> expressions) {
  struct Converted {
    SXElem value;
    bool varies = false;  // from step to step
    bool can_fail = false;
  };
  const std::vector<std::string> varying = point_names(problem_);
  std::unordered_map<const void*, Converted> done;
  for (const Expression& node : in_dependency_order(expressions)) {
    Converted result{.can_fail = can_fail(node)};
    std::vector<SXElem> arguments;
    for (const Expression& argument : node.arguments()) {
      const Converted& known = done.at(argument.id());
      arguments.push_back(known.value);
      result.varies |= known.varies;
      result.can_fail |= known.can_fail;
      guarded_ |= node.op() == Op::select && arguments.size() > 1 && known.can_fail;
    }
    if (node.op() == Op::number) {
      result.value = node.number();
    } else if (node.op() == Op::name) {
      result.value = named_.at(node.name());
      result.varies = std::ranges::find(varying, node.name()) != varying.end();
    } else if (node.op() == Op::lookup) {
      result.value = look_up(node.name(), arguments[0]);
    } else if (node.op() == Op::divide && result.varies &&
               !done.at(node.arguments()[1].id()).varies) {
      result.value = arguments[0] * (1.0 / arguments[1]);  // one division for all the steps
    } else {
      result.value = operate(node.op(), arguments);
    }
    done.emplace(node.id(), result);
  }
  std::vector<SXElem> roots;
  for (const Expression& expression : expressions) roots.push_back(done.at(expression.id()).value);
  return roots.empty() ? SX(0, 1) : cse(SX(roots));
}

casadi::Dict Symbols::modes() const { return {{"allow_reverse", !guarded_}}; }

SparseMatrix Symbols::jacobian(const SX& of, const SX& by) const {
  return of.is_empty() || by.is_empty() ? SparseMatrix{} : sparse_of(SX::jacobian(of, by, modes()));
}

SX Symbols::gradient(const SX& of, const SX& by) const {
  return densify(guarded_ ? SX::jacobian(of, by, modes()).T() : SX::gradient(of, by));
}

SparseMatrix Symbols::lower_hessian(const SX& of, const SX& by) const {
  return sparse_of(tril(SX::jacobian(cse(gradient(of, by)), by, {{"allow_reverse", false}})));
}

}  // namespace etude
