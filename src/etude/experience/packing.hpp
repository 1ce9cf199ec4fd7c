#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "etude/trajectory/trajectory.hpp"

// Numbers as an experience file holds them. A matrix is its rows and columns as two 32-bit
// integers, then its rows of 64-bit floats, all little-endian. A trajectory is four matrices: time,
// states, controls and signals; a fifth has its outputs, if any was measured. Equal numbers give
// equal bytes, NaN included.

namespace etude::experience {

std::string pack(const Matrix& matrix);
std::string pack(const Trajectory& trajectory);

/// Nothing, if the bytes are not one of these.
std::optional<Matrix> unpack_matrix(std::string_view bytes);
std::optional<Trajectory> unpack_trajectory(std::string_view bytes);

/// XXH3's 64-bit hash.
std::uint64_t fingerprint_of(std::string_view bytes);

}  // namespace etude::experience
