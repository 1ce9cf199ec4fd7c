#include "etude/problem/logs/log_episodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "etude/base/error.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/start_rotations.hpp"
#include "etude/trajectory/gaps.hpp"
#include "etude/trajectory/resample.hpp"

namespace etude::problem {
namespace {

constexpr double most_steps_between_samples = 90;

/// One episode on its way from samples to logs. Until it is cut, each sample has a row of controls,
/// and the outputs are further columns of the states.
class EpisodeCutter {
 public:
  EpisodeCutter(const Problem& problem, const LogOptions& options, std::string origin,
                trajectory::Samples samples)
      : problem_(problem),
        options_(options),
        layout_(layout_of(problem)),
        origin_(std::move(origin)) {
    layout_.states = joined({layout_.states, std::exchange(layout_.outputs, {})});
    const auto states = std::ssize(layout_.states);
    whole_ = {samples.time.array() - samples.time[0], samples.values.leftCols(states),
              samples.values.middleCols(states, std::ssize(layout_.controls)),
              samples.values.rightCols(std::ssize(layout_.signals))};
    for (Eigen::Index j = 0; j < states && options.needs == Needs::measured; ++j) {
      const bool measured = is_measured(problem, layout_.states[static_cast<std::size_t>(j)]);
      if (j < visible_count(problem)) {
        if (measured) required_.push_back(j);
      } else if (!measured) {
        whole_.states.col(j).setConstant(std::numeric_limits<double>::quiet_NaN());
      }
    }
  }

  void add_to(Logs& logs) {
    trajectory::make_continuous(layout_, whole_);
    split_outputs(whole_);
    place_rotations(problem_, whole_);
    join_outputs(whole_);
    if (options_.needs == Needs::controls) {
      hold_last_control();
    } else {
      const auto rows = trajectory::known_rows(whole_.states, 0, whole_.states.cols());
      check_rate(trajectory::usual_interval(whole_.time, rows));
      gaps_ = trajectory::long_gaps(whole_.time, rows, problem_.dt());
    }
    if (options_.needs != Needs::some_states || options_.join) fill(logs.notes);
    fill_signals();

    constexpr double slack = 1e-6;
    const auto index = [&](const auto& found) { return found - whole_.time.begin(); };
    Eigen::Index begin = index(std::ranges::lower_bound(whole_.time, options_.window.low - slack));
    const auto end = index(std::ranges::upper_bound(whole_.time, options_.window.high + slack));
    std::ranges::sort(gaps_, {}, &trajectory::Gap::before);
    for (const trajectory::Gap& gap : gaps_) {
      if (!options_.split_at_gaps || gap.before < begin || gap.after >= end) continue;
      logs.notes.push_back(fmt::format("{}: split at a gap from {:.6g} s to {:.6g} s", origin_,
                                       whole_.time[gap.before], whole_.time[gap.after]));
      add_piece(begin, gap.before + 1, logs);
      begin = gap.before + 1;
    }
    add_piece(begin, end, logs);
  }

 private:
  void split_outputs(Trajectory& log) const {
    const Eigen::Index outputs = log.states.cols() - visible_count(problem_);
    if (outputs == 0) return;
    log.outputs = log.states.rightCols(outputs);
    log.states.conservativeResize(Eigen::NoChange, visible_count(problem_));
  }

  static void join_outputs(Trajectory& log) {
    if (log.outputs.size() == 0) return;
    log.states.conservativeResize(Eigen::NoChange, log.states.cols() + log.outputs.cols());
    log.states.rightCols(log.outputs.cols()) = log.outputs;
    log.outputs = {};
  }

  void check_rate(double interval) const {
    if (interval <= most_steps_between_samples * problem_.dt()) return;
    throw InputError(fmt::format(
        "{}: samples are {:g} s apart, but dt is {:g} s; if time is in milliseconds, use --column "
        "t=t/1000",
        origin_, interval, problem_.dt()));
  }

  /// A few rows with a stray stamp would otherwise be resampled to gigabytes.
  void check_length(const Trajectory& piece) const {
    constexpr double long_hold = 100'000;
    const double seconds = piece.time[piece.steps()] - piece.time[0];
    const double most = most_steps_between_samples * piece.steps() + long_hold + problem_.steps;
    if (seconds <= most * problem_.dt()) return;
    throw InputError(
        fmt::format("{}: {} rows span {:g} s, which is {:.0f} steps; is a stamp wrong, or time in "
                    "milliseconds?",
                    origin_, piece.time.size(), seconds, seconds / problem_.dt()));
  }

  /// A list of controls has no row for its end, as a plan has.
  void hold_last_control() {
    const Eigen::Index rows = whole_.time.size();
    const double last = whole_.time[rows - 1];
    const double left = problem_.duration - last;
    const bool one_step_left = std::abs(left / problem_.dt() - 1) < 0.5;
    if (whole_.controls.row(rows - 1).array().isNaN().all() || std::abs(left) < problem_.dt() / 2 ||
        (!whole_.states.array().isNaN().all() && !one_step_left)) {
      return;
    }
    const double interval = std::max(rows > 1 ? last - whole_.time[rows - 2] : left, problem_.dt());
    whole_.time.conservativeResize(rows + 1);
    whole_.time[rows] = last + (left > 0 ? std::min(interval, left) : interval);
    for (Matrix* part : {&whole_.states, &whole_.controls, &whole_.signals}) {
      part->conservativeResize(rows + 1, Eigen::NoChange);
      part->row(rows).setConstant(std::numeric_limits<double>::quiet_NaN());
    }
  }

  void fill(std::vector<std::string>& notes) {
    const auto empty_cells = [&] {
      return whole_.states.array().isNaN().count() +
             whole_.controls.topRows(whole_.steps() - 1).array().isNaN().count();
    };
    const auto before = empty_cells();
    if (before == 0) return;
    for (const std::string& name : layout_.smooth_inputs) {
      const auto j = std::ranges::find(layout_.controls, name) - layout_.controls.begin();
      trajectory::fill_holes(whole_.time, whole_.controls, j, problem_.dt());
    }
    trajectory::hold_values(whole_.controls);
    for (Eigen::Index j = 0; j < whole_.states.cols(); ++j) {
      const auto gaps = trajectory::fill_holes(whole_.time, whole_.states, j, problem_.dt());
      if (std::ranges::find(required_, j) == required_.end()) continue;
      gaps_.insert(gaps_.end(), gaps.begin(), gaps.end());
    }
    trajectory::make_continuous(layout_, whole_);
    if (const auto filled = before - empty_cells(); filled > 0 && !options_.join) {
      notes.push_back(
          fmt::format("{}: filled empty cells from their neighbours ({})", origin_, filled));
    }
  }

  void fill_signals() {
    if (!whole_.signals.hasNaN()) return;
    for (Eigen::Index j = 0; j < whole_.signals.cols(); ++j) {
      trajectory::fill_holes(whole_.time, whole_.signals, j, problem_.dt());
      const auto rows = trajectory::known_rows(whole_.signals, j, 1);
      if (!rows.empty()) {
        whole_.signals(0, j) = whole_.signals(rows[0], j);
      } else if (options_.needs != Needs::controls) {
        whole_.signals(0, j) = problem_.signals[static_cast<std::size_t>(j)].value;
      }
    }
    trajectory::hold_values(whole_.signals);
  }

  [[nodiscard]] bool has_states(Eigen::Index row) const {
    const auto states = whole_.states.row(row);
    return (options_.needs == Needs::controls || !states.array().isNaN().all()) &&
           std::ranges::none_of(required_, [&](Eigen::Index j) { return std::isnan(states[j]); });
  }

  void add_piece(Eigen::Index begin, Eigen::Index end, Logs& logs) {
    const auto has_controls = [&](Eigen::Index row) {
      return options_.needs == Needs::some_states || !whole_.controls.row(row).hasNaN();
    };
    while (begin < end && !(has_states(begin) && has_controls(begin))) ++begin;
    while (begin < end && !has_states(end - 1)) --end;
    const Eigen::Index rows = end - begin;
    if (rows < 2) return;
    const bool begins_anew = options_.join || options_.window.low > 0;
    if (pieces_++ == 0 && begins_anew) zero_ = whole_.time[begin];

    Log log{pieces_ > 1 ? fmt::format("{}, part {}", origin_, pieces_) : origin_};
    log.as_measured = {
        whole_.time.segment(begin, rows).array() - zero_, whole_.states.middleRows(begin, rows),
        whole_.controls.middleRows(begin, rows - 1), whole_.signals.middleRows(begin, rows)};
    check_length(log.as_measured);
    log.trajectory = at_rate(log.as_measured);
    split_outputs(log.as_measured);
    split_outputs(log.trajectory);
    if (log.trajectory.steps() > 0) logs.episodes.push_back(std::move(log));
  }

  [[nodiscard]] Trajectory at_rate(const Trajectory& piece) const {
    const double dt = problem_.dt();
    Trajectory result;
    if (options_.needs == Needs::some_states && !trajectory::is_at_rate(piece.time, dt)) {
      Trajectory filled = piece;
      for (Eigen::Index j = 0; j < filled.states.cols(); ++j) {
        trajectory::fill_holes(filled.time, filled.states, j, dt);
      }
      result = trajectory::resample(layout_, filled, dt);
    } else {
      result = trajectory::resample(layout_, piece, dt);
    }
    if (!options_.split_at_gaps) blank_gaps(result);
    return result;
  }

  void blank_gaps(Trajectory& trajectory) const {
    constexpr double missing = std::numeric_limits<double>::quiet_NaN();
    const double slack = 1e-3 * problem_.dt();
    const Vector& time = trajectory.time;
    for (const trajectory::Gap& gap : gaps_) {
      auto k =
          std::ranges::upper_bound(time, whole_.time[gap.before] - zero_ + slack) - time.begin();
      for (; k < time.size() && time[k] < whole_.time[gap.after] - zero_ - slack; ++k) {
        trajectory.states.row(k).setConstant(missing);
        if (k < trajectory.steps()) trajectory.controls.row(k).setConstant(missing);
      }
    }
  }

  const Problem& problem_;
  const LogOptions& options_;
  Layout layout_;
  std::string origin_;
  Trajectory whole_;
  std::vector<Eigen::Index> required_;  ///< the states that every sample must have
  std::vector<trajectory::Gap> gaps_;
  int pieces_ = 0;
  double zero_ = 0.0;  ///< when the episode begins
};

}  // namespace

void add_episode(const Problem& problem, const LogOptions& options, const std::string& origin,
                 trajectory::Samples samples, Logs& logs) {
  EpisodeCutter cutter(problem, options, origin, std::move(samples));
  cutter.add_to(logs);
}

}  // namespace etude::problem
