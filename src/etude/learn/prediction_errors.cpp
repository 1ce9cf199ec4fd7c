#include "etude/learn/prediction_errors.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/statistics.hpp"
#include "etude/base/threads.hpp"

namespace etude::learn {
namespace {

/// A run is poor at this many times the median misfit. Less would discount runs that are only hard.
constexpr double poor_ratio = 5.0;

/// The most that one update changes a variance by, so that one wild pass cannot lose it.
constexpr double most_noise_change = 1e4;

/// The segments over which errors are taken to follow each other. With many more, an error that
/// persists, and that a coefficient is about to explain, would count as no evidence at all.
constexpr Eigen::Index correlation_window = 4;

// Noise alone gives a misfit of 1, so no less is poor.
std::vector<double> weights_for(std::vector<double> misfits) {
  const double limit = std::max(poor_ratio * base::lower_median(misfits), 1.0);
  for (double& misfit : misfits) misfit = misfit > limit ? limit / misfit : 1.0;
  return misfits;
}

}  // namespace

PredictionErrors::PredictionErrors(const Predictor& predictor, const Vector& values,
                                   const Noise& noise, std::span<const Trajectory> runs,
                                   bool jacobians)
    : runs_(runs.size()) {
  const Predictor::Setting setting = predictor.at(values);
  parallel_for(runs.size(), [&](std::size_t run) {
    runs_[run] = innovations_of(predictor, setting, noise, runs[run], jacobians);
  });
  weights_ = weights_for(misfits());
}

PredictionErrors::PredictionErrors(const PredictionErrors& near, const Predictor& predictor,
                                   const Vector& values, std::span<const Trajectory> runs)
    : runs_(runs.size()), weights_(near.weights_) {
  const Predictor::Setting setting = predictor.at(values);
  parallel_for(runs.size(), [&](std::size_t run) {
    runs_[run] = innovations_near(near.runs_[run], predictor, setting, runs[run]);
  });
}

std::vector<double> PredictionErrors::misfits() const {
  std::vector<double> result(runs_.size());
  std::ranges::transform(runs_, result.begin(), &Innovations::misfit);
  return result;
}

std::vector<bool> PredictionErrors::doubtful() const {
  std::vector<bool> result;
  for (const double weight : weights_) result.push_back(weight < 1 / poor_ratio);
  return result;
}

double PredictionErrors::loss() const {
  double sum = 0.0;
  for (std::size_t run = 0; run < runs_.size(); ++run) sum += weights_[run] * runs_[run].loss;
  return sum;
}

// It is (the mean log determinant of their covariance + r) / 2, with r = loss / count. Where r > 1
// the noise is scaled up to match, and 1 + log r stands for r. A run with a low weight counts as
// one with that much more noise.
double PredictionErrors::unlikelihood() const {
  double volume = 0.0;
  double count = 0.0;
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    volume += runs_[run].volume - runs_[run].count * std::log(weights_[run]);
    count += runs_[run].count;
  }
  const double ratio = loss() / std::max(count, 1.0);
  return (volume / std::max(count, 1.0) + (ratio > 1.0 ? 1 + std::log(ratio) : ratio)) / 2;
}

// The likelihood is stationary in a variance where its squared score equals that score's expected
// value. So the fixed-point update, with the runs' weights w, is
//
//     variance <- variance * (sum w^2 seen) / (sum w expected).
Noise PredictionErrors::likelier(Noise noise) const {
  const std::vector<double> weight = weights_for(misfits());
  for (const auto part : {&Noise::process, &Noise::measurement, &Noise::start}) {
    for (int i = 0; i < (noise.*part).size(); ++i) {
      double seen = 0.0;
      double expected = 0.0;
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        seen += weight[run] * weight[run] * (runs_[run].seen.*part)[i];
        expected += weight[run] * (runs_[run].expected.*part)[i];
      }
      // What no sensor sees, such as an output that is not logged, is no error of the model.
      if (part == &Noise::process && expected == 0.0) noise.process[i] = 0.0;
      const double ratio = seen / expected;
      if (std::isfinite(ratio))
        (noise.*part)[i] *= std::clamp(ratio, 1 / most_noise_change, most_noise_change);
    }
  }
  return noise;
}

// The long-run variance, from sums over overlapping windows, over the plain variance. Runs of one
// move are summed too, so that an error which repeats counts once.
PredictionErrors::Dependence PredictionErrors::dependence(const Dataset& data) const {
  const Eigen::Index states = data.runs.front().states.cols();
  Eigen::RowVectorXd squares = Eigen::RowVectorXd::Zero(states);
  std::vector<Matrix> series(data.one_move ? 1 : runs_.size(), Matrix(0, states));
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    const Vector& errors = runs_[run].errors;
    const Eigen::Map<const Matrix> rows(errors.data(), errors.size() / states, states);
    Matrix& sum = series[run % series.size()];
    sum.conservativeResizeLike(Matrix::Zero(std::max(sum.rows(), rows.rows()), states));
    sum.topRows(rows.rows()) += std::sqrt(weights_[run]) * rows;
    squares += weights_[run] * rows.colwise().squaredNorm();
  }
  Eigen::RowVectorXd summed = Eigen::RowVectorXd::Zero(states);
  for (const Matrix& rows : series) {
    for (Eigen::Index end = 1; end < rows.rows() + correlation_window; ++end) {
      const Eigen::Index first = std::max<Eigen::Index>(end - correlation_window, 0);
      summed +=
          rows.middleRows(first, std::min(end, rows.rows()) - first).colwise().sum().cwiseAbs2();
    }
  }
  const double ratio = summed.maxCoeff() / correlation_window / squares.maxCoeff();
  return {squares.maxCoeff(), ratio > 1.0 ? ratio : 1.0};
}

// The test is of the correlation between each error and the controls' next few changes.
bool PredictionErrors::are_answered(std::span<const Trajectory> runs) const {
  constexpr int most_lag = 4;
  constexpr double chance = 4.0;  // standard deviations
  const Eigen::Index states = runs.front().states.cols();
  for (int lag = 1; lag <= most_lag; ++lag) {
    Matrix products = Matrix::Zero(states, runs.front().controls.cols());
    Matrix variances = products;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      const Eigen::Index rows = std::max(runs[run].steps() - lag, 0);
      const Eigen::Map<const Matrix> errors(runs_[run].errors.data(), rows, states);
      const Matrix controls = runs[run].controls.bottomRows(rows + 1);
      const Matrix changes = controls.bottomRows(rows) - controls.topRows(rows);
      products += errors.transpose().lazyProduct(changes);
      variances += errors.cwiseAbs2().transpose().lazyProduct(changes.cwiseAbs2());
    }
    if ((products.array().square() > chance * chance * variances.array()).any()) return true;
  }
  return false;
}

// The shapes of parts that are not in use have no effect, and are left out of the products.
fit::Folds PredictionErrors::normal_equations(const Dataset& data) const {
  const Eigen::Index coefficients = runs_.front().jacobian.rows();
  std::vector<int> live;
  for (int c = 0; c < coefficients; ++c) {
    const auto acts = [c](const Innovations& run) { return !run.jacobian.row(c).isZero(0); };
    if (std::ranges::any_of(runs_, acts)) live.push_back(c);
  }
  fit::Folds folds(data.folds(), fit::NormalEquations(coefficients));
  parallel_for(folds.size(), [&](std::size_t fold) {
    fit::NormalEquations sum(std::ssize(live));
    Matrix jacobian;
    for (int run = 0; run < data.size(); ++run) {
      const Vector& errors = runs_[run].errors;
      for (int part = 0; part < data.parts(); ++part) {
        if (data.fold_of(run, part) != static_cast<int>(fold)) continue;
        const Eigen::Index first = part * errors.size() / data.parts();
        const Eigen::Index size = (part + 1) * errors.size() / data.parts() - first;
        jacobian.resize(std::ssize(live), size);
        for (Eigen::Index row = 0; const int c : live) {
          jacobian.row(row++) = runs_[run].jacobian.row(c).segment(first, size).cast<double>();
        }
        sum.add(jacobian, errors.segment(first, size), weights_[run]);
      }
    }
    folds[fold].gram(live, live) = sum.gram;
    folds[fold].moment(live) = sum.moment;
    folds[fold].squares = sum.squares;
  });
  return folds;
}

Vector PredictionErrors::moment(const PredictionErrors& other) const {
  Vector sum = Vector::Zero(runs_.front().jacobian.rows());
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    sum += weights_[run] *
           base::times_vector(runs_[run].jacobian.cast<double>(), other.runs_[run].errors);
  }
  return sum;
}

}  // namespace etude::learn
