#include "etude/control/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "etude/base/error.hpp"
#include "etude/plan/views.hpp"
#include "etude/plant/episode.hpp"
#include "etude/practice/controlled_problem.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/stillness.hpp"
#include "etude/problem/transform.hpp"

namespace etude {

Problem problem_to_control(Source& source) {
  if (source.experience() == nullptr) return source.problem();
  return practising::controlled_problem(source.method(),
                                        problem::with_safe_controls(source.problem()));
}

Pilot::Pilot(Source& source, const ControlOptions& options, SignalSeries signals)
    : source_(&source),
      user_model_(problem::with_safe_controls(source.problem()), {.solver = false}),
      options_(options),
      signals_(std::move(signals)) {
  if (records()) {
    keeper_ = std::make_unique<control::EpisodeKeeper>(
        source, [this](Source& learned) { return build(learned); });
  }
  controller_ = build(source);
  measured_.resize(std::ssize(problem().states));
}

std::unique_ptr<design::TimedController> Pilot::build(Source& source) const {
  return std::make_unique<design::TimedController>(problem_to_control(source), options_, signals_);
}

void Pilot::begin_episode() {
  outcome_.clear();
  if (!keeper_) return;
  auto learned = keeper_->take_controller();
  if (!learned) return;
  controller_ = std::move(learned);
  pass_on(settings_);
}

void Pilot::check_setting(const std::string& name, double value) const {
  const std::vector<std::string> known = settable_names(user_model_.problem());
  if (std::ranges::count(known, name) == 0) {
    throw InputError("set: " + problem::unknown_name("parameter or cost weight", name, known));
  }
  if (std::ranges::count(known, name) > 1) {
    throw InputError(fmt::format("set: '{}' names both a cost term and a value; rename one", name));
  }
  if (!std::isfinite(value)) throw InputError(fmt::format("set.{}: it is not finite", name));
  if (!records()) return;
  for (const Expression& node :
       in_dependency_order(problem::resolve(problem(), problem().dynamics))) {
    if (node.op() != Op::name || node.name() != name) continue;
    throw InputError(
        fmt::format("set.{}: the dynamics depend on it, and stored episodes would not tell its "
                    "changes; make it a signal",
                    name));
  }
}

bool Pilot::pass_on(const std::map<std::string, double>& values) {
  std::vector<Setting> settings;
  for (const auto& [name, value] : values) {
    settings.push_back({design().model().parameter_index(name), value});
  }
  return controller_->set(settings);
}

void Pilot::set(const std::map<std::string, double>& values) {
  for (const auto& [name, value] : values) check_setting(name, value);
  if (!pass_on(values)) throw InputError("set: it would put a lower bound above its upper one");
  for (const auto& [name, value] : values) settings_[name] = value;
}

void Pilot::reset(std::span<const double> expected) {
  if (logged_time_) finish("finished");
  begin_episode();
  controller_->reset(expected);
}

void Pilot::warm_up(const Start& expected) {
  reset();
  controller_->warm_up(expected);
}

const Reply& Pilot::step(Sample sample) {
  const Reply& reply = controller_->step(sample, live_);
  seconds_ = controller_->seconds();
  overruns_ += live_ && seconds_ > problem().dt() ? 1 : 0;
  if (keeper_ && outcome_.empty()) log(sample, reply);
  return reply;
}

void Pilot::log(const Sample& sample, const Reply& reply) {
  if (logged_time_ && sample.time > *logged_time_ && !sample.applied.empty())
    keeper_->recorder().amend(controller().applied());
  measured_.setConstant(std::numeric_limits<double>::quiet_NaN());
  take_known(sample.states, measured_);
  keeper_->recorder().add(sample.time, span_of(measured_), controller().signals(), reply.controls,
                          sample.outputs);
  logged_time_ = sample.time;
  if (reply.kind == Reply::Kind::finished) outcome_ = "finished";
  if (reply.kind == Reply::Kind::stopped) outcome_ = problem().stops[reply.stop].name;
}

void Pilot::set_origin(const std::string& origin) {
  if (keeper_) keeper_->set_origin(origin);
}

void Pilot::finish(const std::string& outcome) {
  if (!keeper_) return;
  logged_time_.reset();
  const std::string reached = std::exchange(outcome_, {});
  keeper_->finish(reached.empty() ? outcome : reached);
  begin_episode();
}

void Pilot::finish_later(const std::string& outcome) {
  if (std::exchange(logged_time_, {})) keeper_->finish_later(outcome_.empty() ? outcome : outcome_);
}

void Pilot::record(const Trajectory& log, const std::string& origin, const std::string& outcome) {
  if (!keeper_) return;
  logged_time_.reset();
  outcome_.clear();
  set_origin(origin);
  keeper_->finish(outcome, log);
  begin_episode();
}

}  // namespace etude
