#include "etude/realtime/multistart.hpp"

#include <array>
#include <utility>

#include "etude/realtime/search.hpp"

namespace etude {

const char* to_string(FirstGuess guess) {
  static constexpr std::array names{"warm", "given",      "detour",    "sampled", "straight",
                                    "held", "permissive", "perturbed", "engaged"};
  return names[static_cast<std::size_t>(guess)];
}

Multistart::Multistart(const ModelTable& model, int max_steps, std::pmr::memory_resource* memory)
    : search_(
          std::pmr::polymorphic_allocator<>(memory).new_object<Search>(model, max_steps, memory)) {}

Multistart::Multistart(Multistart&& other) noexcept
    : search_(std::exchange(other.search_, nullptr)) {}

Multistart& Multistart::operator=(Multistart&& other) noexcept {
  std::swap(search_, other.search_);
  return *this;
}

Multistart::~Multistart() {
  if (search_ != nullptr)
    std::pmr::polymorphic_allocator<>(search_->memory()).delete_object(search_);
}

void Multistart::reserve(int max_steps) { search_->reserve(max_steps); }

Summary Multistart::solve(const Task& task, const SolveOptions& options) {
  return search_->run(task, std::nullopt, options);
}

Summary Multistart::resolve(const Task& task, int shift, const SolveOptions& options) {
  return search_->run(task, solver().can_resume() ? std::optional(shift) : std::nullopt, options);
}

FirstGuess Multistart::winner() const { return search_->winner(); }

Solver& Multistart::solver() { return search_->solver(); }

const Solver& Multistart::solver() const { return search_->solver(); }

}  // namespace etude
