#include "etude/imitate/median_fit.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/dense.hpp"
#include "etude/base/statistics.hpp"
#include "etude/fit/levenberg_marquardt.hpp"

namespace etude::imitation {
namespace {

constexpr int most_median_trials = 60;
constexpr double first_median_damping = 1e-6;
constexpr double negligible_gain = 2e-3;  ///< of the cost: far less than demonstrations scatter
constexpr int ridge_rounds = 2;           ///< the second choice is made where the term is fitted

/// Of the hold on a free scale, over the weights' own curvature: rigid, yet clear of round-off.
constexpr double scale_stiffness = 1e4;

// In one step, a weight with a floor may fall by this share, and a factor's coefficient move so
// far.
constexpr double most_fall = 0.9;
constexpr double most_log_change = 2.0;

// Ridges are tried downward, as shares of the coefficients' usual curvature, until two are worse.
constexpr double strongest_ridge = 10.0;
constexpr double ridge_ratio = 10.0;
constexpr int most_ridges = 13;

/// The least ridge on a factor, for each unit of a demonstration's error. It is the prior that each
/// coefficient is within about 1.5, where a demonstration counts as four independent numbers.
/// First-order errors do not show how a deep hollow would draw in plans from afar.
constexpr double factor_prior = 1 / (4 * 1.5 * 1.5);

/// A demonstration's error is a few smooth shapes, so it scatters far more than noise would. One in
/// some thousands has this many times the median's RMS.
constexpr double outlier_errors = 6.0;
constexpr double least_outlier =
    0.1;  ///< of the spread; a nearer one only shows what is yet to learn

struct Ridge {
  Vector strength;
  double held_out_error = infinity;
};

/// `normals` are for the coefficients alone.
Ridge best_ridge(std::span<const Matrix> normals, const SmoothTerm& term,
                 const Vector& coefficients) {
  const MedianRegression regression(normals);
  Vector strength(term.size());
  for (Eigen::Index first = 0; const Field& field : term.fields) {
    strength.segment(first, field.size())
        .setConstant(regression.usual_curvature(first, field.size()));
    first += field.size();
  }
  // A field that moves no plan needs a ridge too.
  strength = strongest_ridge *
             (strength.array() > 0.0).select(strength, std::max(strength.maxCoeff(), 1.0));
  const Vector open = Vector::Constant(term.size(), infinity);
  const auto count = std::ranges::count_if(normals, [](const Matrix& it) { return it.size() > 0; });
  const double error =
      regression.cost_after(Vector::Zero(term.size())) / static_cast<double>(count);
  const double weakest = term.scaled != Kinematics::none ? factor_prior * error : 0.0;
  Ridge best;
  best.strength = strength;
  for (int tried = 0, worse = 0; tried < most_ridges && worse < 2;
       ++tried, strength /= ridge_ratio) {
    strength = strength.cwiseMax(weakest);
    StepPenalty penalty;
    penalty.matrix = strength.asDiagonal();
    penalty.gradient = strength.cwiseProduct(coefficients);
    penalty.box = {-open, open};
    const double cost = regression.held_out_error(penalty);
    worse = cost < best.held_out_error ? 0 : worse + 1;
    if (worse == 0) best = {strength, cost};
  }
  return best;
}

}  // namespace

MedianFit::MedianFit(const Predictor& predictor, Group group, const Vector& values)
    : predictor_(predictor),
      group_(std::move(group)),
      values_(values.size()),
      floors_(predictor.setup().declared->floors(values)),
      left_out_(group_.size()) {
  Vector point =
      Vector::Zero(values_ + (predictor.term() != nullptr ? predictor.term()->size() : 0));
  ridge_ = point;
  point.head(values_) = values;
  take(point, predictor.predict(point, group_, {.derivatives = true}));
}

void MedianFit::take(Vector point, std::vector<Prediction> predictions) {
  point_ = std::move(point);
  predictions_ = std::move(predictions);
  normals_.assign(group_.size(), {});
  double loss = 0.0;
  double count = 0.0;
  for (std::size_t i = 0; i < group_.size(); ++i) {
    Matrix normal = std::exchange(predictions_[i].normal, {});
    if (left_out_[i] || !predictions_[i].replay.solved) continue;
    normals_[i] = std::move(normal);
    loss += predictions_[i].replay.squares.sum();
    ++count;
  }
  history_.push_back({loss / count, point_.head(values_)});
}

bool MedianFit::has_plans() const {
  return std::ranges::any_of(normals_, [](const Matrix& normal) { return normal.size() > 0; });
}

double MedianFit::most_misfit() const {
  std::vector<double> misfits;
  for (const Prediction& each : predictions_) {
    if (each.replay.solved) misfits.push_back(each.misfit);
  }
  const double spread = misfit_of_spread(predictor_.demonstrator().evidence(), group_[0],
                                         predictor_.setup().precision);
  return std::max(outlier_errors * outlier_errors * base::upper_median(std::move(misfits)),
                  least_outlier * least_outlier * spread);
}

Vector MedianFit::value_curvature(const Matrix& sum) const {
  const Demonstrator& demonstrator = predictor_.demonstrator();
  double signal = 0.0;
  for (std::size_t i = 0; i < group_.size(); ++i) {
    if (counts(i))
      signal += misfit_of_spread(demonstrator.evidence(), group_[i], predictor_.setup().precision);
  }
  const Vector scales = demonstrator.unknowns().scales(point_.head(values_));
  return sum.diagonal().head(values_) +
         SchurComplement::floor_share * signal * scales.cwiseAbs2().cwiseInverse();
}

StepPenalty MedianFit::penalty(const MedianRegression& regression, double damping) const {
  const Unknowns& unknowns = predictor_.demonstrator().unknowns();
  const Vector values = point_.head(values_);
  const Matrix sum = regression.weighted_sum(Vector::Zero(point_.size()));
  const Vector curvature = value_curvature(sum);
  StepPenalty result;
  // The coefficients are damped by more of their ridge, so that those with little effect stay put.
  const Eigen::Index own = point_.size() - values_;
  Vector diagonal = ridge_;
  if (own > 0)
    diagonal *=
        1 + damping * sum.diagonal().segment(values_, own).cwiseQuotient(ridge_.tail(own)).mean();
  diagonal.head(values_) = std::max(damping, first_median_damping) * curvature;
  result.matrix = diagonal.asDiagonal();
  result.gradient = ridge_.cwiseProduct(point_);
  // This keeps a free scale where it is, which a ridge would otherwise shrink.
  const Vector weights = unknowns.weights_of(values);
  if ((unknowns.free_scale || predictor_.term() != nullptr) && weights.any()) {
    const Vector stiff = curvature.cwiseProduct(weights);
    result.matrix.topLeftCorner(values_, values_) +=
        stiff.lazyProduct(stiff.transpose()) * (scale_stiffness / stiff.dot(weights));
  }
  result.box.highest = Vector::Constant(point_.size(), infinity);
  result.box.lowest = -result.box.highest;
  const Vector scales = unknowns.scales(values);
  for (Eigen::Index i = 0; i < values_; ++i) {
    const bool shrinks = unknowns.is_weight[i] != 0.0 && floors_[i] > 0.0;
    const double fall =
        std::min(values[i] - floors_[i], shrinks ? most_fall * values[i] : scales[i]);
    result.box.lowest[i] = -std::max(fall, 0.0);
    result.box.highest[i] = std::clamp(unknowns.high[i] - values[i], 0.0, scales[i]);
  }
  return result;
}

Vector MedianFit::shortened(const Vector& step) const {
  const SmoothTerm* term = predictor_.term();
  if (term == nullptr || term->scaled == Kinematics::none) return step;
  return step / std::max(1.0, step.tail(term->size()).cwiseAbs().maxCoeff() / most_log_change);
}

bool MedianFit::descend() {
  const auto try_step = [&](double damping) -> std::optional<fit::Trial> {
    const MedianRegression regression(normals_);
    const Vector step = shortened(regression.step(penalty(regression, damping)));
    Vector point = point_ + step;
    point.head(values_) =
        point.head(values_).cwiseMax(floors_).cwiseMin(predictor_.demonstrator().unknowns().high);
    const double cost = regression.cost_after(0 * step);
    const double ridge_gain = ridge_.dot(point_.cwiseAbs2() - point.cwiseAbs2()) / 2;
    const double expected = cost - regression.cost_after(step) + ridge_gain;
    // A step that ends on the box may lead uphill, and a shorter one will not.
    if (expected < -negligible_gain * cost) return fit::Trial{};
    if (!(expected > negligible_gain * cost)) return std::nullopt;

    auto trial = predictor_.predict(point, group_, {.earlier = predictions_, .derivatives = true});
    double gain = cost + ridge_gain;
    for (std::size_t i = 0; i < group_.size(); ++i) {
      if (counts(i)) gain -= trial[i].replay.solved ? regression.cost(trial[i].misfit) : infinity;
    }
    return fit::Trial{
        gain > 0.0, gain / expected, false,
        [this, point, taken = std::move(trial)]() mutable { take(point, std::move(taken)); }};
  };
  double damping = predictor_.term() != nullptr ? 0.0 : first_median_damping;
  return fit::levenberg_marquardt(try_step, most_median_trials, damping);
}

void MedianFit::choose_ridge() {
  const SmoothTerm& term = *predictor_.term();
  std::vector<Matrix> own(normals_.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (counts(i)) own[i] = normals_[i].bottomRightCorner(term.size() + 1, term.size() + 1);
  }
  ridge_.tail(term.size()) = best_ridge(own, term, point_.tail(term.size())).strength;
}

bool MedianFit::settle() {
  for (int round = 0; predictor_.term() != nullptr && round < ridge_rounds; ++round) {
    if (round > 0) descend();
    choose_ridge();
  }
  const bool converged = descend();
  const double most = most_misfit();
  bool any = false;
  for (std::size_t i = 0; i < group_.size(); ++i) {
    if (!counts(i) || predictions_[i].misfit <= most) continue;
    left_out_[i] = any = true;
    normals_[i] = {};
  }
  return any ? descend() : converged;
}

double MedianFit::promise_of(const SmoothTerm& candidate, const Vector& values) const {
  auto probed =
      predictor_.predict(values, group_, {.earlier = predictions_, .candidate = &candidate});
  std::vector<Matrix> normals(group_.size());
  double error = 0.0;
  for (std::size_t i = 0; i < group_.size(); ++i) {
    if (!counts(i) || !probed[i].replay.solved) continue;
    normals[i] = std::move(probed[i].normal);
    error += std::sqrt(predictions_[i].misfit);
  }
  if (!(error > 0.0)) return 0.0;
  const double left = best_ridge(normals, candidate, Vector::Zero(candidate.size())).held_out_error;
  return std::max(1 - left / error, 0.0);
}

std::vector<Prediction> MedianFit::held_out() const {
  const MedianRegression regression(normals_);
  const std::vector<Vector> steps = regression.fold_steps(penalty(regression, 0.0));
  std::vector<Prediction> result(group_.size());
  for (std::size_t fold = 0; fold < steps.size(); ++fold) {
    Group members;
    for (std::size_t i = fold; i < group_.size(); i += steps.size()) members.push_back(group_[i]);
    auto predictions =
        predictor_.predict(point_ + shortened(steps[fold]), members, {.unguided = true});
    for (std::size_t i = 0; i < members.size(); ++i)
      result[fold + i * steps.size()] = std::move(predictions[i]);
  }
  return result;
}

// The coefficients are eliminated, and the sum is scaled to be chi-squared: one for each sample.
Intervals MedianFit::intervals() const {
  const Eigen::Index own = point_.size() - values_;
  Matrix sum = MedianRegression(normals_).weighted_sum(Vector::Zero(point_.size()));
  sum.diagonal().head(point_.size()) += ridge_;
  double samples = 0.0;
  for (std::size_t i = 0; i < group_.size(); ++i) {
    if (counts(i))
      samples += predictor_.demonstrator().evidence().demonstrations[group_[i]].counts.sum();
  }
  const double scale = samples / sum(point_.size(), point_.size());
  SchurComplement equations;
  equations.hessian = scale * sum.topLeftCorner(values_, values_);
  equations.curvature = scale * value_curvature(sum);
  const Unknowns& unknowns = predictor_.demonstrator().unknowns();
  const Vector values = point_.head(values_);
  Intervals held = intervals_of(unknowns, values, equations);
  if (own == 0) return held;
  const Matrix coupling = sum.block(values_, 0, own, values_);
  equations.hessian -=
      scale * base::transposed_times(
                  coupling, base::solve_symmetric(sum.block(values_, values_, own, own), coupling));
  const Intervals free = intervals_of(unknowns, values, std::move(equations));
  // If the term can stand in for a value altogether, nothing is known of the others beside it.
  const bool replaces = (held.margin.array().isFinite() && !free.margin.array().isFinite()).any();
  held.margin = held.margin.cwiseMax(replaces ? unknowns.scales(values) : free.margin);
  held.unit_margin = held.unit_margin.cwiseMax(free.unit_margin);
  return held;
}

}  // namespace etude::imitation
