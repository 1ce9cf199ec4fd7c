#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "common.hpp"
#include "etude/practice/source.hpp"

namespace etude::python {

/// A Source that Python's threads may share. Take its locks only without the GIL.
class Session {
 public:
  explicit Session(Source source) : source_(std::move(source)) {}

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Problem& problem() const { return source_.problem(); }
  [[nodiscard]] bool has_experience() { return source_.experience() != nullptr; }

  /// Gives `work(source)`, without the GIL and one thread at a time.
  template <class Work>
  auto use(const Work& work) {
    return released([&] {
      const std::scoped_lock lock(mutex_);
      return work(source_);
    });
  }

  /// These need the GIL released. A plain problem serves many threads at once.
  Problem learned_problem();
  Model model();
  Plan plan(const Start& start, const PlanOptions& options);
  std::vector<Plan> plan_all(std::span<const Start> starts, const PlanOptions& options);

 private:
  std::recursive_mutex mutex_;  ///< a Python plant or callback may call back in
  Source source_;
  std::optional<Model> model_;
  std::vector<std::unique_ptr<Planner>> idle_;  ///< kept, so that a solve allocates no workspace
};

}  // namespace etude::python
