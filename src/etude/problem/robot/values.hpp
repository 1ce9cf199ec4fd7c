#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/problem/arrays/shape.hpp"
#include "etude/problem/field.hpp"

// Values of a problem file, as `[robot]` reads and makes them.

namespace etude::robot {

document::Value text_value(std::string text);
document::Value list_value(std::vector<document::Value> items);

/// One number, or nested lists of them.
document::Value array_value(std::span<const double> numbers, std::span<const int> shape);

/// `{ value, range = [low, high] }`
document::Value ranged_value(document::Value value, document::Value low, document::Value high);

/// A number or an array, broadcast to `shape`. All are finite. Throws InputError.
std::vector<double> numbers_in(const document::Field& field, const arrays::Shape& shape);

/// The field itself, or the `value` of a table.
document::Field value_in(const document::Field& field);

/// A parameter's entry, with its value written out to `shape`. Throws InputError.
document::Value parameter_value(const document::Field& field, const arrays::Shape& shape);

}  // namespace etude::robot
