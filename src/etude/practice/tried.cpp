#include "etude/practice/tried.hpp"

#include <fmt/format.h>

#include <cmath>

#include "etude/base/error.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/names.hpp"
#include "etude/trajectory/resample.hpp"

namespace etude::practising {

ChangeLimit::ChangeLimit(const Experience& experience, const Settings& max_change)
    : experience_(experience),
      radius_(Vector::Constant(std::ssize(experience.problem().controls), infinity)),
      space_(experience.problem()),
      weights_(experience::range_metric(experience.problem()).start_weights.row(0)) {
  const auto& controls = experience.problem().controls;
  for (const auto& [name, change] : max_change) {
    const auto place = std::ranges::find(controls, name);
    if (place == controls.end()) {
      throw InputError("max change: " + problem::unknown_name("control", name, controls));
    }
    if (!(change > 0)) {
      throw InputError(fmt::format("max change of {}: {} must be above 0", name, change));
    }
    radius_[place - controls.begin()] = change;
  }
}

std::vector<int> ChangeLimit::most_alike(const Start& start) const {
  const Vector point = space_.point(start);
  std::vector<std::pair<double, int>> order;
  for (const auto& [number, other] : starts_) {
    const Vector apart = space_.nearest_image(other, point, weights_) - point;
    order.emplace_back(std::sqrt(weights_.dot(apart.cwiseAbs2())), -number);
  }
  // Starts that differ by no more than a sensor's noise are the same move: the latest comes first.
  constexpr double same_move = 0.05;  // in widths of the starts' ranges
  const double alike = std::ranges::min(order).first + same_move;
  for (auto& [distance, latest] : order) distance = std::max(distance, alike);
  std::ranges::sort(order);
  std::vector<int> numbers;
  numbers.reserve(order.size());
  for (const auto& [distance, latest] : order) numbers.push_back(-latest);
  return numbers;
}

std::optional<plan::ControlBox> ChangeLimit::box(const Start& start) {
  if (!binds()) return {};
  if (const int removals = experience_.removals(); std::exchange(removals_, removals) != removals) {
    starts_.clear();
  }
  for (const auto& episode : experience_.episodes(starts_.empty() ? 0 : starts_.back().first + 1)) {
    starts_.emplace_back(episode.number, space_.point(episode.start));
  }
  if (starts_.empty()) return {};

  const Problem& problem = experience_.problem();
  plan::ControlBox box{Matrix::Constant(problem.steps, radius_.size(), NAN), radius_};
  for (const int number : most_alike(start)) {
    const Trajectory log =
        trajectory::resample(layout_of(problem), experience_.log(number), problem.dt());
    if (log.steps() == 0 || std::abs(log.time[0]) > problem.dt() / 2) continue;
    auto centre = box.centre.topRows(std::min(log.steps(), problem.steps));
    centre = centre.array().isNaN().select(log.controls.topRows(centre.rows()), centre);
    if (!box.centre.hasNaN()) break;
  }
  return box;
}

std::optional<plan::ControlBox> ChangeLimit::completed(const std::optional<plan::ControlBox>& box,
                                                       const Matrix& planned) const {
  if (!binds()) return {};
  if (!box) return {{planned, radius_}};
  return {{box->centre.array().isNaN().select(planned, box->centre), radius_}};
}

}  // namespace etude::practising
