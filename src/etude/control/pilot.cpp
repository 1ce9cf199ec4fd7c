#include "etude/control/pilot.hpp"

#include <cmath>
#include <limits>

#include "etude/base/stopwatch.hpp"
#include "etude/plan/views.hpp"
#include "etude/practice/record.hpp"

namespace etude {

Pilot::Pilot(Source& source, const ControlOptions& options, SignalSeries signals)
    : source_(&source), options_(options), signals_(std::move(signals)) {
  build();
  future_.resize(problem().steps + 1, std::ssize(problem().signals));
  scheduled_.resize(future_.cols());
}

void Pilot::build() {
  auto design = std::make_unique<ControllerDesign>(source_->learned_problem(), options_);
  controller_ = std::make_unique<Controller>(design->setup(), steady_seconds);
  design_ = std::move(design);
}

void Pilot::reset(std::span<const double> expected) { controller_->reset(expected); }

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
  const Stopwatch watch;
  const Reply& reply = controller_->step(sample);
  seconds_ = watch.seconds();
  return reply;
}

void Pilot::record(const Trajectory& log, const std::string& origin, const std::string& outcome) {
  if (!records() || log.steps() == 0) return;
  etude::record(*source_, std::array{NewEpisode{log, origin, outcome}});
  build();
}

}  // namespace etude
