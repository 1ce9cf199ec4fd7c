#include "etude/realtime/tube.hpp"

#include <algorithm>
#include <cmath>

#include "etude/math/features.hpp"
#include "etude/realtime/relaxation.hpp"

namespace etude::realtime {
namespace {

/// So that margins leave room: the most that they take from each end of a state's bounds, and of
/// the way from a control's bound to its usual values.
constexpr double most_margin_share = 0.25;
constexpr double most_reserve_share = 0.5;

/// The reserve must cancel an error, and also take out what that did before it was seen.
constexpr double recovery = 1.25;

constexpr double usual_control_memory = 100.0;  // steps: longer than most manoeuvres
constexpr double reversal_decay = 0.999;  // in a step: the brakes are still weak after a coast

int reaction_with_delay(const ControllerSetup& setup) {
  int delay = 0;
  for (const ControlMemory& memory : setup.memories) delay = std::max(delay, memory.length);
  return std::max(setup.reaction + delay, 1);
}

std::pmr::vector<int> parameters_among(const ControllerSetup& setup,
                                       std::pmr::memory_resource* memory) {
  const auto unknowns = setup.estimator.unknowns;
  std::pmr::vector<int> places(memory);
  places.reserve(std::ranges::count_if(unknowns, &estimate::Unknown::parameter));
  for (int j = 0; j < std::ssize(unknowns); ++j) {
    if (unknowns[j].parameter) places.push_back(j);
  }
  return places;
}

void set_to_zero(MutableRows rows) {
  std::fill_n(rows.data, static_cast<std::size_t>(rows.rows) * rows.columns, 0.0);
}

}  // namespace

Tube::Tube(const ControllerSetup& setup, std::pmr::memory_resource* memory)
    : setup_(&setup),
      visible_(setup.guards_states ? setup.visible_states() : 0),
      reaction_(reaction_with_delay(setup)),
      stepper_(*setup.model, memory),
      uncertain_(parameters_among(setup, memory)),
      intervals_(uncertain_.size(), memory),
      roots_(static_cast<int>(uncertain_.size()), static_cast<int>(uncertain_.size()), memory),
      parameters_(setup.parameters.size(), memory),
      controls_(setup.model->controls, memory),
      next_(visible_, memory),
      squares_(visible_, memory),
      lasting_(visible_, memory),
      jacobian_(setup.model->states * setup.lower.size(), memory),
      response_(setup.model->states, visible_ + setup.model->controls, memory),
      next_response_(setup.model->states, visible_ + setup.model->controls, memory),
      step_response_(visible_, visible_ + setup.model->controls, memory),
      radii_(reaction_ + setup.most_lag() + 1, visible_, memory),
      usual_(controls_.size(), memory),
      reversal_(controls_.size(), memory),
      reserve_(controls_.size(), memory),
      limits_commands_(setup.model->path_rules, memory),
      rule_reserves_(limits_commands_.size(), memory),
      steady_states_(setup.model->states, memory),
      lower_(visible_ > 0 ? setup.steps + 1 : 0, static_cast<int>(setup.lower.size()), memory),
      upper_(visible_ > 0 ? setup.steps + 1 : 0, static_cast<int>(setup.lower.size()), memory),
      reserved_lower_(visible_ > 0 ? setup.steps + 1 : 0, static_cast<int>(setup.lower.size()),
                      memory),
      reserved_upper_(visible_ > 0 ? setup.steps + 1 : 0, static_cast<int>(setup.lower.size()),
                      memory) {
  find_command_limits(*setup.model, visible_, limits_commands_);
  for (const RuleInfo& info : std::span(setup.model->path.rule_info, setup.model->path.rules)) {
    if (info.rule < 0) continue;
    if (info.equality || setup.rules[info.rule].penalty < infinity) limits_commands_[info.rule] = 0;
  }
}

void Tube::reset() {
  std::ranges::fill(reversal_, 0.0);
  samples_ = 0.0;
  open_ = false;
}

// Cholesky's factorisation of the parameters' covariance, which is then scaled to the radii that
// the observer gives. Returns whether any is above zero.
bool Tube::factorise_parameters(const Observer& observer) {
  const int count = static_cast<int>(uncertain_.size());
  bool any = false;
  for (int a = 0; a < count; ++a) {
    intervals_[a] = observer.interval(uncertain_[a]);
    any = any || intervals_[a].high > intervals_[a].low;
  }
  const MutableRows roots = roots_.resize(any ? count : 0);
  set_to_zero(roots);
  for (int a = 0; a < roots.rows; ++a) {
    for (int b = a; b < count; ++b) {
      double rest = observer.covariance(uncertain_[a], uncertain_[b]);
      for (int j = 0; j < a; ++j) rest -= roots[j][a] * roots[j][b];
      if (b == a && !(rest > 0.0)) break;
      roots[a][b] = b == a ? std::sqrt(rest) : rest / roots[a][a];
    }
  }
  for (int b = 0; b < roots.rows; ++b) {
    const double value = observer.parameters()[intervals_[b].index];
    const double radius = std::max(intervals_[b].high - value, value - intervals_[b].low);
    const double deviation = std::sqrt(observer.covariance(uncertain_[b], uncertain_[b]));
    const double scale = deviation > 0.0 ? radius / (margin_deviations * deviation) : 0.0;
    for (int a = 0; a <= b; ++a) roots[a][b] *= scale;
  }
  return any;
}

// A parameter such as the brakes' strength shows under some controls only. So its effect is the
// worst under the present ones, and under all at either bound.
void Tube::add_parameter_errors(const Observer& observer, Point point) {
  const auto present = point.controls;
  const Rows roots = roots_.rows();
  point.controls = controls_;
  std::ranges::copy(observer.parameters(), parameters_.begin());
  for (const auto ends : {present, given_.lower[0], given_.upper[0]}) {
    std::ranges::transform(ends.last(controls_.size()), present, controls_.begin(),
                           [](double end, double now) { return std::isfinite(end) ? end : now; });
    std::copy_n(stepper_.next(observer.parameters(), point).begin(), visible_, next_.begin());
    std::ranges::fill(squares_, 0.0);
    for (int a = 0; a < roots.rows; ++a) {
      for (int b = 0; b < roots.columns; ++b) {
        const int index = intervals_[b].index;
        parameters_[index] = observer.parameters()[index] + roots[a][b];
      }
      const auto moved = stepper_.next(parameters_, point);
      for (int i = 0; i < visible_; ++i) {
        squares_[i] += (moved[i] - next_[i]) * (moved[i] - next_[i]);
      }
    }
    for (int i = 0; i < visible_; ++i) {
      if (squares_[i] < infinity) lasting_[i] = std::max(lasting_[i], squares_[i]);
    }
  }
}

// response = A response
void Tube::advance_response() {
  const ModelTable& model = *setup_->model;
  const Rows response = response_.rows();
  const MutableRows next = next_response_.resize(model.states);
  set_to_zero(next);
  const Pattern& pattern = model.dynamics.jacobian;
  for (const auto [row, column] : std::span(pattern.entries, pattern.size)) {
    if (column >= model.states) break;
    const double slope = jacobian_[row * setup_->lower.size() + column];
    for (int j = 0; j < next.columns; ++j) next[row][j] += slope * response[column][j];
  }
  response_.assign(next);
}

// With the estimate's covariance P, the corrections' variances W and the steady errors' M:
//
//     radius[k] = deviations sqrt(diag(P + sum over j < k of A^j W A^j' + S M S')),
//     S = sum over j < k of A^j
void Tube::find_radii(const Observer& observer, const Point& point) {
  const int states = setup_->model->states;
  stepper_.next(observer.parameters(), point, jacobian_);
  const MutableRows response = response_.resize(states);
  const MutableRows steady = step_response_.resize(visible_);
  set_to_zero(response);
  set_to_zero(steady);
  for (int i = 0; i < states; ++i) {
    if (i < visible_) response[i][i] = 1.0;
    std::copy_n(&jacobian_[i * setup_->lower.size() + states], controls_.size(),
                response[i].begin() + visible_);
  }
  lag_ = observer.lag_steps();
  const MutableRows radii = radii_.resize(lag_ + reaction_ + 1);
  for (int i = 0; i < visible_; ++i) {
    squares_[i] = observer.variance(i);
    next_[i] = observer.errors().variance(i);
    radii[0][i] = margin_deviations * std::sqrt(squares_[i]);
  }
  for (int k = 1; k < radii.rows; ++k) {
    if (k > 1) advance_response();
    for (int i = 0; i < visible_; ++i) {
      double drift = 0.0;
      for (int j = 0; j < steady.columns; ++j) steady[i][j] += response[i][j];
      for (int j = 0; j < visible_; ++j) {
        squares_[i] += response[i][j] * response[i][j] * next_[j];
        drift += steady[i][j] * steady[i][j] * lasting_[j];
      }
      const double radius = margin_deviations * std::sqrt(squares_[i] + drift);
      radii[k][i] = radius < infinity ? radius : radii[k - 1][i];
    }
  }
}

// An unstable machine needs room to catch the errors of its other states too.
void Tube::add_recovery() {
  const MutableRows radii = radii_.resize(radii_.rows().rows);
  for (int k = 1; k < radii.rows && !setup_->recovery.empty(); ++k) {
    std::ranges::copy(radii[k], next_.begin());
    for (int i = 0; i < visible_; ++i) {
      double squares = 0.0;
      for (int j = 0; j < visible_; ++j) {
        squares += std::pow(setup_->recovery[i * visible_ + j] * next_[j], 2);
      }
      radii[k][i] = std::sqrt(squares);
    }
  }
}

// The steady control that best cancels a steady error over the reaction time. An estimated push
// may really be a wrong gain, which turns round with the control: that is an error of twice it.
void Tube::find_reserve(const Observer& observer) {
  const Rows steady = step_response_.rows();
  for (int i = 0; i < visible_; ++i) {
    squares_[i] = next_[i] = 0.0;
    for (int j = 0; j < visible_; ++j) {
      squares_[i] += steady[i][j] * steady[i][j] * lasting_[j];
      next_[i] += steady[i][j] * observer.offsets()[j];
    }
  }
  for (int c = 0; c < std::ssize(reserve_); ++c) {
    double effect = 0.0;
    double unknown = 0.0;
    double push = 0.0;
    for (int i = 0; i < visible_; ++i) {
      const double weighted = steady[i][visible_ + c] / (setup_->scales[i] * setup_->scales[i]);
      effect += weighted * steady[i][visible_ + c];
      unknown += std::abs(weighted) * margin_deviations * std::sqrt(squares_[i]);
      push += weighted * next_[i];
    }
    const bool acts = effect > 0.0 && std::isfinite((unknown + push) / effect);
    const double range =
        setup_->upper.last(reserve_.size())[c] - setup_->lower.last(reserve_.size())[c];
    if (acts) reversal_[c] = std::max(reversal_[c], std::min(2 * std::abs(push) / effect, range));
    reserve_[c] = reversal_[c] + (acts ? recovery * unknown / effect : 0.0);
  }
}

// Feedback needs room under every limit on the commands, such as their slew. Each keeps the share
// of its slack under steady, safe controls that the bounds keep of theirs.
void Tube::reserve_commands(const Observer& observer, Point point) {
  if (std::ranges::count(limits_commands_, 1) == 0) return;
  double share = 0.0;
  for (std::size_t c = 0, j = steady_states_.size(); c < reserve_.size(); ++c, ++j) {
    const double half = (setup_->upper[j] - setup_->lower[j]) / 2;
    const double room = half < infinity ? half : std::abs(usual_[c]) + std::abs(point.controls[c]);
    if (reserve_[c] > 0.0) share = std::max(share, reserve_[c] / room);
  }
  std::ranges::copy(point.states, steady_states_.begin());
  for (const ControlMemory& memory : setup_->memories) {
    std::fill_n(&steady_states_[memory.first], memory.length, setup_->safe[memory.control]);
  }
  point.states = steady_states_;
  point.controls = setup_->safe;
  const auto slacks = stepper_.read(observer.parameters(), point).slacks;
  for (std::size_t rule = 0; rule < rule_reserves_.size(); ++rule) {
    const bool keeps = limits_commands_[rule] != 0 && slacks[rule] > 0.0 && slacks[rule] < infinity;
    rule_reserves_[rule] = keeps ? std::min(share, most_reserve_share) * slacks[rule] : 0.0;
  }
}

// A slewed control might not reach its reserve in a step, so that ends at its present value.
void Tube::tighten(std::span<const double> present) {
  const Rows radii = radii_.rows().from(lag_);
  const int rows = std::min(std::max(given_.lower.rows, radii.rows), setup_->steps + 1);
  const MutableRows lower = lower_.resize(rows);
  const MutableRows upper = upper_.resize(rows);
  for (int k = 0; k < rows; ++k) {
    std::ranges::copy(given_.lower[k], lower[k].begin());
    std::ranges::copy(given_.upper[k], upper[k].begin());
    for (int i = 0; k > 0 && i < visible_; ++i) {
      const double margin = std::min(radii[k][i], most_margin_share * (upper[k][i] - lower[k][i]));
      lower[k][i] += margin;
      upper[k][i] -= margin;
    }
  }
  reserved_lower_.assign(lower);
  reserved_upper_.assign(upper);
  for (int k = 1; k < rows; ++k) {
    const auto low = reserved_lower_.resize(rows)[k].last(reserve_.size());
    const auto high = reserved_upper_.resize(rows)[k].last(reserve_.size());
    for (std::size_t c = 0; c < reserve_.size(); ++c) {
      const double least = std::clamp(std::min(usual_[c], setup_->safe[c]), low[c], high[c]);
      const double most = std::clamp(std::max(usual_[c], setup_->safe[c]), low[c], high[c]);
      low[c] += std::min(reserve_[c], most_reserve_share * (least - low[c]));
      high[c] -= std::min(reserve_[c], most_reserve_share * (high[c] - most));
    }
    for (const ControlMemory& memory : setup_->memories) {
      const int c = memory.control;
      const int j = setup_->model->states + c;
      if (!memory.slewed) continue;
      low[c] = std::max(std::min(low[c], present[c]), lower[k][j]);
      high[c] = std::min(std::max(high[c], present[c]), upper[k][j]);
    }
  }
}

void Tube::update(const Observer& observer, const Point& point, const Bounds& given) {
  given_ = given;
  if (!features::state_limits || !setup_->guards_states) return;
  // The covariance of a stale estimate grows for ever, and the machine would flee from every limit.
  if (open_ && observer.is_stale()) return tighten(point.controls);
  samples_ = std::min(samples_ + 1.0, usual_control_memory);
  for (std::size_t c = 0; c < usual_.size(); ++c) {
    usual_[c] =
        samples_ > 1.0 ? usual_[c] + (point.controls[c] - usual_[c]) / samples_ : point.controls[c];
    reversal_[c] *= reversal_decay;
  }
  const bool has_parameters = factorise_parameters(observer);
  open_ = has_parameters || std::ranges::any_of(reversal_, [](double kept) { return kept > 0.0; });
  for (int i = 0; i < visible_; ++i) {
    open_ = open_ || observer.variance(i) > 0.0 || observer.errors().variance(i) > 0.0;
  }
  if (!open_) return;
  std::ranges::fill(lasting_, 0.0);
  // What is in doubt of the parameters soon shows in the prediction errors, while the pushes keep
  // their covariance wide. So it fades from the radii, and stays in the reserve for other controls.
  const double unseen = std::min(2.0 * reaction_ / samples_, 1.0);
  if (has_parameters) add_parameter_errors(observer, point);
  for (double& variance : lasting_) variance *= unseen * unseen;
  for (int i = 0; i < visible_; ++i) {
    const double passing =
        (observer.offsets()[i] - observer.steady_offsets()[i]) / margin_deviations;
    lasting_[i] += observer.errors().lasting_variance(i) + passing * passing;
  }
  find_radii(observer, point);
  add_recovery();
  if (has_parameters && unseen < 1.0) add_parameter_errors(observer, point);
  find_reserve(observer);
  reserve_commands(observer, point);
  tighten(point.controls);
}

bool Tube::closes_under(const Observer& observer, const Point& point) {
  if (setup_->noisy || observer.has_erred()) return false;
  std::ranges::copy(observer.parameters(), parameters_.begin());
  std::copy_n(stepper_.next(parameters_, point).begin(), visible_, next_.begin());
  return std::ranges::all_of(
      uncertainty({}, false).parameters, [&](const ParameterInterval& interval) {
        const double value = observer.parameters()[interval.index];
        if (interval.low == interval.high) return true;
        parameters_[interval.index] = interval.high > value ? interval.high : interval.low;
        const auto moved = stepper_.next(parameters_, point);
        parameters_[interval.index] = value;
        bool shows = false;
        for (int i = 0; i < visible_; ++i) {
          shows = shows || std::abs(moved[i] - next_[i]) > setup_->estimator.process_noise[i];
        }
        return shows;
      });
}

Uncertainty Tube::uncertainty(Rows signal_radii, bool reserve) const {
  if (!open_) return {signal_radii};
  return {signal_radii, radii_.rows().from(lag_), std::span(intervals_).first(roots_.rows().rows),
          reserve ? rule_reserves_ : std::span<const double>()};
}

Bounds Tube::bounds(bool reserve) const {
  if (!open_) return given_;
  return reserve ? Bounds{reserved_lower_.rows(), reserved_upper_.rows()}
                 : Bounds{lower_.rows(), upper_.rows()};
}

}  // namespace etude::realtime
