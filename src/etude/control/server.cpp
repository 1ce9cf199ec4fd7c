#include "etude/control/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "etude/base/error.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/names.hpp"

namespace etude {
namespace {

constexpr double not_given = std::numeric_limits<double>::quiet_NaN();

[[noreturn]] void refuse_observed_name(const Problem& problem, const std::string& name) {
  std::vector<std::string> known = problem.states;
  for (const Signal& signal : problem.signals) known.push_back(signal.name);
  throw InputError("observe: " + unknown_name("state or signal", name, known));
}

bool is_measured(const Problem& problem, const std::string& name) {
  const auto noise = problem.measurement_noise.find(name);
  return noise == problem.measurement_noise.end() || noise->second < infinity;
}

}  // namespace

Server::Server(Pilot& pilot)
    : pilot_(&pilot),
      states_(problem().states.size()),
      signals_(problem().steps + 1, std::ssize(problem().signals)),
      request_(problem().controls.size()) {}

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
  std::ranges::fill(states_, not_given);

  for (const auto& [name, values] : query.observe) {
    const auto state = std::ranges::find(task.states, name);
    const auto signal = std::ranges::find(task.signals, name, &Signal::name);
    if (state == task.states.end() && signal == task.signals.end())
      refuse_observed_name(task, name);
    const auto is_bad = [&](double v) {
      return std::isinf(v) || (std::isnan(v) && values.size() > 1);
    };
    if (values.empty() || std::ranges::any_of(values, is_bad)) {
      throw InputError(fmt::format("observe.{}: it needs finite numbers", name));
    }
    if (state == task.states.end()) {
      const int count = std::min<int>(signal_rows_, std::ssize(values));
      for (int k = 0; k < count; ++k) signals_(k, signal - task.signals.begin()) = values[k];
    } else if (values.size() == 1) {
      states_[state - task.states.begin()] = values[0];
    } else {
      throw InputError(fmt::format("observe.{}: a state is one number, not a list", name));
    }
  }
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const std::string& name = task.states[i];
    const bool may_be_gap = time_ && !query.reset && query.observe.contains(name);
    if (std::isnan(states_[i]) && !may_be_gap && is_measured(task, name)) {
      throw InputError(fmt::format("observe: the state {} is missing", name));
    }
  }
}

void Server::read_request(const std::map<std::string, double>& request) {
  const std::vector<std::string>& controls = problem().controls;
  for (const auto& [name, value] : request) {
    const auto control = std::ranges::find(controls, name);
    if (control == controls.end()) {
      throw InputError("request: " + unknown_name("control", name, controls));
    }
    if (!std::isfinite(value)) throw InputError(fmt::format("request.{}: it is not finite", name));
    request_[control - controls.begin()] = value;
  }
  for (const std::string& name : controls) {
    if (!request.contains(name)) {
      throw InputError(fmt::format("request: the control {} is missing", name));
    }
  }
}

void Server::log(double time, const Reply& reply) {
  if (!pilot_->records() || !outcome_.empty()) return;
  const auto signals = pilot_->controller().signals();
  const std::size_t width = 1 + states_.size() + signals.size() + reply.controls.size();
  if (time_ == time) log_.resize(log_.size() - width);
  log_.push_back(time);
  for (const auto part : {std::span<const double>(states_), signals, reply.controls}) {
    log_.insert(log_.end(), part.begin(), part.end());
  }
  if (reply.kind == Reply::Kind::finished) outcome_ = "finished";
  if (reply.kind == Reply::Kind::stopped) outcome_ = problem().stops[reply.stop].name;
}

void Server::finish() {
  const std::vector<double> samples = std::exchange(log_, {});
  const std::string outcome = std::exchange(outcome_, {});
  time_.reset();
  pilot_->reset();
  if (!samples.empty()) {
    const Eigen::Index states = std::ssize(states_);
    const Eigen::Index controls = std::ssize(request_);
    const Eigen::Index width = 1 + states + signals_.cols() + controls;
    const Eigen::Map<const Matrix> all(samples.data(), std::ssize(samples) / width, width);
    pilot_->record({.time = all.col(0),
                    .states = all.middleCols(1, states),
                    .controls = all.topRightCorner(all.rows() - 1, controls),
                    .signals = all.middleCols(1 + states, signals_.cols())},
                   "serve", outcome.empty() ? "finished" : outcome);
  }
}

Answer Server::answer(const Query& query) {
  const double time = time_of(query);
  read_observation(query);
  if (query.request) read_request(*query.request);
  if (query.reset) finish();

  const Reply& reply =
      pilot_->step({.time = time,
                    .states = states_,
                    .signals = {signals_.data(), signal_rows_, static_cast<int>(signals_.cols())},
                    .request = query.request ? request_ : std::span<const double>()});
  log(time, reply);
  time_ = time;
  return {.controls = {reply.controls.begin(), reply.controls.end()},
          .status = reply.status(),
          .seconds = pilot_->seconds(),
          .intervened = query.request ? std::optional(reply.intervened) : std::nullopt,
          .stop = reply.stop < 0 ? "" : problem().stops[reply.stop].name,
          .relaxed = pilot_->design().relaxed(reply),
          .breached = pilot_->design().breached(reply)};
}

}  // namespace etude
