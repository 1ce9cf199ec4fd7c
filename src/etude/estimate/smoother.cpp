#include "etude/estimate/smoother.hpp"

#include <algorithm>

#include "etude/estimate/covariance.hpp"

// With x[k] and P[k] from the filter, and their predictions x[k+1|k] and P[k+1|k], the smoother
// runs back from the last sample:
//
//     C[k] = P[k] F[k]' P[k+1|k]^-1,    x[k] += C[k] (x[k+1] - x[k+1|k])

namespace etude::estimate {
namespace {

/// Writes C' for the filter's last prediction, or leaves it alone if P[k+1|k] is singular. C is the
/// Kalman gain on x[k] of an exact measurement of x[k+1]. Taken one state at a time, the gains on
/// [x[k+1], x[k]] are [U, U C'] for a unit upper triangle U, and back substitution gives C'.
void find_smoother_gain(const ExtendedKalmanFilter& filter, MutableRows gain,
                        std::span<double> scratch) {
  const int n = gain.rows;
  const Rows cross = filter.cross_covariance();
  const MutableRows joint{scratch.data(), n, 2 * n};
  const MutableRows gains{&scratch[scratch.size() / 2], n, 2 * n};
  for (int i = 0; i < n; ++i) {
    std::ranges::copy(filter.covariance().subspan(i * cross[i].size(), n), joint[i].begin());
    std::ranges::copy(cross[i].first(n), &joint[i][n]);
  }
  for (int i = 0; i < n; ++i) {
    if (update_covariance(joint, i, 0.0, gains[i]) == 0.0) return;
  }
  for (int i = n - 1; i >= 0; --i) {
    std::ranges::copy(gains[i].last(n), gain[i].begin());
    for (int j = i + 1; j < n; ++j) {
      for (int column = 0; column < n; ++column) gain[i][column] -= gains[i][j] * gain[j][column];
    }
  }
}

}  // namespace

void estimate_states(const ModelTable& model, std::span<const double> parameters,
                     const KalmanSetup& setup, const Samples& log, int smoothed, MutableRows states,
                     std::pmr::memory_resource* memory) {
  const int n = setup.covariance ? smoothed : 0;
  const auto size = static_cast<std::size_t>(n);
  // For each step, the rows of C' and then x[k+1|k].
  std::pmr::vector<double> records(states.rows * (size + 1) * size, memory);
  const auto record = [&](int k) { return MutableRows{&records[k * (size + 1) * size], n + 1, n}; };
  std::pmr::vector<double> scratch(4 * size * size, memory);

  const auto row = [](Rows rows, int k) {
    return rows.empty() ? std::span<const double>() : rows[k];
  };
  const auto outputs = [&](int k) {
    return OutputSample{row(log.outputs, k), parameters, log.controls[k], row(log.signals, k),
                        log.time[k]};
  };
  ExtendedKalmanFilter filter(model, setup, memory, parameters.size());
  filter.reset(log.start, log.states[0], outputs(0));
  std::ranges::copy(filter.states(), states[0].begin());
  for (int k = 0; k + 1 < states.rows; ++k) {
    filter.predict(parameters, log.controls[k], row(log.signals, k), log.time[k]);
    if (n > 0) {
      find_smoother_gain(filter, {record(k).data, n, n}, scratch);
      std::ranges::copy(filter.states().first(n), record(k)[n].begin());
    }
    filter.correct(log.states[k + 1], outputs(k + 1));
    std::ranges::copy(filter.states(), states[k + 1].begin());
  }
  for (int k = states.rows - 2; n > 0 && k >= 0; --k) {
    for (int i = 0; i < n; ++i) {
      const double change = states[k + 1][i] - record(k)[n][i];
      for (int j = 0; j < n; ++j) states[k][j] += change * record(k)[i][j];
    }
    setup.geometry.normalise(states[k]);
  }
}

}  // namespace etude::estimate
