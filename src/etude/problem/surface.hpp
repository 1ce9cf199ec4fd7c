#pragma once

#include <span>
#include <vector>

#include "etude/problem/problem.hpp"

// A table of two arguments, as bicubic Hermite patches. Its slopes are those of the splines along
// its rows and columns, so on smooth samples it is their tensor product.
//
// Its numbers are laid out for math::find_segment, each list after its count:
//
//   for each interval of `over`:    its knot, width, 1 / width, first row of nodes, row length
//   for each interval of `across`:  its knot, width, 1 / width, first column of nodes, node size
//   for each node, as a list of 0:  the value, and its derivatives by x, by y, and by both
//
// Rows and columns are given as distances in numbers, from the first of all.

namespace etude::problem {

std::vector<double> surface_numbers(const Table& table);

/// Where the intervals of `across` begin among those numbers.
std::size_t second_axis_at(const Table& table);

inline constexpr int surface_node_size = 5;

/// The surface at a point within its grid. `find(list, at)` gives a function from i to the i-th
/// number of the entry that holds `at`, in the list that begins at that place.
template <class Number, class Find>
Number surface_at(Number first_axis, Number second_axis, Number x, Number y, const Find& find) {
  const auto row = find(first_axis, x);
  const auto column = find(second_axis, y);
  const auto hermite = [](const auto& interval, Number at, Number a, Number da, Number b,
                          Number db) {
    const Number s = (at - interval(0)) * interval(2);
    const Number rise = b - a;
    const Number left = interval(1) * da;
    const Number cubic = left + interval(1) * db - 2.0 * rise;
    return a + s * (left + s * (rise - left - cubic + s * cubic));
  };
  const auto along_row = [&](Number place, int value) {
    const auto left = find(place, place);
    const auto right = find(place + surface_node_size, place);
    return hermite(column, y, left(value), left(value + 2), right(value), right(value + 2));
  };
  const Number near = first_axis + row(3) + column(3);
  const Number far = near + row(4);
  return hermite(row, x, along_row(near, 0), along_row(near, 1), along_row(far, 0),
                 along_row(far, 1));
}

/// The table's lookup, with each argument held to its ends.
double surface_at(const Table& table, std::span<const double> numbers, double x, double y);

}  // namespace etude::problem
