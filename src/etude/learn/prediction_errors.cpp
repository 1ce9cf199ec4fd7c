#include "etude/learn/prediction_errors.hpp"

#include <algorithm>

#include "etude/base/statistics.hpp"
#include "etude/base/threads.hpp"

namespace etude::learn {
namespace {

/// More folds judge a model on more nearly all the data, and each costs a factorisation.
constexpr std::size_t fold_count = 4;

/// A run is poor at this many times the median misfit. Less would discount runs that are only hard.
constexpr double poor_ratio = 5.0;

/// The most that one update changes a variance by, so that one wild pass cannot lose it.
constexpr double most_noise_change = 1e4;

}  // namespace

// Noise alone gives a misfit of 1, so no less is poor.
double poor_misfit(const std::vector<double>& misfits) {
  return std::max(poor_ratio * base::lower_median(misfits), 1.0);
}

PredictionErrors::PredictionErrors(const Predictor& predictor, const Vector& values,
                                   const Noise& noise, std::span<const Trajectory> runs,
                                   bool jacobians)
    : runs_(runs.size()) {
  const Predictor::Setting setting = predictor.at(values);
  parallel_for(runs.size(), [&](std::size_t run) {
    runs_[run] = innovations_of(predictor, setting, noise, runs[run], jacobians);
  });
}

PredictionErrors::PredictionErrors(const PredictionErrors& near, const Predictor& predictor,
                                   const Vector& values, std::span<const Trajectory> runs)
    : runs_(runs.size()) {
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

std::vector<double> PredictionErrors::weights() const {
  std::vector<double> result = misfits();
  const double limit = poor_misfit(result);
  for (double& weight : result) weight = weight > limit ? limit / weight : 1.0;
  return result;
}

double PredictionErrors::total(double Innovations::*figure, std::span<const double> weights) const {
  double sum = 0.0;
  for (std::size_t run = 0; run < runs_.size(); ++run) sum += weights[run] * (runs_[run].*figure);
  return sum;
}

// The likelihood is stationary in a variance where its squared score equals that score's expected
// value. So the fixed-point update, with the runs' weights w, is
//
//     variance <- variance * (sum w^2 seen) / (sum w expected).
Noise PredictionErrors::likelier(const Noise& noise, const Noise& floor) const {
  const std::vector<double> weight = weights();
  Noise result = noise;
  for (const auto part : {&Noise::process, &Noise::measurement, &Noise::start}) {
    for (int i = 0; i < (noise.*part).size(); ++i) {
      double seen = 0.0;
      double expected = 0.0;
      for (std::size_t run = 0; run < runs_.size(); ++run) {
        seen += weight[run] * weight[run] * (runs_[run].seen.*part)[i];
        expected += weight[run] * (runs_[run].expected.*part)[i];
      }
      // What no sensor sees, such as an output that is not logged, is no error of the model.
      if (part == &Noise::process && expected == 0.0) result.process[i] = 0.0;
      const double ratio = seen / expected;
      if (std::isfinite(ratio))
        (result.*part)[i] *= std::clamp(ratio, 1 / most_noise_change, most_noise_change);
    }
    result.*part = (result.*part).cwiseMax(floor.*part);
  }
  return result;
}

Linearisation::Linearisation(PredictionErrors& predictions, std::span<const double> weights,
                             bool free) {
  std::vector<Innovations>& runs = predictions.runs_;
  for (Innovations& run : runs) jacobians_.push_back(std::move(run.jacobian));
  const std::size_t parts = runs.size() < (free ? fold_count : 2) ? fold_count : 1;
  folds_.resize(std::min(fold_count, parts * runs.size()), fit::NormalEquations(0));
  parallel_for(folds_.size(), [&](std::size_t fold) {
    folds_[fold] = fit::NormalEquations(jacobians_.front().rows());
    Matrix jacobian;
    for (std::size_t part = fold; part < parts * runs.size(); part += folds_.size()) {
      const std::size_t run = part / parts;
      const auto rows = static_cast<std::size_t>(runs[run].errors.size());
      const auto first = static_cast<Eigen::Index>(part % parts * rows / parts);
      const auto size = static_cast<Eigen::Index>((part % parts + 1) * rows / parts) - first;
      jacobian = jacobians_[run].middleCols(first, size).cast<double>();
      folds_[fold].add(jacobian, runs[run].errors.segment(first, size), weights[run]);
    }
  });
}

Vector Linearisation::moment(const PredictionErrors& predictions,
                             std::span<const double> weights) const {
  Vector sum = Vector::Zero(folds_.front().moment.size());
  Matrix jacobian;
  for (std::size_t run = 0; run < jacobians_.size(); ++run) {
    jacobian = jacobians_[run].cast<double>();
    sum += weights[run] * base::times_vector(jacobian, predictions.runs()[run].errors);
  }
  return sum;
}

}  // namespace etude::learn
