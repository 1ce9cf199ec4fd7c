#include "etude/learn/experiment.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "etude/base/random.hpp"
#include "etude/base/threads.hpp"

namespace etude::learn {
namespace {

/// Of a control's scale, in the order that they are tried. Larger ones tell more, and cost more.
constexpr std::array pulse_sizes{0.5, 0.15};

constexpr int pulse_period = 4;        ///< in lengths of a pulse
constexpr int least_pulses = 6;        ///< in a plan, however slow the machine
constexpr double pulsed_share = 0.75;  ///< of the horizon, so that the rest is free to arrive
constexpr double pulse_slack = 0.1;    ///< of its size, so that the solver has room

/// A probe must narrow the posterior by this much more than the plan alone does: to a half.
constexpr double worthwhile_nats = 0.7;

/// The controls take turns, each with pulses of a random sign about the plan.
plan::ControlBox pulses_about(const Matrix& controls, const Vector& sizes, int segment) {
  const auto steps = static_cast<int>(pulsed_share * static_cast<double>(controls.rows()));
  const int length = std::clamp(steps / (least_pulses * pulse_period), 1, segment);
  plan::ControlBox box{Matrix::Constant(controls.rows(), controls.cols(), NAN),
                       pulse_slack * sizes};
  base::Random random(0, 0, "probing");
  for (int j = 0; j < controls.cols(); ++j) {
    for (int k = j % pulse_period * length; k + length <= steps; k += pulse_period * length) {
      const double pulse = random.below(2) == 0 ? sizes[j] : -sizes[j];
      box.centre.col(j).segment(k, length) = controls.col(j).segment(k, length).array() + pulse;
    }
  }
  return box;
}

}  // namespace

std::size_t most_informative(const LearnedPlanner& planner, const Ensemble& ensemble,
                             std::span<const Start> starts) {
  const std::vector<Plan> plans = planner.plan(starts, {}, nullptr);
  std::vector<double> nats(plans.size(), -infinity);
  parallel_for(plans.size(), [&](std::size_t i) {
    if (plans[i].summary.usable) nats[i] = ensemble.information(plans[i].trajectory, false);
  });
  return std::ranges::max_element(nats) - nats.begin();
}

std::size_t most_exciting(const LearnedPlanner& planner, std::span<const Start> starts) {
  const std::vector<Plan> plans = planner.plan(starts, {}, nullptr);
  Eigen::ArrayXXd variances =
      Eigen::ArrayXXd::Zero(std::ssize(plans), planner.model().table().controls);
  for (int i = 0; i < variances.rows(); ++i) {
    if (!plans[i].summary.usable) continue;
    const Matrix& controls = plans[i].trajectory.controls;
    variances.row(i) = (controls.rowwise() - controls.colwise().mean()).colwise().squaredNorm();
  }
  // Each control has an equal say, whatever its units.
  const Eigen::ArrayXXd shares = variances.rowwise() / variances.colwise().sum();
  const Eigen::ArrayXd sizes = shares.isFinite().select(shares, 0.0).sqrt().rowwise().sum();
  return std::ranges::max_element(sizes) - sizes.begin();
}

void add_probing(const LearnedPlanner& planner, const Ensemble& ensemble, const Scales& scales,
                 const Start& start, const PlanOptions& options, Plan& plan) {
  const double needed = ensemble.information(plan.trajectory, true) + worthwhile_nats;
  for (const double size : pulse_sizes) {
    const plan::ControlBox box =
        pulses_about(plan.trajectory.controls, size * scales.controls, scales.segment);
    Plan probed = std::move(planner.plan({&start, 1}, options, &box).front());
    if (!probed.summary.usable) continue;
    if (ensemble.information(probed.trajectory, true) > needed) plan = std::move(probed);
    return;
  }
}

}  // namespace etude::learn
