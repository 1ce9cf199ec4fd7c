#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etude/problem/arrays/shape.hpp"
#include "etude/problem/problem.hpp"

// Arrays by name, where values come from outside the file: flags, JSON lines and Python.

namespace etude::arrays {

/// One number, or an array of them.
struct Numbers {
  Shape shape;
  std::vector<double> elements;
};

struct Selection {
  Shape shape;
  std::vector<std::string> names;
};

/// The array that a text such as `p`, `p[-1]` or `R[:, 0]` begins with, or null.
const Array* array_in(const Problem& problem, std::string_view text);

/// The elements that such a text names. Any other text names itself. Throws InputError.
Selection selection_of(const Problem& problem, const std::string& text);

/// The same for each text, one after another.
std::vector<std::string> elements_of(const Problem& problem, std::span<const std::string> texts);

/// Each element that `text` names, with its value. Throws InputError unless the shapes broadcast.
std::vector<std::pair<std::string, double>> assigned(const Problem& problem,
                                                     const std::string& text,
                                                     const Numbers& values);

/// From an expression without names, such as `[0, pi / 2]`. Throws InputError.
Numbers parse_numbers(std::string_view text);

}  // namespace etude::arrays
