#include "etude/math/geometry.hpp"

#include <cmath>
#include <numbers>

#include "etude/math/features.hpp"

namespace etude::math {

void Geometry::align(std::span<double> states, std::span<const double> reference) const {
  if (!features::rotations) return;
  constexpr double turn = 2.0 * std::numbers::pi;
  for (const int i : angles) states[i] -= turn * std::round((states[i] - reference[i]) / turn);
  for (std::size_t first = 0; first < quaternions.size(); first += 4) {
    const auto parts = quaternions.subspan(first, 4);
    double overlap = 0.0;
    for (const int i : parts) overlap += std::isnan(states[i]) ? 0.0 : states[i] * reference[i];
    if (overlap >= 0.0) continue;
    for (const int i : parts) states[i] = -states[i];
  }
}

void Geometry::normalise(std::span<double> states) const {
  if (!features::rotations) return;
  for (std::size_t first = 0; first < quaternions.size(); first += 4) {
    const auto parts = quaternions.subspan(first, 4);
    double squares = 0.0;
    for (const int i : parts) squares += states[i] * states[i];
    if (squares > 0.0) {
      for (const int i : parts) states[i] /= std::sqrt(squares);
    }
  }
}

}  // namespace etude::math
