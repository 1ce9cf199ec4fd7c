#pragma once

#include "etude/experience/method.hpp"
#include "etude/experience/neighbours.hpp"

namespace etude::practising {

/// Keeps the controls near those that have been tried on the machine.
class ChangeLimit {
 public:
  /// `max_change` is by control. Throws InputError for another name, or a change that is not
  /// positive.
  ChangeLimit(const Experience& experience, const Settings& max_change);

  /// A box about the controls of the latest episode among those that began nearest to `start`.
  /// Where that one ended early, the next serves. There is none before the first episode.
  std::optional<plan::ControlBox> box(const Start& start);

  /// The box with a plan's own controls at the steps where nothing has been tried.
  [[nodiscard]] std::optional<plan::ControlBox> completed(
      const std::optional<plan::ControlBox>& box, const Matrix& planned) const;

  /// Whether any control is limited.
  [[nodiscard]] bool binds() const { return radius_.array().isFinite().any(); }

 private:
  [[nodiscard]] std::vector<int> most_alike(const Start& start) const;

  const Experience& experience_;
  Vector radius_;
  experience::StartSpace space_;
  Vector weights_;
  std::vector<std::pair<int, Vector>> starts_;  ///< by episode
  int removals_ = 0;
};

}  // namespace etude::practising
