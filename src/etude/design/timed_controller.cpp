#include "etude/design/timed_controller.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "etude/base/stopwatch.hpp"
#include "etude/plan/views.hpp"

namespace etude::design {
namespace {

/// A first sample is the expected one within this share of each value, or of 1. From further off,
/// a warm solve may settle in another minimum than a cold one.
constexpr double expected_share = 0.1;

bool is_near(std::span<const double> seen, const Vector& expected) {
  for (Eigen::Index i = 0; i < std::min(std::ssize(seen), expected.size()); ++i) {
    const double reach = expected_share * std::max(std::abs(expected[i]), 1.0);
    if (std::abs(vector_of(seen)[i] - expected[i]) > reach) return false;
  }
  return true;
}

}  // namespace

TimedController::TimedController(const Problem& problem, const ControlOptions& options,
                                 SignalSeries signals)
    : design_(problem, options),
      controller_(design_.setup(), base::steady_seconds),
      signals_(std::move(signals)),
      live_budget_(options.budget.value_or(problem.dt())),
      future_(problem.steps + 1, std::ssize(problem.signals)),
      scheduled_(future_.cols()) {}

void TimedController::reset(std::span<const double> expected) {
  controller_.reset(expected);
  warmed_.reset();
  begun_ = false;
}

void TimedController::warm_up(const Start& expected) {
  reset(span_of(expected.states));
  warmed_ = expected;
  signals_.at(0.0, warmed_->signals);
  controller_.warm_up({.states = span_of(expected.states),
                       .signals = with_future(0.0, one_row(span_of(warmed_->signals)))});
}

bool TimedController::is_expected(const Sample& sample) const {
  return is_near(sample.states, warmed_->states) &&
         (sample.signals.empty() || is_near(sample.signals[0], warmed_->signals));
}

// What is observed counts for the present, and the schedule for what follows.
Rows TimedController::with_future(double time, Rows observed) {
  if (signals_.empty()) return observed;
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  for (int k = 0; k < future_.rows(); ++k) {
    scheduled_.setConstant(unknown);
    signals_.at(time + k * design_.setup().dt(), scheduled_);
    for (int i = 0; i < future_.cols(); ++i) {
      const double seen = k < observed.rows ? observed[k][i] : unknown;
      const bool has_future = observed.rows > 1 && !std::isnan(observed[1][i]);
      future_(k, i) = std::isnan(seen) && !has_future ? scheduled_[i] : seen;
    }
  }
  return rows_of(future_);
}

const Reply& TimedController::step(Sample sample, bool live) {
  sample.signals = with_future(sample.time, sample.signals);
  const base::Stopwatch watch;
  if (!begun_ && warmed_ && !is_expected(sample)) controller_.reset(span_of(warmed_->states));
  if (live && begun_) sample.budget = std::min(sample.budget, live_budget_);
  const Reply& reply = controller_.step(sample);
  begun_ = true;
  seconds_ = watch.seconds();
  return reply;
}

// A step's margins are for the sample after it.
void MarginLog::attach(const ControllerDesign& design, std::vector<Slack>& slacks) const {
  const std::vector<std::string>& names = design.limit_names();
  const Eigen::Map<const Matrix> rows(margins_.data(), std::ssize(margins_) / std::ssize(names),
                                      std::ssize(names));
  for (Slack& slack : slacks) {
    const auto place = std::ranges::find(names, slack.name);
    if (place == names.end() || slack.terminal) continue;
    const Eigen::Index steps = std::min(rows.rows(), slack.values.size() - 1);
    slack.margins.setConstant(slack.values.size(), NAN);
    slack.margins.segment(1, steps) = rows.col(place - names.begin()).head(steps);
  }
}

}  // namespace etude::design
