#include "etude/control/pilot.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "etude/base/interrupt.hpp"
#include "etude/base/stopwatch.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/episode.hpp"
#include "etude/problem/stillness.hpp"

namespace etude {

Problem problem_to_control(Source& source) {
  Problem learned = source.learned_problem();
  learned.safe = problem::with_safe_controls(source.problem()).safe;
  return learned;
}

Pilot::Pilot(Source& source, const ControlOptions& options, SignalSeries signals)
    : source_(&source), options_(options), signals_(std::move(signals)) {
  if (records()) recorder_.emplace(source);
  build();
  future_.resize(problem().steps + 1, std::ssize(problem().signals));
  scheduled_.resize(future_.cols());
  measured_.resize(std::ssize(problem().states));
}

void Pilot::build() {
  auto design = std::make_unique<ControllerDesign>(problem_to_control(*source_), options_);
  controller_ = std::make_unique<Controller>(design->setup(), base::steady_seconds);
  design_ = std::move(design);
}

void Pilot::reset(std::span<const double> expected) {
  finish("finished");
  controller_->reset(expected);
}

// What is observed counts for the present, and the schedule for what follows.
Rows Pilot::with_future(double time, Rows observed) {
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  for (int k = 0; k < future_.rows(); ++k) {
    scheduled_.setConstant(unknown);
    signals_.at(time + k * problem().dt(), scheduled_);
    for (int i = 0; i < future_.cols(); ++i) {
      const double seen = k < observed.rows ? observed[k][i] : unknown;
      const bool has_future = observed.rows > 1 && !std::isnan(observed[1][i]);
      future_(k, i) = std::isnan(seen) && !has_future ? scheduled_[i] : seen;
    }
  }
  return rows_of(future_);
}

const Reply& Pilot::step(Sample sample) {
  if (!signals_.empty()) sample.signals = with_future(sample.time, sample.signals);
  const base::Stopwatch watch;
  const Reply& reply = controller_->step(sample);
  seconds_ = watch.seconds();
  if (recorder_ && outcome_.empty()) log(sample, reply);
  return reply;
}

void Pilot::log(const Sample& sample, const Reply& reply) {
  if (logged_time_ && sample.time > *logged_time_ && !sample.applied.empty())
    recorder_->amend(controller_->applied());
  measured_.setConstant(std::numeric_limits<double>::quiet_NaN());
  take_known(sample.states, measured_);
  recorder_->add(sample.time, span_of(measured_), controller_->signals(), reply.controls,
                 sample.outputs);
  logged_time_ = sample.time;
  if (reply.kind == Reply::Kind::finished) outcome_ = "finished";
  if (reply.kind == Reply::Kind::stopped) outcome_ = problem().stops[reply.stop].name;
}

void Pilot::set_origin(const std::string& origin) {
  if (recorder_) recorder_->set_origin(origin);
}

void Pilot::finish(const std::string& outcome) {
  if (!std::exchange(logged_time_, {})) return;
  const std::string reached = std::exchange(outcome_, {});
  if (recorder_->finish(reached.empty() ? outcome : reached) && !interrupted()) build();
}

void Pilot::record(const Trajectory& log, const std::string& origin, const std::string& outcome) {
  logged_time_.reset();
  outcome_.clear();
  set_origin(origin);
  if (recorder_ && recorder_->finish(outcome, log) && !interrupted()) build();
}

}  // namespace etude
