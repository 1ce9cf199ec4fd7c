#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Shapes, and the names of elements. Elements lie in row-major order, as in NumPy.

namespace etude::arrays {

/// Empty for one number.
using Shape = std::vector<int>;

/// Positions among an array's elements.
using Offsets = std::vector<std::size_t>;

inline constexpr std::size_t most_axes = 8;
inline constexpr std::size_t most_elements = 250'000;  ///< of one array

/// Throws InputError past the limits above.
std::size_t size_of(const Shape& shape);

/// As NumPy prints it: `()`, `(3,)` or `(3, 2)`.
std::string shape_text(const Shape& shape);

/// The shape that both stretch to. Throws InputError.
Shape broadcast_shape(const Shape& a, const Shape& b);

/// For each axis, the offset of each of its positions.
std::vector<Offsets> axis_offsets(const Shape& shape);

/// Every sum of one offset from each axis.
Offsets combined_offsets(std::span<const Offsets> axes);

/// The element of `from` that serves each of `to`, in `to[...] = from`. Throws InputError.
Offsets broadcast_offsets(const Shape& from, const Shape& to);

/// `R[0][0]`, `R[0][1]` and so on, or the name alone for one number.
std::vector<std::string> element_names(const std::string& name, const Shape& shape);

/// `R` for `R[1][2]`, and any other name as it is.
std::string_view array_name(std::string_view name);

/// 1 and 2 for `R[1][2]`, and none for any other name.
std::vector<int> indices_of(std::string_view name);

/// The names for people to read, with `p[0:3]` in place of `p[0]`, `p[1]` and `p[2]`.
std::vector<std::string> abbreviated(std::span<const std::string> names);

}  // namespace etude::arrays
