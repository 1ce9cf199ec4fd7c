#include "etude/trajectory/cubic_spline.hpp"

#include <algorithm>
#include <utility>

namespace etude::trajectory {

// With h[i] the interval after sample i and d[i] the slope across it, the curvatures c obey
//
//     h[i-1] c[i-1] + 2 (h[i-1] + h[i]) c[i] + h[i] c[i+1] = 6 (d[i] - d[i-1]),
//
// and c[0] and c[last] lie on the line through their two neighbours. Thomas's algorithm solves it.
CubicSpline::CubicSpline(Vector time, Vector values)
    : time_(std::move(time)), values_(std::move(values)), curvatures_(Vector::Zero(time_.size())) {
  const Eigen::Index last = time_.size() - 1;
  if (last < 2) return;
  const auto h = [&](Eigen::Index i) { return time_[i + 1] - time_[i]; };
  const auto d = [&](Eigen::Index i) { return (values_[i + 1] - values_[i]) / h(i); };
  Vector& c = curvatures_;
  if (last == 2) {
    c.setConstant(2 * (d(1) - d(0)) / (h(0) + h(1)));
    return;
  }
  const double before = h(0) / h(1);
  const double after = h(last - 1) / h(last - 2);
  Vector upper = Vector::Zero(last);
  for (Eigen::Index i = 1; i < last; ++i) {
    double left = h(i - 1);
    double middle = 2 * (h(i - 1) + h(i));
    double right = h(i);
    if (i == 1) {
      middle += left * (1 + before);
      right -= std::exchange(left, 0.0) * before;
    } else if (i == last - 1) {
      middle += right * (1 + after);
      left -= std::exchange(right, 0.0) * after;
    }
    const double pivot = middle - left * upper[i - 1];
    upper[i] = right / pivot;
    c[i] = (6 * (d(i) - d(i - 1)) - left * c[i - 1]) / pivot;
  }
  for (Eigen::Index i = last - 2; i > 0; --i) c[i] -= upper[i] * c[i + 1];
  c[0] = c[1] + before * (c[1] - c[2]);
  c[last] = c[last - 1] + after * (c[last - 1] - c[last - 2]);
}

double CubicSpline::operator()(double time) const {
  if (time_.size() < 2) return values_[0];
  const double* const first = time_.data();
  const Eigen::Index i = std::upper_bound(first + 1, first + time_.size() - 1, time) - first - 1;
  const double h = time_[i + 1] - time_[i];
  const double b = (time - time_[i]) / h;
  const double a = 1 - b;
  return a * values_[i] + b * values_[i + 1] +
         h * h / 6 * (a * (a * a - 1) * curvatures_[i] + b * (b * b - 1) * curvatures_[i + 1]);
}

}  // namespace etude::trajectory
