#include "etude/control/single_precision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "etude/base/error.hpp"
#include "etude/compile/formulas.hpp"
#include "etude/compile/parameters.hpp"

namespace etude::control {
namespace {

using Float = std::numeric_limits<float>;

bool is_word_part(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The length of the comment, string, word or preprocessing number that `text` begins with, or 1.
std::size_t token_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return text.find("*/") + 2;
  std::size_t end = 1;
  if (text[0] == '"') {
    while (text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    return end + 1;
  }
  const auto goes_on_a_number = [&] {
    const char last = static_cast<char>(std::tolower(text[end - 1]));
    const bool signs = last == (text.starts_with("0x") ? 'p' : 'e');
    return text[end] == '.' || text[end] == '\'' ||
           (signs && (text[end] == '-' || text[end] == '+'));
  };
  while (is_word_part(text[0]) && end < text.size() &&
         (is_word_part(text[end]) || (is_digit(text[0]) && goes_on_a_number()))) {
    ++end;
  }
  return end;
}

// A model's own constants are in range. Those that the compiler adds, in hexadecimal, only stand
// for "tiny" and "huge": they keep their places in a float's range, and so their roots and
// products.
std::string single_literal(const std::string& token) {
  constexpr int exponent_ratio = 5;
  const bool hexadecimal = token.starts_with("0x");
  const bool is_double = token.find_first_of(hexadecimal ? "p" : ".e") != std::string::npos &&
                         (is_digit(token.back()) || token.back() == '.');
  if (!is_double) return token;
  double value = std::strtod(token.c_str(), nullptr);
  if (value == 0.0 || (value >= Float::min() && value <= Float::max())) return token + "f";
  if (hexadecimal) value = std::ldexp(1.0, std::ilogb(value) / exponent_ratio);
  return fmt::format("{:e}f", std::clamp<double>(value, 2 * Float::min(), Float::max() / 2));
}

/// A float's range, less what products and quotients of a few such numbers need.
void require_in_range(const std::string& name, double value) {
  constexpr double least = 1e-30;
  if (value == 0.0 || !std::isfinite(value) ||
      std::abs(std::log(std::abs(value))) < -std::log(least))
    return;
  throw InputError(fmt::format(
      "precision: {} is {:g}, which a float cannot compute with; choose other units", name, value));
}

// The controller must tell a state's changes from their round-off.
void require_resolved(const std::string& name, const realtime::Extent& extent) {
  constexpr double least_levels = 1e3;
  const double size = std::max(std::abs(extent.least), std::abs(extent.most));
  const double travel = extent.most - extent.least;
  const double spacing = size * Float::epsilon();
  if (travel >= least_levels * spacing || travel <= size * 1e-12) return;
  throw InputError(fmt::format(
      "precision: {} is about {:g} and moves by {:g}, but floats of that size are {:.2g} apart; "
      "measure it from a nearer origin",
      name, size, travel, spacing));
}

}  // namespace

std::string in_single_precision(std::string_view source) {
  constexpr std::string_view constants = "std::numbers::";
  std::string result;
  while (!source.empty()) {
    const std::string token(source.substr(0, token_length(source)));
    source.remove_prefix(token.size());
    if (result.ends_with(constants)) {
      result += token + "_v<float>";
    } else {
      result += token == "double" ? "float" : is_digit(token[0]) ? single_literal(token) : token;
    }
  }
  return result;
}

void require_single_precision(const ControllerDesign& design, const TrialRuns& trials) {
  const Problem& problem = design.model().problem();
  const std::vector<std::string> names = compile::parameter_names(problem);
  for (std::size_t i = 0; const double value : design.setup().parameters) {
    require_in_range(i < names.size() ? names[i] : "a number of a table", value);
    ++i;
  }
  for (const Expression& node : in_dependency_order(compile::Formulas(problem, false).all())) {
    if (node.op() == Op::number) require_in_range("a constant in the formulas", node.number());
  }
  if (!problem.algebraic.empty()) {
    throw InputError(
        "precision: [algebraic] unknowns are solved more finely than a float resolves");
  }
  for (int i = 0; i < design.setup().visible_states(); ++i) {
    require_resolved(problem.states[i], trials.extents()[i]);
  }
}

}  // namespace etude::control
