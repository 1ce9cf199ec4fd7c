#include "etude/problem/arrays/scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "etude/base/error.hpp"
#include "etude/problem/evaluate.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/names.hpp"

namespace etude::arrays {
namespace {

using grammar::is_array_node;

double constant_in(const Expression& expression) {
  return problem::evaluate(expression, [](const std::string& name) -> double {
    throw InputError(fmt::format("an index, axis or order must be a number, not '{}'", name));
  });
}

int whole_number_in(const Expression& expression) {
  const double number = constant_in(expression);
  if (number != std::floor(number) || std::abs(number) > std::numeric_limits<int>::max()) {
    throw InputError(fmt::format("an index or axis must be a whole number, not {}", number));
  }
  return static_cast<int>(number);
}

/// A slice and `None` stand for themselves, with their parts expanded.
Subscript subscript_in(const Tensor& given) {
  if (given.rank() > 0) {
    if (given.rank() > 1) throw InputError("a list of indices must be flat");
    std::vector<int> list;
    for (const Expression& item : given.elements()) list.push_back(whole_number_in(item));
    return list;
  }
  if (is_array_node(given[0], grammar::none)) return NewAxis();
  if (!is_array_node(given[0], grammar::slice)) return whole_number_in(given[0]);
  const auto part = [&](std::size_t i) -> std::optional<int> {
    const Expression& end = given[0].arguments()[i];
    return is_array_node(end, grammar::none) ? std::nullopt : std::optional(whole_number_in(end));
  };
  return Slice{part(0), part(1), part(2)};
}

/// As in NumPy, a second argument is a norm's order, and otherwise the axis.
Tensor reduced(Algebra& algebra, const std::string& function, std::span<const Tensor> arguments) {
  using enum Reduction;
  static const std::map<std::string, Reduction> reductions{
      {"sum", sum}, {"sumsq", sum_of_squares}, {"norm", norm_2}, {"min", min}, {"max", max}};
  Reduction reduction = reductions.at(function);
  std::optional<int> axis;
  std::optional<double> order;
  for (const Tensor& argument : arguments.subspan(1)) {
    const Expression option = argument.broadcast_to({})[0];
    const bool is_named = is_array_node(option, grammar::axis);
    const bool is_axis = is_named || reduction != norm_2 || order;
    if (axis) throw InputError(fmt::format("the axis is the last argument of {}()", function));
    if (is_axis) axis = whole_number_in(is_named ? option.arguments()[0] : option);
    if (!is_axis) order = constant_in(option);
  }
  if (order) {
    if (arguments[0].rank() > 1 && !axis) throw InputError("a matrix's norm takes no order");
    if (*order == 1) reduction = norm_1;
    if (*order == std::numeric_limits<double>::infinity()) reduction = norm_inf;
    if (reduction == norm_2 && *order != 2) throw InputError("a norm's order is 1, 2 or inf");
  }
  const bool is_number = arguments[0].rank() == 0;
  if (is_number && function != "norm" && (axis == 0 || axis == -1)) {
    axis.reset();  // NumPy lets these pass
  } else if (is_number && (reduction == min || reduction == max)) {
    throw InputError(fmt::format("{}() takes 2 arguments or more, or one array", function));
  }
  return algebra.reduced(reduction, arguments[0], axis);
}

bool is_reduction(const Expression& node) {
  return std::ranges::any_of(std::array{"sum", "sumsq", "norm", "min", "max"},
                             [&](const char* name) { return is_array_node(node, name); });
}

/// `slew()` or `start()` of each name.
Tensor of_each_name(Op op, const Tensor& names) {
  std::vector<Expression> elements;
  for (const Expression& name : names.elements()) {
    if (name.op() != Op::name) throw InputError("it takes a name, or elements of one");
    elements.emplace_back(op, std::vector<Expression>(), name.name());
  }
  return {names.shape(), std::move(elements)};
}

/// Points at a part of a formula, if it is short enough to quote.
std::string quoting(const Expression& node) {
  constexpr std::size_t most_nodes = 30;
  if (in_dependency_order({&node, 1}).size() > most_nodes) return "";
  return fmt::format(", in '{:.200}'", to_string(node));
}

/// No table is looked up without an argument, or with text.
bool is_robot_call(const Expression& node) {
  return node.op() == Op::lookup &&
         (node.arguments().empty() || std::ranges::any_of(node.arguments(), [](const auto& it) {
            return grammar::text_of(it).has_value();
          }));
}

bool holds_name(const Expression& node) {
  return node.op() == Op::name || node.op() == Op::slew || node.op() == Op::start;
}

}  // namespace

void Scope::declare(const std::string& name, std::string_view kind, const Shape& shape) {
  if (const Declared* earlier = find(name)) {
    if (shape.empty() && earlier->elements.rank() == 0) return;  // for `validate` to refuse
    const char* const article = earlier->kind.find_first_of("ao") == 0 ? "an" : "a";
    throw InputError(fmt::format("'{}' is {} {} already", name, article, earlier->kind));
  }
  algebra_.count(size_of(shape));
  std::vector<Expression> elements;
  for (std::string& element : element_names(name, shape)) {
    elements.push_back(Expression::named(std::move(element)));
  }
  names_.emplace(name, Declared{kind, {shape, std::move(elements)}});
  if (!shape.empty()) arrays_.push_back({name, shape});
}

const Scope::Declared* Scope::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : &found->second;
}

bool Scope::is_array(std::string_view name) const {
  const Declared* declared = arrays_.empty() ? nullptr : find(name);
  return declared != nullptr && declared->elements.rank() > 0;
}

bool Scope::is_provided(const Expression& node) const {
  if (node.op() != Op::lookup || !functions_.contains(node.name())) return false;
  const Declared* declared = find(node.name());
  return declared == nullptr || declared->kind != "table";
}

bool Scope::is_plain(const Expression& node) const {
  if (node.op() == Op::lookup) return !is_provided(node) && !is_robot_call(node);
  if (!holds_name(node)) return node.op() != Op::array;
  return !node.name().ends_with(']') && !is_array(node.name());
}

// Else a misspelt array would pass for one number, and be reported as a wrong shape.
void Scope::check_known(const Expression& node) const {
  if (node.op() != Op::name && node.op() != Op::lookup) return;
  const std::string_view name = array_name(node.name());
  if (is_provided(node)) return;
  if (is_robot_call(node)) {
    std::vector<std::string> known;
    for (const auto& [other, function] : functions_) known.push_back(other);
    throw InputError(problem::unknown_name("function", name, known) +
                     (known.empty() ? "; those of frames need a [robot]" : ""));
  }
  if (find(name) != nullptr || name == "t" || name == "dt" || name == "duration") return;
  if (names_.empty()) throw InputError(fmt::format("must be numbers, but uses '{:.64}'", name));
  std::vector<std::string> known;
  for (const auto& [other, declared] : names_) {
    if ((declared.kind == "table") == (node.op() == Op::lookup)) known.push_back(other);
  }
  if (node.op() == Op::name) throw InputError(problem::unknown_name("name", name, known));
  throw InputError(
      problem::unknown_name("function", name, problem::joined({known, grammar::function_names()})));
}

Tensor Scope::subscripted(const Tensor& array, std::span<const Subscript> subscripts) {
  if (lenient_ && array.rank() == 0) return array;
  Tensor result = indexed(array, subscripts);
  algebra_.count(result.elements().size());
  return result;
}

Tensor Scope::named(const Expression& node) {
  const std::string name(array_name(node.name()));
  const Declared* declared = find(name);
  Tensor names = declared != nullptr ? declared->elements : Tensor(Expression::named(name));
  if (const std::vector<int> indices = indices_of(node.name()); !indices.empty()) {
    names = subscripted(names, std::vector<Subscript>(indices.begin(), indices.end()));
  }
  if (node.op() == Op::name) return names;
  algebra_.count(names.elements().size());
  return of_each_name(node.op(), names);
}

Tensor Scope::product(const std::string& function, Tensor a, Tensor b) {
  if (lenient_ && (a.rank() == 0 || b.rank() == 0)) {
    Shape vector{function == "cross" ? 3 : 1};
    if (a.rank() > 0) vector = {a.shape().back()};
    if (b.rank() > 0) vector = {b.shape()[function == "cross" ? b.rank() - 1 : 0]};
    if (a.rank() == 0) a = a.broadcast_to(vector);
    if (b.rank() == 0) b = b.broadcast_to(vector);
  }
  if (function == "dot") return algebra_.dot(a, b);
  return function == "cross" ? algebra_.cross(a, b) : algebra_.matmul(a, b);
}

Tensor Scope::apply(const Expression& node, std::span<const Tensor> arguments) {
  const std::string& name = node.name();
  for (std::size_t i = is_reduction(node) ? 1 : arguments.size(); i-- > 0;) {
    if (!is_array_node(node.arguments()[i], grammar::axis)) continue;
    throw InputError("only sum, sumsq, norm, min and max of an array take an axis");
  }
  if (holds_name(node)) return is_plain(node) ? Tensor(node) : named(node);
  if (is_provided(node)) return functions_.at(name)(arguments);
  if (arguments.empty()) return Tensor(node);
  if (node.op() != Op::array) return algebra_.elementwise(node, arguments);
  if (name == grammar::slice || name == grammar::axis) {
    return algebra_.elementwise(node, arguments).broadcast_to({});
  }
  if (name == grammar::index) {
    std::vector<Subscript> subscripts;
    for (const Tensor& given : arguments.subspan(1)) subscripts.push_back(subscript_in(given));
    return subscripted(arguments[0], subscripts);
  }
  if (is_reduction(node)) {
    return lenient_ && arguments[0].rank() == 0 ? arguments[0] : reduced(algebra_, name, arguments);
  }
  if (name == grammar::matmul || name == "dot" || name == "cross") {
    return product(name, arguments[0], arguments[1]);
  }
  Tensor result = [&] {
    if (name == grammar::list) return stacked(arguments);
    if (name == "transpose") return transposed(arguments[0]);
    if (name == "diag") return diagonal(arguments[0]);
    return of_each_name(name == "slew" ? Op::slew : Op::start, arguments[0]);
  }();
  algebra_.count(result.elements().size());
  return result;
}

std::vector<Tensor> Scope::expand(std::span<const Expression> roots) {
  const std::vector<Expression> order = in_dependency_order(roots);
  const bool plain = std::ranges::all_of(order, [&](const auto& node) { return is_plain(node); });
  if (!arrays_.empty() || !plain) {
    for (const Expression& node : order) check_known(node);
  }
  if (plain) return {roots.begin(), roots.end()};

  std::unordered_map<const void*, Tensor> expanded;
  const auto expansions_of = [&](std::span<const Expression> nodes) {
    std::vector<Tensor> tensors;
    tensors.reserve(nodes.size());
    for (const Expression& node : nodes) tensors.push_back(expanded.at(node.id()));
    return tensors;
  };
  for (const Expression& node : order) {
    try {
      expanded.emplace(node.id(), apply(node, expansions_of(node.arguments())));
    } catch (const InputError& error) {
      throw InputError(error.what() + quoting(node));
    }
  }
  return expansions_of(roots);
}

std::optional<Tensor> Scope::select(const std::string& text) {
  if (!is_array(std::string_view(text).substr(0, text.find('[')))) return {};
  Tensor names = expand(parse_expression(text));
  if (names[0].op() != Op::name) throw InputError("must be a name, or elements of one");
  return names;
}

}  // namespace etude::arrays
