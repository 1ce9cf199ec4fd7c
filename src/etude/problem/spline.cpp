#include "etude/problem/spline.hpp"

#include <algorithm>
#include <cmath>

#include "etude/problem/spline_shape.hpp"
#include "etude/problem/surface.hpp"

namespace etude::problem {
namespace {

constexpr std::size_t segments_per_interval = 3;

using Numbers = std::vector<double>;

/// Row i reads `below[i] m[i-1] + diagonal[i] m[i] + above[i] m[i+1] = right[i]`.
struct Tridiagonal {
  Numbers below, diagonal, above, right;

  /// Adds the row that makes the slope continuous between two intervals, for the curvatures m.
  void join(double width_before, double width_after, double slope_change) {
    below.push_back(width_before);
    diagonal.push_back(2 * (width_before + width_after));
    above.push_back(width_after);
    right.push_back(6 * slope_change);
  }

  [[nodiscard]] Numbers solve(Numbers m) const {
    Numbers pivots = diagonal;
    for (std::size_t i = 1; i < m.size(); ++i) {
      const double factor = below[i] / pivots[i - 1];
      pivots[i] -= factor * above[i - 1];
      m[i] -= factor * m[i - 1];
    }
    m.back() /= pivots.back();
    for (std::size_t i = m.size() - 1; i-- > 0;) m[i] = (m[i] - above[i] * m[i + 1]) / pivots[i];
    return m;
  }
};

// h holds the intervals' widths. `rows` joins them at the inner knots.
Numbers not_a_knot_curvatures(Tridiagonal rows, const Numbers& h) {
  if (h.size() == 2) return Numbers(3, rows.right[0] / (3 * (h[0] + h[1])));
  // The end's curvature extends its two neighbours': m[0] = (1 + r) m[1] - r m[2].
  const double first = h[0] / h[1];
  const double last = h.back() / h[h.size() - 2];
  rows.diagonal.front() += h.front() * (1 + first);
  rows.above.front() -= h.front() * first;
  rows.diagonal.back() += h.back() * (1 + last);
  rows.below.back() -= h.back() * last;
  Numbers m = rows.solve(rows.right);
  const double end = (1 + last) * m.back() - last * m[m.size() - 2];
  m.insert(m.begin(), (1 + first) * m[0] - first * m[1]);
  m.push_back(end);
  return m;
}

// The inner curvatures are linear in that of the seam, which its own row then gives.
Numbers periodic_curvatures(const Tridiagonal& rows, const Numbers& h, double seam_slope_change) {
  Numbers coupling(rows.right.size(), 0.0);
  coupling.front() += h.front();
  coupling.back() += h.back();
  Numbers m = rows.solve(rows.right);
  const Numbers response = rows.solve(coupling);
  const double seam =
      (6 * seam_slope_change - h.front() * m.front() - h.back() * m.back()) /
      (2 * (h.front() + h.back()) - h.front() * response.front() - h.back() * response.back());
  for (std::size_t i = 0; i < m.size(); ++i) m[i] -= seam * response[i];
  m.insert(m.begin(), seam);
  m.push_back(seam);
  return m;
}

/// The plain cubic spline, before its shape is kept.
struct Interpolant {
  std::vector<SplineInterval> pieces;
  std::vector<SplineKnot> knots;
};

Interpolant interpolate(std::span<const double> over, std::span<const double> y, bool periodic) {
  const std::size_t intervals = over.size() - 1;
  Numbers h(intervals);
  Numbers slope(intervals);
  Tridiagonal rows;
  for (std::size_t i = 0; i < intervals; ++i) {
    h[i] = over[i + 1] - over[i];
    slope[i] = (y[i + 1] - y[i]) / h[i];
    if (i > 0) rows.join(h[i - 1], h[i], slope[i] - slope[i - 1]);
  }
  Numbers m(2, 0.0);
  if (intervals > 1) {
    m = periodic ? periodic_curvatures(rows, h, slope.front() - slope.back())
                 : not_a_knot_curvatures(rows, h);
  }
  std::vector<SplineInterval> pieces;
  std::vector<SplineKnot> knots;
  for (std::size_t i = 0; i < intervals; ++i) {
    pieces.push_back({h[i], slope[i]});
    knots.push_back({slope[i] - h[i] * (2 * m[i] + m[i + 1]) / 6, m[i]});
  }
  if (!periodic) {
    knots.push_back({slope.back() + h.back() * (m[intervals - 1] + 2 * m.back()) / 6, m.back()});
  }
  return {std::move(pieces), std::move(knots)};
}

/// Whether the samples around a knot are fine enough for the plain spline to follow them: its
/// curvature is nearly straight from knot to knot. Where it rings, the curvature alternates.
bool is_resolved(const Interpolant& spline, std::ptrdiff_t at) {
  // Of the largest of three curvatures. A sine passes from 8 samples a period on; ringing has 0.8.
  constexpr double most_bend = 0.3;
  constexpr std::ptrdiff_t reach = 2;  // the knot beside an end is straight by construction
  const auto& [pieces, knots] = spline;
  const auto last = std::ssize(pieces);
  if (last <= 2 * reach) return false;
  for (auto i = std::max<std::ptrdiff_t>(at - reach, 1); i <= std::min(at + reach, last - 1); ++i) {
    const double before = knots[i - 1].curvature;
    const double here = knots[i].curvature;
    const double after = knots[i + 1].curvature;
    const double share = pieces[i - 1].width / (pieces[i - 1].width + pieces[i].width);
    const double largest = std::max({std::abs(before), std::abs(here), std::abs(after)});
    if (std::abs(here - std::lerp(before, after, share)) > most_bend * largest) return false;
  }
  return true;
}

}  // namespace

std::vector<double> hermite_slopes(std::span<const double> over, std::span<const double> values) {
  // A cubic is monotone with slopes up to this many secants (Fritsch and Carlson, 1980).
  constexpr double most_secants = 3;
  const Interpolant plain = interpolate(over, values, false);
  const std::vector<SplineInterval>& pieces = plain.pieces;
  std::vector<SplineKnot> knots = plain.knots;
  preserve_shape(pieces, knots);
  Numbers slopes(knots.size());
  std::vector<char> limited(knots.size());
  for (std::ptrdiff_t i = 0; i < std::ssize(knots); ++i) {
    const auto [slope, curvature] = plain.knots[i];
    const bool changed = knots[i].slope != slope || knots[i].curvature != curvature;
    limited[i] = changed && !is_resolved(plain, i) ? 1 : 0;
    slopes[i] = limited[i] != 0 ? knots[i].slope : slope;
  }
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (limited[i] == 0 && limited[i + 1] == 0) continue;
    const double most = most_secants * std::abs(pieces[i].secant);
    for (const std::size_t end : {i, i + 1}) slopes[end] = std::clamp(slopes[end], -most, most);
  }
  return slopes;
}

std::vector<double> spline_segments(const Table& table) {
  if (!table.across.empty()) return surface_numbers(table);
  const std::size_t intervals = table.over.size() - 1;
  Numbers y = table.values;
  if (table.periodic) y.back() = y.front();
  auto [pieces, knots] = interpolate(table.over, y, table.periodic);
  preserve_shape(pieces, knots);

  Numbers segments;
  segments.reserve(spline_segment_size * segments_per_interval * intervals);
  for (std::size_t i = 0; i < intervals; ++i) {
    const double k = pieces[i].width / segments_per_interval;
    double knot = table.over[i];
    double value = y[i];
    for (const auto [a, b, c] : slope_curves(pieces[i], knots[i], knots[(i + 1) % knots.size()])) {
      segments.insert(segments.end(), {knot, value, a, (b - a) / k, (a - 2 * b + c) / (3 * k * k)});
      knot += k;
      value += k * (a + b + c) / 3;
    }
  }
  return segments;
}

double spline_at(const Table& table, std::span<const double> segments, double x, double y) {
  if (!table.across.empty()) return surface_at(table, segments, x, y);
  const double low = table.over.front();
  const double high = table.over.back();
  if (table.periodic) x -= (high - low) * std::floor((x - low) / (high - low));
  x = std::clamp(x, low, high);
  const auto inner = table.over.begin() + 1;
  const auto interval = std::upper_bound(inner, table.over.end() - 1, x) - inner;
  constexpr std::size_t size = spline_segment_size * segments_per_interval;
  auto c = segments.subspan(size * static_cast<std::size_t>(interval), size);
  while (c.size() > spline_segment_size && c[spline_segment_size] <= x) {
    c = c.subspan(spline_segment_size);
  }
  const double d = x - c[0];
  return c[1] + d * (c[2] + d * (c[3] + d * c[4]));
}

}  // namespace etude::problem
