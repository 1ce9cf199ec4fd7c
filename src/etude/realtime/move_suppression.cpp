#include "etude/realtime/move_suppression.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace etude::realtime {
namespace {

/// Of a control's size: the change from one plan to the next that a bad model may ask for. Less
/// damps more, and is slower to answer a real disturbance.
constexpr double calm_change = 0.05;

/// The price rises by the square of a swing's growth, within these factors, unless the swing is
/// less than this share of the last. It falls more slowly while the model is still bad.
constexpr double least_rise = 1.5;
constexpr double most_rise = 30.0;
constexpr double dying_swing = 0.9;
constexpr double price_fall = 0.8;
constexpr double wary_fall = 0.95;

/// Of the task's cost for a step: where the price begins, and a hundredth of that, where it ends.
constexpr double first_price = 0.05;
constexpr double last_price_share = 0.01;
constexpr double most_price_share = 1e12;  // keeps it finite

}  // namespace

MoveSuppression::MoveSuppression(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : weights_(1, static_cast<int>(setup.lower.size()), memory),
      targets_(setup.lookahead, static_cast<int>(setup.lower.size()), memory),
      sizes_(setup.model->controls, memory),
      expected_(sizes_.size(), memory) {}

void MoveSuppression::reset() { price_ = last_swing_ = 0.0; }

void MoveSuppression::apply(const Situation& now, Task& task) {
  has_expected_ = now.planner.has_plan() && !now.is_first;
  if (!has_expected_) return;
  const Rows controls = now.planner.plan().controls;
  std::ranges::copy(controls[0], expected_.begin());
  if (price_ == 0.0) return;
  const MutableRows targets = targets_.resize(controls.rows);
  for (int k = 0; k < targets.rows; ++k) {
    std::ranges::copy(controls[k], targets[k].last(sizes_.size()).begin());
  }
  std::ranges::transform(sizes_, weights_.resize(1)[0].last(sizes_.size()).begin(),
                         [&](double size) { return price_ / (size * size); });
  task.tracking_weights = weights_.rows();
  task.tracking_targets = targets;
}

// One swing alone may be a wild sample's. It is none to draw on the reserve, which the last plan
// could not, or to do what a constraint forces: no price would calm those.
void MoveSuppression::review(Situation& now) {
  const bool bad = has_expected_ && now.observer.fits_badly();
  const Bounds reserved = now.tube.bounds(true);
  double swing = 0.0;
  for (int i = 0; bad && !now.planner.violations().any() && i < std::ssize(sizes_); ++i) {
    if (price_ == 0.0 && last_swing_ <= 1.0) {
      sizes_[i] = now.checker.variable_size(now.setup.model->states + i);
    }
    const int j = now.setup.model->states + i;
    const double control =
        std::clamp(now.planner.plan().controls[0][i], reserved.lower[1][j], reserved.upper[1][j]);
    const double change = std::abs(control - expected_[i]);
    swing = std::max(swing, change / (calm_change * sizes_[i]));
  }
  const double before = std::exchange(last_swing_, swing);
  if (swing <= 1.0) {
    price_ = price_ > least_price_ ? (bad ? wary_fall : price_fall) * price_ : 0.0;
  } else if (before > 1.0 && swing > dying_swing * before) {
    if (price_ == 0.0) {
      price_ = first_price * now.planner.cost_scale() / now.planner.plan().controls.rows;
      least_price_ = last_price_share * price_;
    }
    const double growth = swing / before;
    price_ = std::min(std::clamp(growth * growth, least_rise, most_rise) * price_,
                      most_price_share * least_price_);
  }
}

}  // namespace etude::realtime
