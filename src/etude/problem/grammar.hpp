#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etude/problem/expression.hpp"

// How each operation is spelled: the parser and the printer share it.

namespace etude::grammar {

/// How tightly an operator binds, loosest first.
// clang-format off
enum class Level : std::uint8_t { either, both, negation, comparison, sum, product, sign, power, atom };
// clang-format on

inline Level tighter(Level level) { return static_cast<Level>(static_cast<int>(level) + 1); }

struct Infix {
  std::string_view symbol;
  Op op;
  Level level;
};

inline constexpr auto infixes = std::to_array<Infix>({
    {"or", Op::logical_or, Level::either},
    {"and", Op::logical_and, Level::both},
    {"<", Op::less, Level::comparison},
    {"<=", Op::less_equal, Level::comparison},
    {">", Op::greater, Level::comparison},
    {">=", Op::greater_equal, Level::comparison},
    {"==", Op::equal, Level::comparison},
    {"!=", Op::not_equal, Level::comparison},
    {"+", Op::add, Level::sum},
    {"-", Op::subtract, Level::sum},
    {"*", Op::multiply, Level::product},
    {"/", Op::divide, Level::product},
    {"@", Op::array, Level::product},
    {"^", Op::power, Level::power},
    {"**", Op::power, Level::power},
});

struct Call {
  std::string_view name;
  Op op;
  std::size_t arguments = 1;
  std::size_t optional_arguments = 0;
};

// clang-format off
inline constexpr auto calls = std::to_array<Call>({
    {"sin", Op::sin},     {"cos", Op::cos},     {"tan", Op::tan},      {"asin", Op::asin},
    {"acos", Op::acos},   {"atan", Op::atan},   {"atan2", Op::atan2, 2}, {"sinh", Op::sinh},
    {"cosh", Op::cosh},   {"tanh", Op::tanh},   {"exp", Op::exp},      {"log", Op::log},
    {"sqrt", Op::sqrt},   {"abs", Op::abs},     {"sign", Op::sign},    {"min", Op::min, 2},
    {"max", Op::max, 2},  {"clip", Op::clip, 3}, {"wrap", Op::wrap},   {"if", Op::select, 3},
    {"slew", Op::slew},
});

/// Functions whose names are not reserved: a table of the same name wins.
inline constexpr auto unreserved_calls = std::to_array<Call>({
    {"floor", Op::floor},        {"mod", Op::mod, 2},       {"start", Op::start},
    {"sum", Op::array, 1, 1},    {"sumsq", Op::array, 1, 1}, {"norm", Op::array, 1, 2},
    {"dot", Op::array, 2},       {"cross", Op::array, 2},   {"transpose", Op::array},
    {"diag", Op::array},
});
// clang-format on

std::vector<std::string> function_names();

// An Op::array node is named by its function, or by one of these.
inline constexpr const char* matmul = "";     ///< `@`, which like any operator has no name
inline constexpr const char* list = "[,]";    ///< of its items
inline constexpr const char* index = "[]";    ///< of an array, and then each subscript
inline constexpr const char* slice = ":";     ///< of a start, a stop and a step
inline constexpr const char* none = "None";   ///< a new axis, or what a slice leaves out
inline constexpr const char* axis = "axis=";  ///< of a function's last argument

inline bool is_array_node(const Expression& node, std::string_view name) {
  return node.op() == Op::array && node.name() == name;
}

/// An argument in quotes, such as a frame's name, is an Op::array named by this and its text.
inline constexpr char quote = '\'';

inline std::optional<std::string> text_of(const Expression& node) {
  if (node.op() != Op::array || !node.name().starts_with(quote)) return {};
  return node.name().substr(1);
}

/// `to_string`, which stops once it has `length` bytes. Shared parts can make the whole text huge.
std::string excerpt(const Expression& expression, std::size_t length);

/// As `parse_expression`, where a call of one of `tables` is always a lookup. Whole numbers that
/// index a name join it: `R[1, 2]` is the name `R[1][2]`.
Expression parse(std::string_view text, std::span<const std::string> tables);

/// The length of the name that `text` begins with: letters of any script, digits and `_`.
std::size_t name_length(std::string_view text);

}  // namespace etude::grammar
