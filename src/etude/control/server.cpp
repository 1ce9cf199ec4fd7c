#include "etude/control/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/base/error.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"

namespace etude {
namespace {

constexpr double not_given = std::numeric_limits<double>::quiet_NaN();

[[noreturn]] void refuse_observed_name(const Problem& problem, const std::string& name) {
  auto known = problem::joined({problem.states, problem::output_names(problem)});
  for (const Signal& signal : problem.signals) known.push_back(signal.name);
  throw InputError("observe: " + problem::unknown_name("state or signal", name, known));
}

/// Puts each in its control's place, and NaN in the others.
void read_controls(const Problem& problem, const char* key,
                   const std::map<std::string, double>& given, std::vector<double>& values) {
  std::ranges::fill(values, not_given);
  for (const auto& [name, value] : given) {
    const auto control = std::ranges::find(problem.controls, name);
    if (control == problem.controls.end()) {
      throw InputError(
          fmt::format("{}: {}", key, problem::unknown_name("control", name, problem.controls)));
    }
    if (!std::isfinite(value)) throw InputError(fmt::format("{}.{}: it is not finite", key, name));
    values[control - problem.controls.begin()] = value;
  }
}

ExpectedPlan expected_plan(const Problem& problem, const Reply& reply, double time) {
  const auto matrix = [](Rows rows) { return Matrix::Map(rows.data, rows.rows, rows.columns); };
  const Eigen::Index states = std::ssize(problem.states);
  const int count = reply.plan.states.rows;
  ExpectedPlan plan;
  plan.time =
      Vector::LinSpaced(count, 0, count - 1).array() * problem.dt() + time + reply.plan_delay;
  plan.states = matrix(reply.plan.states).leftCols(states);
  plan.controls = matrix(reply.plan.controls);
  plan.gains = matrix(reply.gains).leftCols(states);
  return plan;
}

}  // namespace

Server::Server(Pilot& pilot)
    : pilot_(&pilot),
      sensed_(problem::joined({problem().states, problem::output_names(problem())})),
      readings_(sensed_.size()),
      signals_(problem().steps + 1, std::ssize(problem().signals)),
      request_(problem().controls.size()),
      applied_(problem().controls.size()) {
  pilot.set_live(true);
  pilot.warm_up(make_start(problem()));
}

double Server::time_of(const Query& query) const {
  const bool begins = query.reset || !time_;
  const double time = query.time.value_or(begins ? 0.0 : *time_ + problem().dt());
  if (!(time >= 0.0 && time < infinity)) {
    throw InputError(fmt::format("t: {:g} is not a time since the episode began", time));
  }
  if (!begins && time < *time_) {
    throw InputError(fmt::format(
        "t: {:g} is before the last step's {:g}; a new episode needs reset", time, *time_));
  }
  return time;
}

void Server::read_observation(const Query& query) {
  const Problem& task = problem();
  std::size_t rows = 1;
  for (const auto& [name, values] : query.observe) rows = std::max(rows, values.size());
  signal_rows_ = static_cast<int>(std::min<std::size_t>(rows, signals_.rows()));
  signals_.topRows(signal_rows_).setConstant(not_given);
  std::ranges::fill(readings_, not_given);

  for (const auto& [name, values] : query.observe) {
    const auto state = std::ranges::find(sensed_, name);
    const auto signal = std::ranges::find(task.signals, name, &Signal::name);
    if (state == sensed_.end() && signal == task.signals.end()) refuse_observed_name(task, name);
    const auto is_bad = [&](double v) {
      return std::isinf(v) || (std::isnan(v) && values.size() > 1);
    };
    if (values.empty() || std::ranges::any_of(values, is_bad)) {
      throw InputError(fmt::format("observe.{}: it needs finite numbers", name));
    }
    if (state == sensed_.end()) {
      const int count = std::min<int>(signal_rows_, std::ssize(values));
      for (int k = 0; k < count; ++k) signals_(k, signal - task.signals.begin()) = values[k];
    } else if (values.size() == 1) {
      readings_[state - sensed_.begin()] = values[0];
    } else {
      throw InputError(fmt::format("observe.{}: a state is one number, not a list", name));
    }
  }
  std::string silent;  // the first output that could have been read
  bool any = false;
  for (std::size_t i = 0; i < sensed_.size(); ++i) {
    const std::string& name = sensed_[i];
    if (!problem::is_measured(task, name)) continue;
    const bool is_state = i < task.states.size();
    const bool may_be_gap = time_ && !query.reset && query.observe.contains(name);
    if (!std::isnan(readings_[i]) || may_be_gap) {
      any = true;
    } else if (is_state || problem::is_needed_output(task, name)) {
      throw InputError(
          fmt::format("observe: the {} {} is missing", is_state ? "state" : "output", name));
    } else if (silent.empty() && i < task.states.size() + task.outputs.size()) {
      silent = name;
    }
  }
  if (!any && !silent.empty()) {
    throw InputError(fmt::format("observe: the output {} is missing", silent));
  }
}

void Server::read_request(const std::map<std::string, double>& request) {
  read_controls(problem(), "request", request, request_);
  for (const std::string& name : problem().controls) {
    if (!request.contains(name)) {
      throw InputError(fmt::format("request: the control {} is missing", name));
    }
  }
}

void Server::finish(const std::string& outcome) {
  time_.reset();
  pilot_->finish(outcome);
  pilot_->reset();
}

Answer Server::answer(const Query& query) {
  const double time = time_of(query);
  read_observation(query);
  if (query.request) read_request(*query.request);
  read_controls(problem(), "applied", query.applied, applied_);
  if (!query.set.empty()) pilot_->set(query.set);
  if (query.reset && time_) {
    pilot_->finish_later("finished");
    pilot_->reset();
    time_.reset();
  }

  const Reply& reply =
      pilot_->step({.time = time,
                    .states = std::span(readings_).first(problem().states.size()),
                    .signals = {signals_.data(), signal_rows_, static_cast<int>(signals_.cols())},
                    .request = query.request ? request_ : std::span<const double>(),
                    .applied = query.applied.empty() ? std::span<const double>() : applied_,
                    .outputs = std::span(readings_).subspan(problem().states.size()),
                    .wants_plan = query.plan});
  time_ = time;
  if (pilot_->has_ended()) pilot_->finish_later("finished");
  return {.controls = {reply.controls.begin(), reply.controls.end()},
          .status = reply.status(),
          .seconds = pilot_->seconds(),
          .intervened = query.request ? std::optional(reply.intervened) : std::nullopt,
          .stop = reply.stop < 0 ? "" : problem().stops[reply.stop].name,
          .relaxed = pilot_->design().relaxed(reply),
          .breached = pilot_->design().breached(reply),
          .plan = query.plan ? std::optional(expected_plan(problem(), reply, time)) : std::nullopt};
}

}  // namespace etude
