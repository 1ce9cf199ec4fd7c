#pragma once

#include <array>
#include <cstdint>
#include <string_view>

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
    {"^", Op::power, Level::power},
    {"**", Op::power, Level::power},
});

struct Call {
  std::string_view name;
  Op op;
  std::size_t arguments = 1;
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
// clang-format on

/// The length of the name that `text` begins with: letters of any script, digits and `_`.
std::size_t name_length(std::string_view text);

}  // namespace etude::grammar
