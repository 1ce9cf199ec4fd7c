#include "etude/experience/packing.hpp"

#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace etude::experience {
namespace {

static_assert(std::endian::native == std::endian::little);

using Shape = std::array<std::int32_t, 2>;

void append_matrix(std::string& bytes, Matrix matrix) {
  matrix = matrix.array().isNaN().select(std::numeric_limits<double>::quiet_NaN(), matrix);
  const Shape shape{static_cast<std::int32_t>(matrix.rows()),
                    static_cast<std::int32_t>(matrix.cols())};
  bytes.append(reinterpret_cast<const char*>(shape.data()), sizeof shape);
  if (matrix.size() == 0) return;
  bytes.append(reinterpret_cast<const char*>(matrix.data()), matrix.size() * sizeof(double));
}

bool take_matrix(std::string_view& bytes, Matrix& matrix) {
  Shape shape{};
  if (bytes.size() < sizeof shape) return false;
  std::memcpy(shape.data(), bytes.data(), sizeof shape);
  bytes.remove_prefix(sizeof shape);
  const auto [rows, columns] = shape;
  const std::size_t size = static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns);
  if (rows < 0 || columns < 0 || size > bytes.size() / sizeof(double)) return false;
  matrix.resize(rows, columns);
  if (size > 0) std::memcpy(matrix.data(), bytes.data(), size * sizeof(double));
  bytes.remove_prefix(size * sizeof(double));
  return true;
}

}  // namespace

std::string pack(const Matrix& matrix) {
  std::string bytes;
  append_matrix(bytes, matrix);
  return bytes;
}

std::string pack(const Trajectory& trajectory) {
  std::string bytes;
  append_matrix(bytes, trajectory.time);
  append_matrix(bytes, trajectory.states);
  append_matrix(bytes, trajectory.controls);
  append_matrix(bytes, trajectory.signals);
  if (!trajectory.outputs.array().isNaN().all()) append_matrix(bytes, trajectory.outputs);
  return bytes;
}

std::optional<Matrix> unpack_matrix(std::string_view bytes) {
  Matrix matrix;
  if (!take_matrix(bytes, matrix) || !bytes.empty()) return {};
  return matrix;
}

std::optional<Trajectory> unpack_trajectory(std::string_view bytes) {
  Matrix time;
  Trajectory trajectory;
  for (Matrix* part : {&time, &trajectory.states, &trajectory.controls, &trajectory.signals}) {
    if (!take_matrix(bytes, *part)) return {};
  }
  if (!bytes.empty() && !take_matrix(bytes, trajectory.outputs)) return {};
  if (!bytes.empty() || time.cols() != 1) return {};
  trajectory.time = time.col(0);
  return trajectory;
}

std::uint64_t fingerprint_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace etude::experience
