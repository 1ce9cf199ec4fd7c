#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "etude/problem/expression.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/tangents.hpp"

namespace etude {
namespace {

/// Text, and then perhaps a node that must bind at least as tightly as `level`.
struct Piece {
  std::string text;
  const Expression* node = nullptr;
  grammar::Level level = grammar::Level::either;
};

struct Spelling {
  grammar::Level level;
  std::vector<Piece> pieces;
};

Spelling spell_number(double number) {
  using enum grammar::Level;
  if (std::isnan(number)) return {product, {{"0 / 0"}}};
  const double size = std::abs(number);
  const std::string digits = size == std::numbers::pi ? "pi" : fmt::to_string(size);
  return std::signbit(number) ? Spelling{sign, {{"-" + digits}}} : Spelling{atom, {{digits}}};
}

Spelling spell_infix(const grammar::Infix& infix, std::span<const Expression> operands) {
  using enum grammar::Level;
  const Expression* left = &operands.front();
  const Expression* right = &operands.back();
  if (infix.level == power) return {power, {{"", left, atom}, {"^", right, sign}}};
  return {infix.level,
          {{"", left, infix.level == comparison ? sum : infix.level},
           {fmt::format(" {} ", infix.symbol), right, tighter(infix.level)}}};
}

/// `pieces`, then `items` between `opener` and `closer`.
Spelling spell_items(std::vector<Piece> pieces, const std::string& opener,
                     std::span<const Expression> items, const char* closer) {
  for (const Expression& item : items) {
    pieces.push_back({&item == items.data() ? opener : ", ", &item});
  }
  pieces.push_back({items.empty() ? opener + closer : closer});
  return {grammar::Level::atom, std::move(pieces)};
}

Spelling spell_slice(std::span<const Expression> parts) {
  const auto given = [&](std::size_t i) {
    return grammar::is_array_node(parts[i], grammar::none) ? nullptr : &parts[i];
  };
  return {grammar::Level::atom,
          {{"", given(0)}, {":", given(1)}, {given(2) != nullptr ? ":" : "", given(2)}}};
}

Spelling spell_array(const Expression& node) {
  const std::string& name = node.name();
  const auto arguments = node.arguments();
  if (const auto text = grammar::text_of(node)) {
    const char mark = text->find('\'') == std::string::npos ? '\'' : '"';
    return {grammar::Level::atom, {{mark + *text + mark}}};
  }
  if (name == grammar::none) return {grammar::Level::atom, {{name}}};
  if (name == grammar::list) return spell_items({}, "[", arguments, "]");
  if (name == grammar::slice) return spell_slice(arguments);
  if (name == grammar::axis) return spell_items({}, name, arguments, "");
  if (name != grammar::index) return spell_items({}, name + "(", arguments, ")");
  return spell_items({{"", arguments.data(), grammar::Level::atom}}, "[", arguments.subspan(1),
                     "]");
}

std::string function_name(const Expression& node) {
  using Calls = std::span<const grammar::Call>;
  for (const Calls calls : {Calls(grammar::calls), Calls(grammar::unreserved_calls)}) {
    const auto call = std::ranges::find(calls, node.op(), &grammar::Call::op);
    if (call != calls.end()) return std::string(call->name);
  }
  return node.name();
}

Spelling spell(const Expression& node) {
  using enum grammar::Level;
  const auto arguments = node.arguments();
  if (problem::has_tangent(node)) return {atom, {{"", &arguments[1], atom}}};
  if (node.op() == Op::number) return spell_number(node.number());
  if (node.op() == Op::name) return {atom, {{node.name()}}};
  if (node.op() == Op::slew || node.op() == Op::start) {
    return {atom, {{fmt::format("{}({})", function_name(node), node.name())}}};
  }
  if (node.op() == Op::array && node.name() != grammar::matmul) return spell_array(node);
  if (node.op() == Op::negate) return {sign, {{"-", arguments.data(), sign}}};
  if (node.op() == Op::logical_not) return {negation, {{"not ", arguments.data(), negation}}};
  const auto* infix = std::ranges::find(grammar::infixes, node.op(), &grammar::Infix::op);
  if (infix != grammar::infixes.end()) return spell_infix(*infix, arguments);
  return spell_items({}, function_name(node) + "(", arguments, ")");
}

}  // namespace

std::string grammar::excerpt(const Expression& expression, std::size_t length) {
  std::string text;
  std::vector<Piece> pending{{"", &expression}};
  while (!pending.empty() && text.size() < length) {
    const Piece piece = std::move(pending.back());
    pending.pop_back();
    text += piece.text;
    if (piece.node == nullptr) continue;
    const Spelling spelling = spell(*piece.node);
    if (spelling.level < piece.level) {
      text += '(';
      pending.push_back({")"});
    }
    pending.insert(pending.end(), spelling.pieces.rbegin(), spelling.pieces.rend());
  }
  return text;
}

std::string to_string(const Expression& expression) {
  return grammar::excerpt(expression, std::string::npos);
}

}  // namespace etude
