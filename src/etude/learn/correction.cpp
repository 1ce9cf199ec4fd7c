#include "etude/learn/correction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "etude/base/dense.hpp"
#include "etude/base/statistics.hpp"
#include "etude/base/threads.hpp"
#include "etude/learn/smooth.hpp"
#include "etude/plan/simulate.hpp"

namespace etude::learn {
namespace {

constexpr Eigen::Index marks = 16;  ///< the times at which trajectories are compared

// The kernels that are tried: a coarse grid, since each costs a factorisation.
constexpr std::array kernel_lengths{0.02, 0.15, 0.6, 2.5};
constexpr std::array kernel_nuggets{1e-7, 1e-4, 1e-2, 0.3};
constexpr std::array kernel_memories{infinity, 300.0};

// Matern 3/2 in the distance. In age it is exponential, as for a machine that drifts:
//
//     k = (1 + r) exp(-r) exp(-|age| / memory),    r = distance / length.
double similarity(const Correction::Kernel& kernel, double distance, int age) {
  const double r = distance / kernel.length;
  return (1 + r) * std::exp(-r - std::abs(age) / kernel.memory);
}

// A few episodes can agree by chance, so they speak only for moves that are much like their own.
std::vector<Correction::Kernel> kernels_for(std::ptrdiff_t episodes) {
  std::vector<Correction::Kernel> kernels;
  for (const double length : kernel_lengths) {
    if (length > 0.2 && episodes < 8) break;
    for (const double nugget : kernel_nuggets) {
      for (const double memory : kernel_memories) kernels.push_back({length, memory, nugget});
    }
  }
  return kernels;
}

/// For each state, a row for each episode: its errors, accumulated.
std::vector<Matrix> drifts_of(std::span<const EpisodeResiduals> episodes, int states,
                              Eigen::Index steps) {
  std::vector<Matrix> drifts(states, Matrix(episodes.size(), marks));
  for (int e = 0; e < std::ssize(episodes); ++e) {
    const Matrix sums = accumulated(episodes[e].errors.topRows(steps), marks);
    for (int i = 0; i < states; ++i) drifts[i].row(e) = sums.col(i);
  }
  return drifts;
}

/// The mean logarithm of the rows' lengths, so that no one episode decides.
double typical(const Matrix& rows) { return (rows.rowwise().norm().array() + 1e-300).log().mean(); }

}  // namespace

Matrix accumulated(const Eigen::Ref<const Matrix>& errors, Eigen::Index count) {
  Matrix sums(count, errors.cols());
  Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(errors.cols());
  for (Eigen::Index mark = 0, k = 0; mark < count; ++mark) {
    for (; k < (mark + 1) * errors.rows() / count; ++k) sum += errors.row(k);
    sums.row(mark) = sum;
  }
  return sums;
}

EpisodeResiduals residuals_of(const Model& model, const Trajectory& run, int episode) {
  const Trajectory smoothed = smooth(model, run);
  const Eigen::Index visible = run.states.cols();
  const Matrix errors = smoothed.states.bottomRows(run.steps()) - expected_states(model, smoothed);
  return {episode, smoothed.states.leftCols(visible), errors.leftCols(visible)};
}

Correction::Correction(const Problem& problem, const Scales& scales,
                       std::vector<EpisodeResiduals> episodes)
    : spread_(scales.spread.head(std::ssize(problem.states))) {
  for (const std::string& state : problem.states) {
    angle_.push_back(std::ranges::count(problem.angles, state) > 0);
  }
  std::erase_if(episodes, [](const EpisodeResiduals& e) { return !e.errors.allFinite(); });
  std::vector<double> lengths;
  lengths.reserve(episodes.size());
  for (const EpisodeResiduals& e : episodes)
    lengths.push_back(static_cast<double>(e.errors.rows()));
  steps_ = std::min<Eigen::Index>(std::lround(base::upper_median(lengths)), problem.steps);
  std::erase_if(episodes, [&](const EpisodeResiduals& e) { return e.errors.rows() < steps_; });
  for (const EpisodeResiduals& episode : episodes) {
    episodes_.push_back(episode.episode);
    outlines_.push_back(outline(episode.states));
  }
  if (episodes.size() > 1) choose_processes(episodes);
}

Vector Correction::outline(const Matrix& states) const {
  Vector result(marks * spread_.size());
  for (Eigen::Index mark = 0; mark < marks; ++mark) {
    result.segment(mark * spread_.size(), spread_.size()) =
        states.row(mark * steps_ / marks).head(spread_.size());
  }
  return result;
}

// An angle's difference is a chord, which keeps the kernel positive definite.
double Correction::distance(const Vector& a, const Vector& b) const {
  double squares = 0.0;
  for (Eigen::Index place = 0; place < a.size();) {
    for (Eigen::Index i = 0; i < spread_.size(); ++i, ++place) {
      const double apart = a[place] - b[place];
      const double part = (angle_[i] ? 2 * std::sin(apart / 2) : apart) / spread_[i];
      squares += part * part;
    }
  }
  return std::sqrt(squares / static_cast<double>(a.size()));
}

// Left out, episode e's error is mispredicted by (K^-1 y)[e] / K^-1[e, e].
void Correction::choose_processes(std::span<const EpisodeResiduals> episodes) {
  const auto count = std::ssize(episodes_);
  const auto states = static_cast<int>(spread_.size());
  Matrix distances(count, count);
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b <= a; ++b) distances(a, b) = distance(outlines_[a], outlines_[b]);
  }
  const std::vector<Matrix> drifts = drifts_of(episodes, states, steps_);

  const std::vector<Kernel> kernels = kernels_for(count);
  std::vector<Matrix> inverses(kernels.size());
  Matrix left = Matrix::Constant(std::ssize(kernels), states, infinity);
  parallel_for(kernels.size(), [&](std::size_t k) {
    Matrix covariance = kernels[k].nugget * Matrix::Identity(count, count);
    for (int a = 0; a < count; ++a) {
      for (int b = 0; b <= a; ++b) {
        covariance(a, b) += similarity(kernels[k], distances(a, b), episodes_[a] - episodes_[b]);
      }
    }
    const base::Cholesky factor(covariance);
    if (!factor.ok()) return;
    inverses[k] = factor.solve_all(Matrix::Identity(count, count));
    const Matrix leave_out = inverses[k].diagonal().cwiseInverse().asDiagonal() * inverses[k];
    for (int i = 0; i < states; ++i)
      left(static_cast<int>(k), i) = typical(base::times(leave_out, drifts[i]));
  });
  const double margin = 0.1 + 1 / static_cast<double>(count);
  for (int i = 0; i < states; ++i) {
    Eigen::Index best = 0;
    const double gain = typical(drifts[i]) - left.col(i).minCoeff(&best);
    const bool matters = std::exp(typical(drifts[i])) > 1e-7 * spread_[i];
    if (!matters || !(gain > margin)) continue;
    Matrix errors(steps_, count);
    for (int e = 0; e < count; ++e) errors.col(e) = episodes[e].errors.col(i).head(steps_);
    processes_.push_back({i, kernels[best], inverses[best], std::move(errors)});
  }
}

std::vector<int> Correction::states() const {
  std::vector<int> result(processes_.size());
  std::ranges::transform(processes_, result.begin(), &Process::state);
  return result;
}

// The Gaussian process's mean, errors K^-1 k, where k is the plan's similarity to each episode.
Matrix Correction::offsets(const Matrix& planned) const {
  if (processes_.empty()) return {};
  const auto count = std::ssize(episodes_);
  const Vector query = outline(planned);
  Vector distances(count);
  for (int e = 0; e < count; ++e) distances[e] = distance(query, outlines_[e]);
  Matrix result = Matrix::Zero(planned.rows() - 1, planned.cols());
  for (const Process& process : processes_) {
    Vector similar(count);
    for (int e = 0; e < count; ++e) {
      similar[e] = similarity(process.kernel, distances[e], episodes_.back() + 1 - episodes_[e]);
    }
    result.col(process.state).head(steps_) =
        base::times_vector(process.errors, base::times_vector(process.inverse, similar));
  }
  return result;
}

}  // namespace etude::learn
