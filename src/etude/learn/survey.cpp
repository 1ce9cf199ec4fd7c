#include "etude/learn/survey.hpp"

#include <algorithm>

#include "etude/base/threads.hpp"

namespace etude {
namespace {

constexpr std::size_t fold_count = 4;
constexpr double poor = 5.0;  ///< times the median misfit

Innovations linearised(const Predictor& predictor, const Predictor::Setting& setting,
                       const Noise& noise, const Trajectory& run) {
  Innovations result = innovations_of(predictor, setting, noise, run, true);
  for (int c = 0; c < result.jacobian.rows(); ++c) {
    result.jacobian.row(c) *= predictor.structure().coefficients[c].spread;
  }
  return result;
}

}  // namespace

Survey::Survey(const Predictor& predictor, const Vector& values, const Noise& noise,
               std::span<const Trajectory> runs)
    : runs_(runs.size()) {
  const Predictor::Setting setting = predictor.at(values);
  parallel_for(runs.size(), [&](std::size_t run) {
    runs_[run] = innovations_of(predictor, setting, noise, runs[run], false);
  });
}

std::vector<double> Survey::misfits() const {
  std::vector<double> result(runs_.size());
  std::ranges::transform(runs_, result.begin(), &Innovations::misfit);
  return result;
}

std::vector<double> Survey::weights() const {
  std::vector<double> result = misfits();
  const double limit = poor * std::max(median_of(result), 0.2);
  for (double& weight : result) weight = weight > limit ? limit / weight : 1.0;
  return result;
}

double Survey::total(double Innovations::*figure, std::span<const double> weights) const {
  double sum = 0.0;
  for (std::size_t run = 0; run < runs_.size(); ++run) sum += weights[run] * (runs_[run].*figure);
  return sum;
}

Noise Survey::likelier(const Noise& noise, const Noise& floor) const {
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
      const double ratio = seen / expected;
      if (std::isfinite(ratio)) (result.*part)[i] *= std::clamp(ratio, 1e-4, 1e4);
    }
    result.*part = (result.*part).cwiseMax(floor.*part);
  }
  return result;
}

Linearisation::Linearisation(const Predictor& predictor, const Vector& values, const Noise& noise,
                             std::span<const Trajectory> runs, std::span<const double> weights)
    : folds_(runs.size() == 1 ? fold_count : std::min(fold_count, runs.size()),
             Normal(values.size())),
      jacobians_(runs.size()) {
  const Predictor::Setting setting = predictor.at(values);
  const auto linearise = [&](std::size_t run) {
    Innovations result = linearised(predictor, setting, noise, runs[run]);
    jacobians_[run] = result.jacobian.transpose().cast<float>();
    return result;
  };
  if (runs.size() == 1) {
    const Innovations all = linearise(0);
    const auto rows = static_cast<std::size_t>(all.errors.size());
    for (std::size_t fold = 0; fold < fold_count; ++fold) {
      const auto first = static_cast<Eigen::Index>(fold * rows / fold_count);
      const auto size = static_cast<Eigen::Index>((fold + 1) * rows / fold_count) - first;
      folds_[fold].add(all.jacobian.middleCols(first, size), all.errors.segment(first, size), 1.0);
    }
    return;
  }
  parallel_for(folds_.size(), [&](std::size_t fold) {
    for (std::size_t run = fold; run < runs.size(); run += folds_.size()) {
      const Innovations one = linearise(run);
      folds_[fold].add(one.jacobian, one.errors, weights[run]);
    }
  });
}

Vector Linearisation::moment(const Survey& survey, std::span<const double> weights) const {
  Vector sum = Vector::Zero(folds_.front().moment.size());
  for (std::size_t run = 0; run < jacobians_.size(); ++run) {
    for (Eigen::Index c = 0; c < sum.size(); ++c) {
      sum[c] += weights[run] * jacobians_[run].col(c).cast<double>().dot(survey.runs()[run].errors);
    }
  }
  return sum;
}

}  // namespace etude
