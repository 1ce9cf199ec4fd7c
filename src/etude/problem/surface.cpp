#include "etude/problem/surface.hpp"

#include <algorithm>

#include "etude/math/vector_math.hpp"
#include "etude/problem/spline.hpp"

namespace etude::problem {
namespace {

/// Fills the numbers at `first + k * stride + to` with the slopes of those at `from`.
void fill_slopes(std::span<const double> points, double* first, std::size_t stride, int from,
                 int to) {
  std::vector<double> samples(points.size());
  for (std::size_t k = 0; k < points.size(); ++k) samples[k] = first[k * stride + from];
  const std::vector<double> slopes = hermite_slopes(points, samples);
  for (std::size_t k = 0; k < points.size(); ++k) first[k * stride + to] = slopes[k];
}

void add_axis(std::span<const double> points, std::size_t first, std::size_t stride,
              std::vector<double>& numbers) {
  numbers.push_back(static_cast<double>(points.size() - 1));
  for (std::size_t i = 0; i + 1 < points.size(); ++i) {
    const double width = points[i + 1] - points[i];
    numbers.insert(numbers.end(),
                   {points[i], width, 1.0 / width, static_cast<double>(first + i * stride),
                    static_cast<double>(stride)});
  }
}

std::size_t axis_size(std::span<const double> points) {
  return 1 + spline_segment_size * (points.size() - 1);
}

}  // namespace

std::size_t second_axis_at(const Table& table) { return axis_size(table.over); }

std::vector<double> surface_numbers(const Table& table) {
  const std::size_t row_size = surface_node_size * table.across.size();
  const std::size_t first_node = axis_size(table.over) + axis_size(table.across);
  std::vector<double> numbers;
  add_axis(table.over, first_node, row_size, numbers);
  add_axis(table.across, 0, surface_node_size, numbers);
  // An entry is read as five numbers, so one more follows the last.
  numbers.resize(first_node + row_size * table.over.size() + 1);

  enum Part : int { value = 1, by_x, by_y, by_both };
  double* const nodes = &numbers[first_node];
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    nodes[i * surface_node_size + value] = table.values[i];
  }
  for (std::size_t i = 0; i < table.over.size(); ++i) {
    fill_slopes(table.across, nodes + i * row_size, surface_node_size, value, by_y);
  }
  for (std::size_t j = 0; j < table.across.size(); ++j) {
    fill_slopes(table.over, nodes + j * surface_node_size, row_size, value, by_x);
    fill_slopes(table.over, nodes + j * surface_node_size, row_size, by_y, by_both);
  }
  return numbers;
}

double surface_at(const Table& table, std::span<const double> numbers, double x, double y) {
  return surface_at(0.0, static_cast<double>(second_axis_at(table)),
                    std::clamp(x, table.over.front(), table.over.back()),
                    std::clamp(y, table.across.front(), table.across.back()),
                    [&](double list, double at) {
                      const double* const entry = math::find_segment(numbers.data(), list, at);
                      return [entry](int i) { return entry[i]; };
                    });
}

}  // namespace etude::problem
