#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numbers>

#include "etude/base/error.hpp"
#include "etude/problem/expression.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/limits.hpp"

namespace etude {
namespace {

using grammar::Level;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The length of the UTF-8 character that `text` begins with.
std::size_t character_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  return length;
}

// UTF-8 that begins with C2, E2 or EF holds the symbols that come with pasted formulas.
bool is_name_character(std::string_view character) {
  const auto c = static_cast<unsigned char>(character.front());
  if (c >= 0xC3) return c != 0xE2 && c != 0xEF && character != "×" && character != "÷";
  return c == '_' || is_digit(character.front()) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/// A symbol that came with a pasted formula, as a keyboard has it.
std::string_view as_typed(std::string_view token) {
  using Pair = std::pair<std::string_view, std::string_view>;
  // clang-format off
  static constexpr auto symbols = std::to_array<Pair>({
      {"−", "-"}, {"–", "-"}, {"×", "*"}, {"·", "*"}, {"⋅", "*"}, {"÷", "/"},
      {"≤", "<="}, {"≥", ">="}, {"≠", "!="}, {"\u00A0", " "}});
  // clang-format on
  if (token.size() < 2) return token;
  const auto* found = std::ranges::find(symbols, token, &Pair::first);
  return found == symbols.end() ? token : found->second;
}

bool is_plain_index(const Expression& subscript) {
  const double number = subscript.number();
  return subscript.op() == Op::number && !std::signbit(number) && number == std::floor(number) &&
         number <= std::numeric_limits<int>::max();
}

Expression indexed(const Expression& array, std::vector<Expression> subscripts) {
  if (array.op() == Op::name && std::ranges::all_of(subscripts, is_plain_index)) {
    std::string name = array.name();
    for (const Expression& subscript : subscripts) {
      name += fmt::format("[{}]", static_cast<int>(subscript.number()));
    }
    return Expression::named(std::move(name));
  }
  subscripts.insert(subscripts.begin(), array);
  return {Op::array, std::move(subscripts), grammar::index};
}

const grammar::Call* find_call(std::span<const grammar::Call> calls, std::string_view name) {
  const auto found = std::ranges::find(calls, name, &grammar::Call::name);
  return found == calls.end() ? nullptr : &*found;
}

// NOLINTBEGIN(misc-no-recursion): the depth is limited
class Parser {
 public:
  Parser(std::string_view text, std::span<const std::string> tables)
      : text_(text), tables_(tables) {
    advance();
  }

  Expression whole() {
    Expression result = parse(Level::either);
    if (!token_.empty()) unexpected("an operator");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view cause, std::size_t position) const {
    throw InputError(fmt::format("column {}: {}", position + 1, cause));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (token_.empty()) fail(fmt::format("expected {}, but the expression ends", wanted), at_);
    std::string_view hint;
    if (token_ == "=") hint = "; compare with ==, <= or >=";
    if (token_ == "&" || token_ == "|" || token_ == "!") hint = "; write and, or, not";
    if (token_ == ",") hint = "; decimals take a point";
    fail(fmt::format("expected {}, but found '{}'{}", wanted, token_.substr(0, 40), hint), at_);
  }

  void advance() {
    do {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", end_), text_.size());
      const std::string_view rest = text_.substr(at_);
      end_ = at_ + (rest.empty() ? 0 : token_length(rest));
      token_ = as_typed(rest.substr(0, end_ - at_));
    } while (token_ == " ");
  }

  std::size_t token_length(std::string_view rest) {
    if (starts_number(rest)) {
      const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number_);
      if (error != std::errc()) fail("this number is out of range", at_);
      return static_cast<std::size_t>(end - rest.data());
    }
    if (const std::size_t length = grammar::name_length(rest)) return length;
    if (rest.starts_with('\'') || rest.starts_with('"')) {
      if (const std::size_t closer = rest.find(rest.front(), 1); closer != std::string_view::npos)
        return closer + 1;
    }
    for (const std::string_view pair : {"<=", ">=", "==", "!=", "**"}) {
      if (rest.starts_with(pair)) return pair.size();
    }
    return character_length(rest);
  }

  static bool starts_number(std::string_view text) {
    if (text.starts_with('.')) text.remove_prefix(1);
    return !text.empty() && is_digit(text.front());
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  [[nodiscard]] const grammar::Infix* infix() const {
    const auto* found = std::ranges::find(grammar::infixes, token_, &grammar::Infix::symbol);
    return found == grammar::infixes.end() ? nullptr : found;
  }

  /// Reads all that binds at least as tightly as `level`.
  Expression parse(Level level) {
    if (++depth_ > limits::nesting) {
      fail(fmt::format("nested over {} deep; name its parts under [define]", limits::nesting), at_);
    }
    Expression left = operand();
    std::optional<Expression> compared;  // in `a < b < c`, this is b
    for (const auto* next = infix(); next != nullptr && next->level >= level; next = infix()) {
      advance();
      const Expression right = parse(next->op == Op::power ? Level::sign : tighter(next->level));
      const bool compares = next->level == Level::comparison;
      left = compares && compared
                 ? Expression(Op::logical_and, {left, Expression(next->op, {*compared, right})})
                 : Expression(next->op, {left, right});
      compared = compares ? std::optional(right) : std::nullopt;
    }
    --depth_;
    return left;
  }

  Expression operand() {
    if (accept("-")) return -parse(Level::sign);
    if (accept("+")) return parse(Level::sign);
    if (accept("not")) return {Op::logical_not, {parse(Level::negation)}};
    Expression result = atom();
    for (int count = 0; token_ == "[" || token_ == "."; ++count) {
      if (count == limits::nesting) fail("too many subscripts", at_);
      if (accept("[")) {
        result = indexed(result, items(&Parser::subscript, "]"));
      } else {
        if (next_token() != "T") unexpected("an operator");
        advance();
        advance();
        result = Expression(Op::array, {result}, "transpose");
      }
    }
    return result;
  }

  [[nodiscard]] std::string_view next_token() const {
    Parser ahead = *this;
    ahead.advance();
    return ahead.token_;
  }

  /// One or more of what `read` reads, with commas between them, and then `closer`.
  std::vector<Expression> items(Expression (Parser::*read)(), std::string_view closer) {
    std::vector<Expression> all{(this->*read)()};
    while (accept(",") && token_ != closer) all.push_back((this->*read)());
    if (!accept(closer)) unexpected(fmt::format("',' or '{}'", closer));
    return all;
  }

  Expression item() { return parse(Level::either); }

  Expression argument() {
    if (token_ != "axis" || next_token() != "=") return item();
    advance();
    advance();
    return {Op::array, {item()}, grammar::axis};
  }

  Expression argument_or_text() {
    if (token_.size() < 2 || (token_.front() != '\'' && token_.front() != '"')) return argument();
    const std::string text(token_.substr(1, token_.size() - 2));
    advance();
    return {Op::array, {}, grammar::quote + text};
  }

  Expression subscript() {
    const auto part = [&] {
      const bool absent = token_ == ":" || token_ == "," || token_ == "]" || accept(grammar::none);
      return absent ? Expression(Op::array, {}, grammar::none) : item();
    };
    if (token_ == "," || token_ == "]") unexpected("an index");
    std::vector<Expression> parts{part()};
    while (parts.size() < 3 && accept(":")) parts.push_back(part());
    if (parts.size() == 1) return parts[0];
    parts.resize(3, Expression(Op::array, {}, grammar::none));
    return {Op::array, std::move(parts), grammar::slice};
  }

  Expression atom() {
    if (accept("[")) return {Op::array, items(&Parser::item, "]"), grammar::list};
    if (accept("pi")) return std::numbers::pi;
    if (accept("inf")) return std::numeric_limits<double>::infinity();
    if (accept("(")) {
      Expression inner = parse(Level::either);
      if (!accept(")")) unexpected("')'");
      return inner;
    }
    if (starts_number(token_)) {
      const double number = number_;
      advance();
      return number;
    }
    if (grammar::name_length(token_) == 0 || infix() != nullptr) unexpected("a number or a name");
    const std::size_t position = at_;
    const std::string name(token_);
    advance();
    return accept("(") ? call(name, position) : Expression::named(name);
  }

  Expression call(const std::string& name, std::size_t position) {
    const grammar::Call* known = find_call(grammar::calls, name);
    if (known == nullptr) known = find_call(grammar::unreserved_calls, name);
    const bool is_table = std::ranges::count(tables_, name) > 0;
    if (known == nullptr && !is_table) {  // it may be a robot's
      if (accept(")")) return {Op::lookup, {}, name};
      return {Op::lookup, items(&Parser::argument_or_text, ")"), name};
    }
    std::vector<Expression> arguments = items(&Parser::argument, ")");
    if (is_table) return {Op::lookup, std::move(arguments), name};
    const bool is_extreme = known->op == Op::min || known->op == Op::max;
    if (is_extreme &&
        (arguments.size() == 1 || grammar::is_array_node(arguments[1], grammar::axis))) {
      return {Op::array, std::move(arguments), name};
    }
    while (is_extreme && arguments.size() > 2) {
      const Expression last = arguments.back();
      arguments.pop_back();
      arguments.back() = Expression(known->op, {arguments.back(), last});
    }
    if (arguments.size() < known->arguments ||
        arguments.size() > known->arguments + known->optional_arguments) {
      fail(fmt::format("{}() takes {} argument{}, not {}", name, known->arguments,
                       known->arguments == 1 ? "" : "s", arguments.size()),
           position);
    }
    if (known->op == Op::array) return {Op::array, std::move(arguments), name};
    if (known->op != Op::slew && known->op != Op::start) return {known->op, std::move(arguments)};
    if (arguments[0].op() == Op::name) return {known->op, {}, arguments[0].name()};
    if (!grammar::is_array_node(arguments[0], grammar::index)) {
      const char* kind = known->op == Op::slew ? "control" : "state";
      fail(fmt::format("{}() takes the name of a {}", name, kind), position);
    }
    return {Op::array, std::move(arguments), name};
  }

  std::string_view text_;
  std::span<const std::string> tables_;
  std::string_view token_;
  std::size_t at_ = 0;  ///< where the token begins
  std::size_t end_ = 0;
  double number_ = 0.0;
  int depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<std::string> grammar::function_names() {
  std::vector<std::string> names;
  for (const Call& call : calls) names.emplace_back(call.name);
  for (const Call& call : unreserved_calls) names.emplace_back(call.name);
  return names;
}

std::size_t grammar::name_length(std::string_view text) {
  if (text.empty() || is_digit(text.front())) return 0;
  std::size_t length = 0;
  while (length < text.size()) {
    const std::string_view character = text.substr(length, character_length(text.substr(length)));
    if (!is_name_character(character)) break;
    length += character.size();
  }
  return length;
}

Expression grammar::parse(std::string_view text, std::span<const std::string> tables) {
  if (text.size() > limits::expression_bytes) {
    throw InputError(fmt::format("the expression is over {} bytes long", limits::expression_bytes));
  }
  return Parser(text, tables).whole();
}

Expression parse_expression(std::string_view text) { return grammar::parse(text, {}); }

}  // namespace etude
