#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "etude/imitate/imitate.hpp"
#include "etude/imitate/weighting.hpp"

namespace etude::imitation {

/// The summed squared error of a demonstration, averaged over the solved ones of the group.
double loss_of(std::span<const Replay> replays, const Group& group);

/// Values of the unknowns, and the demonstrations' plans under them.
class Fitting {
 public:
  /// It views its arguments.
  Fitting(Demonstrator& demonstrator, Vector values, const Progress& progress);

  enum class Moving : std::uint8_t { everything, ends_only };

  /// Minimises the group's cost by Levenberg-Marquardt. False if it ran out of iterations.
  bool descend(const Group& group, Moving moving = Moving::everything);

  /// Plans those of the group again whose plans are for other values.
  void refresh(const Group& group);

  /// The change of the group's cost under other values, with the ends as they are.
  [[nodiscard]] double cost_of_moving(const Group& group, const Vector& values);

  /// Takes other values, and plans the group under them.
  void move_to(const Group& group, const Vector& values);

  [[nodiscard]] Weighting weighting(const Group& group) const {
    return {demonstrator_->evidence(), replays_, group};
  }

  [[nodiscard]] const Demonstrator& demonstrator() const { return *demonstrator_; }
  [[nodiscard]] const Vector& values() const { return values_; }
  [[nodiscard]] const std::vector<Replay>& replays() const { return replays_; }
  [[nodiscard]] std::vector<Replay> take_replays() { return std::move(replays_); }
  [[nodiscard]] const std::vector<TrainingStep>& history() const { return history_; }

 private:
  struct Step;

  [[nodiscard]] Step propose(const Group& group, const Weighting& weighting, Moving moving,
                             double damping) const;
  [[nodiscard]] std::vector<Replay> try_out(const Group& group, const Step& step);
  [[nodiscard]] double cost_change(const Group& group, const Weighting& weighting,
                                   const std::vector<Replay>& trial) const;
  void for_each(const Group& group, const std::function<void(std::size_t)>& body);

  Demonstrator* demonstrator_;
  const Progress* progress_;
  Vector values_;
  std::vector<Replay> replays_;  ///< one for every demonstration
  std::vector<TrainingStep> history_;
  int passes_ = 0;
};

}  // namespace etude::imitation
