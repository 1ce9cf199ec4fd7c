#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "etude/learn/knowledge.hpp"

namespace etude::learn {

/// All that a Learner has made of its episodes, which are counted from 0 in their order.
struct Memory {
  Knowledge knowledge;
  int seen = 0;      ///< how many episodes it has taken in
  int first = 0;     ///< the first one since the machine last changed
  int fitted = 0;    ///< how many it had seen at the last refit
  int samples = 0;   ///< in that refit
  int suspects = 0;  ///< how many of the latest were all surprising; they wait for a verdict
  std::vector<double> surprises;  ///< the latest episodes' misfits, before they were fitted
  std::set<int> set_aside;        ///< episodes that fit far worse than the rest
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

  const Predictor* warm_up() { return fitter_.warm_up(); }

  [[nodiscard]] const Memory& memory() const { return memory_; }

  /// The structure that is in use.
  [[nodiscard]] Structure structure() const;

  /// The problem with all that was learned, which may add hidden states.
  [[nodiscard]] Problem problem() const;

  /// The user's own formulas at their best fit.
  [[nodiscard]] Problem plain_problem() const;

  /// Up to `count` of the latest episodes that are trusted to show the machine as it is, in order.
  [[nodiscard]] std::vector<int> trusted(int count) const;

 private:
  const std::vector<Trajectory>& runs(int episode);  ///< one, or none if it has no step
  void screen(int end);
  bool try_change();
  void refit(int arrived);
  void judge(const Memory& before);
  std::vector<int> working_set(int end);

  Fitter fitter_;
  Reader reader_;
  Memory memory_;
  std::map<int, std::vector<Trajectory>> runs_;
};

}  // namespace etude::learn
