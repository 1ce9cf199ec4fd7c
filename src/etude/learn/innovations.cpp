#include "etude/learn/innovations.hpp"

#include <algorithm>
#include <cmath>

#include "etude/estimate/covariance.hpp"
#include "etude/learn/chunks.hpp"
#include "etude/learn/shooting_segment.hpp"
#include "etude/plan/views.hpp"

// Over a segment of m steps, with d the error of the state at its start, w a steady push on the
// visible states and v what the mean of the samples adds:
//
//     [d'; error] = [A; C] d + [E; D] w + [0; v],   var w = q / m,
//     var v = r / samples + q (m - 1 / m) / 12
//
// The last term is the part of a random walk that a steady push does not describe. The gain K of
// the Kalman predictor makes d' - K error as small as it can be, and W' W is the inverse of the
// error's covariance. A segment's entry in Gains is transposed and padded, as ShootingSegment has
// its own:
//
//     [(A - K C)', C' W']  above  [(E - K D)', D' W']  above  [-K', W']

namespace etude::learn {
namespace {

/// Squared errors beyond this many times their expectation count less and less.
constexpr double wild = 25.0;

/// The loss of an error where the model gave no number: that of one e^100 times beyond `wild`, so
/// that no fit gains by breaking down.
constexpr double failure_loss = 100 * wild;

/// A random walk of m steps of variance q strays from its trend, in the mean, by q times this.
double bridge_variance(int steps) { return (steps - 1.0 / steps) / 12; }

bool is_sensed(const Trajectory& run, int sample, Eigen::Index state) {
  return !std::isnan(run.states(sample, state)) &&
         (sample > 0 || !std::isnan(run.states(1, state)));
}

/// The covariance of the estimate's error, from one segment to the next.
class StateCovariance {
 public:
  StateCovariance(const Predictor& predictor, const Noise& noise)
      : n_(predictor.states()), m_(predictor.visible()), noise_(&noise) {}

  /// Forgets all but this sample.
  void restart(const Trajectory& run, int sample) {
    covariance_.setZero(n_, padded(n_));
    covariance_.diagonal() = noise_->start;
    if (run.time[sample] == 0.0) covariance_.bottomRows(n_ - m_).setZero();
    for (int i = 0; i < m_; ++i) {
      if (is_sensed(run, sample, i) && !noise_->runs_free())
        covariance_(i, i) = noise_->measurement[i];
    }
  }

  /// Takes a differentiated segment in, and gives its gains.
  Matrix advance(const ShootingSegment& segment, int steps, double& volume) {
    // The outputs by the three independent causes d, w and v, and those causes' variances.
    Matrix gains = Matrix::Zero(n_ + 2 * m_, segment.by_start.cols());
    gains.topRows(n_) = segment.by_start;
    gains.middleRows(n_, m_) = segment.by_push;
    gains.block(n_ + m_, n_, m_, m_).setIdentity();
    if (!segment.error.allFinite()) return {};
    variances_.resize(2 * m_);
    for (int i = 0; i < m_; ++i) {
      const double samples = segment.samples[i];
      variances_[i] = noise_->process[i] / steps;
      variances_[m_ + i] = samples > 0 ? noise_->measurement[i] / samples +
                                             noise_->process[i] * bridge_variance(steps)
                                       : 1.0;
    }
    joint_.resize(n_ + m_, gains.cols());
    predict(gains, joint_);

    // Each error is an exact measurement of one output. What a cause adds to that error is taken
    // out of the states and the later errors as an innovation is, and is then whitened.
    gain_.resize(gains.cols());
    double log_determinant = 0.0;
    for (auto i = static_cast<int>(n_); i < n_ + m_; ++i) {
      const double variance = estimate::update_covariance(mutable_rows_of(joint_), i, 0.0, gain_);
      if (variance == 0.0) return {};
      log_determinant += std::log(variance);
      const double whitener = 1 / std::sqrt(variance);
      for (Eigen::Index cause = 0; cause <= i + m_; ++cause) {  // a later v adds nothing to it
        const double innovation = gains(cause, i);
        for (Eigen::Index at = 0; at < gains.cols(); at += chunk_width) {
          chunk_at(&gains(cause, at)) -= innovation * chunk_at(&gain_[at]);
        }
        gains(cause, i) = whitener * innovation;
      }
    }
    if (!std::isfinite(gains.sum())) return {};
    // Joseph's form, a sum of squares, stays positive where what is left of `joint_` might not.
    predict(gains, covariance_);
    volume += log_determinant;
    return gains;
  }

 private:
  /// The covariance of as many outputs as `result` has rows.
  void predict(const Matrix& by_causes, Matrix& result) {
    cross_.resize((n_ + m_) * covariance_.cols());
    scratch_.resize(by_causes.size());
    estimate::predict_covariance(rows_of(covariance_), rows_of(by_causes), span_of(variances_),
                                 mutable_rows_of(result), cross_, scratch_);
  }

  Eigen::Index n_;
  Eigen::Index m_;
  const Noise* noise_;
  Matrix covariance_;
  Matrix joint_;  ///< the covariance of [d'; error]
  Vector variances_;
  std::vector<double> gain_;
  std::vector<double> cross_;
  std::vector<double> scratch_;
};

/// The estimate along a run, and the errors that it leaves.
class Pass {
 public:
  Pass(const Predictor& predictor, const Predictor::Setting& setting, const Trajectory& run)
      : segment(predictor, setting, run),
        n_(predictor.states()),
        m_(predictor.visible()),
        length_(predictor.segment_steps()),
        setting_(&setting),
        run_(&run),
        samples_(segments(), m_) {
    result.errors.setZero(samples_.size());
    result.estimates.resize(segments(), n_);
    restart(0);
  }

  [[nodiscard]] int segments() const { return (run_->steps() + length_ - 1) / length_; }
  [[nodiscard]] int first(int index) const { return std::min(index * length_, run_->steps()); }
  [[nodiscard]] int steps(int index) const { return first(index + 1) - first(index); }

  void simulate(int index) {
    result.estimates.row(index) = state_;
    segment.simulate(first(index), steps(index), state_);
  }

  /// Takes the segment that was simulated in. Returns what its error was scaled by, or 0 if the
  /// model gave no numbers there: the estimate then begins anew.
  double absorb(int index, const Matrix& gains) {
    samples_.row(index) = segment.samples;
    if (gains.size() == 0 || !segment.error.allFinite() || !segment.end.allFinite()) {
      restart(first(index + 1));
      result.count += static_cast<double>(m_);
      result.loss += failure_loss * static_cast<double>(m_);
      return 0.0;
    }
    multiply_padded(segment.error.transpose(), gains.bottomRows(m_), mixed_);
    state_ = segment.end - mixed_.row(0).head(n_).transpose();
    const auto whitened = mixed_.row(0).segment(n_, m_);
    const auto count = static_cast<double>((segment.samples.array() > 0).count());
    const double limit = wild * std::max(count, 1.0);
    const double excess = std::min(whitened.squaredNorm() / limit, 1e40);
    const double scale = 1 / std::sqrt(1 + excess);
    result.count += count;
    result.loss += limit * std::log1p(excess);
    result.errors.segment(index * m_, m_) = scale * whitened;
    return scale;
  }

  // The disturbance smoother of Koopman (1993). The gradient of the log-likelihood by each cause,
  // and that gradient's covariance, each follow from those of the next segment's start.
  Noise seen_scores() {
    Vector later = Vector::Zero(n_ + m_);
    const auto step_back = [&](int index, const Matrix& gains) -> Vector {
      later.tail(m_) = result.errors.segment(index * m_, m_);
      const Vector score = gains.leftCols(n_ + m_).lazyProduct(later);
      later.head(n_) = score.head(n_);
      return score.cwiseAbs2();
    };
    Noise sum = sum_scores(step_back);
    start_score = later.head(n_);
    return sum;
  }

  [[nodiscard]] Noise expected_scores() const {
    Matrix later = Matrix::Zero(n_ + m_, padded(n_ + m_));
    later.block(n_, n_, m_, m_).setIdentity();
    Matrix half;
    const auto step_back = [&](int, const Matrix& gains) -> Vector {
      multiply_padded(gains.leftCols(n_ + m_), later, half);
      later.topLeftCorner(n_, n_) = half.topRows(n_).lazyProduct(gains.topRows(n_).transpose());
      return half.cwiseProduct(gains).rowwise().sum();
    };
    return sum_scores(step_back);
  }

  ShootingSegment segment;
  Innovations result;
  Vector start_score;  ///< after seen_scores()

 private:
  void restart(int sample) {
    state_ = setting_->start;
    for (int i = 0; i < m_; ++i) {
      if (!std::isnan(run_->states(sample, i))) state_[i] = run_->states(sample, i);
    }
  }

  /// Shares the causes' squared scores out among the variances that they are made of.
  [[nodiscard]] Noise sum_scores(const auto& step_back) const {
    Noise sum{Vector::Zero(m_), Vector::Zero(m_), Vector::Zero(n_)};
    for (int index = segments() - 1; index >= 0; --index) {
      const Matrix& gains = (*result.gains)[index];
      if (gains.size() == 0) continue;
      const Vector squares = step_back(index, gains);
      for (Eigen::Index i = 0; i < m_; ++i) {
        sum.process[i] += squares[n_ + i] / steps(index);
        if (samples_(index, i) == 0.0) continue;
        sum.process[i] += squares[n_ + m_ + i] * bridge_variance(steps(index));
        sum.measurement[i] += squares[n_ + m_ + i] / samples_(index, i);
      }
      sum.start = squares.head(n_);
    }
    for (Eigen::Index i = 0; i < n_; ++i) {
      if (i < m_ ? is_sensed(*run_, 0, i) : run_->time[0] == 0.0) sum.start[i] = 0.0;
    }
    return sum;
  }

  Eigen::Index n_;
  Eigen::Index m_;
  int length_;
  const Predictor::Setting* setting_;
  const Trajectory* run_;
  Matrix samples_;  ///< of each segment
  Vector state_;
  Matrix mixed_;
};

/// The estimate's derivative by the coefficients, from one segment to the next.
class Influence {
 public:
  explicit Influence(const Predictor& predictor)
      : n_(predictor.states()),
        m_(predictor.visible()),
        coefficients_(predictor.structure().coefficients),
        estimate_(predictor.start_by_coefficient()) {}

  /// Writes the whitened prediction's derivative into the segment's columns of the Jacobian.
  void advance(ShootingSegment& segment, const Matrix& gains, double scale, int index,
               Jacobian& jacobian) {
    if (scale == 0.0) return restart();
    multiply_padded(estimate_.leftCols(n_), segment.by_start, outputs_);
    segment.add_by_coefficient(outputs_);
    multiply_padded(outputs_.middleCols(n_, m_), gains.bottomRows(m_), estimate_);
    if (!std::isfinite(static_cast<float>(estimate_.sum() + outputs_.sum()))) return restart();
    for (Eigen::Index c = 0; c < jacobian.rows(); ++c) {
      const double unit = scale * coefficients_[c].spread;
      for (Eigen::Index i = 0; i < m_; ++i) {
        jacobian(c, index * m_ + i) = static_cast<float>(unit * estimate_(c, n_ + i));
      }
    }
    estimate_ += outputs_;
  }

 private:
  void restart() { estimate_.setZero(); }

  Eigen::Index n_;
  Eigen::Index m_;
  std::span<const Coefficient> coefficients_;
  Matrix estimate_;  ///< only the states' columns count
  Matrix outputs_;
};

}  // namespace

Innovations innovations_of(const Predictor& predictor, const Predictor::Setting& setting,
                           const Noise& noise, const Trajectory& run, bool jacobian) {
  Pass pass(predictor, setting, run);
  Innovations& result = pass.result;
  StateCovariance covariance(predictor, noise);
  covariance.restart(run, 0);
  Influence influence(predictor);
  if (jacobian)
    result.jacobian.setZero(predictor.start_by_coefficient().rows(), result.errors.size());
  Gains gains;
  for (int index = 0; index < pass.segments(); ++index) {
    pass.simulate(index);
    pass.segment.differentiate();
    gains.push_back(covariance.advance(pass.segment, pass.steps(index), result.volume));
    const double scale = pass.absorb(index, gains.back());
    if (scale == 0.0) covariance.restart(run, pass.first(index + 1));
    if (jacobian) influence.advance(pass.segment, gains.back(), scale, index, result.jacobian);
  }
  result.gains = std::make_shared<const Gains>(std::move(gains));
  result.seen = pass.seen_scores();
  result.start_error = noise.start.cwiseProduct(pass.start_score);
  result.expected = pass.expected_scores();
  return std::move(result);
}

Innovations innovations_near(const Innovations& near, const Predictor& predictor,
                             const Predictor::Setting& setting, const Trajectory& run) {
  Pass pass(predictor, setting, run);
  for (int index = 0; index < pass.segments(); ++index) {
    pass.simulate(index);
    pass.absorb(index, (*near.gains)[index]);
  }
  Innovations& result = pass.result;
  result.gains = near.gains;
  result.volume = near.volume;
  result.seen = pass.seen_scores();
  result.expected = near.expected;
  return std::move(result);
}

}  // namespace etude::learn
