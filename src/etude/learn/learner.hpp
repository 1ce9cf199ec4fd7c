#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "etude/learn/fitter.hpp"

namespace etude::learn {

/// All that a Learner has made of its episodes, which are counted from 0 in their order.
struct Memory {
  Knowledge knowledge;
  int seen = 0;             ///< how many episodes it has taken in
  int first = 0;            ///< the first one since the machine last changed
  int fitted = 0;           ///< how many it had seen at the last refit
  int samples = 0;          ///< in that refit
  int suspects = 0;         ///< how many of the latest the model all explains poorly
  std::set<int> set_aside;  ///< episodes that no model comes near
  Vector lowest;            ///< the least of each control in the episodes that it explains
  Vector highest;
};

/// Learns a machine's dynamics from its episodes. The work for one more is bounded, however many
/// there are, and the result depends on no clock and no number of threads.
class Learner {
 public:
  /// Gives an episode as it was measured.
  using Reader = std::function<Trajectory(int episode)>;

  Learner(Problem problem, Reader reader, Memory memory = {});

  /// Takes in the episodes up to this many. If it throws, nothing has changed.
  void catch_up(int episodes);

  [[nodiscard]] const Memory& memory() const { return memory_; }

  /// The problem with all that was learned, which may add hidden states.
  [[nodiscard]] Problem problem() const;

  /// The user's own formulas at their best fit.
  [[nodiscard]] Problem plain_problem() const;

  /// Up to `count` of the latest episodes that are trusted to show the machine as it is, in order.
  [[nodiscard]] std::vector<int> trusted(int count) const;

 private:
  const std::vector<Trajectory>& runs(int episode);  ///< one, or none if it has no step
  std::vector<Trajectory> runs_to_fit(std::span<const int> episodes);
  std::vector<int> working_set();
  [[nodiscard]] bool is_due(int arrived);
  void refit(int arrived, bool with_parts);
  void review(std::span<const int> episodes, bool fitted);
  void try_change();

  Fitter fitter_;
  Reader reader_;
  Memory memory_;
  std::map<int, std::vector<Trajectory>> runs_;
};

}  // namespace etude::learn
