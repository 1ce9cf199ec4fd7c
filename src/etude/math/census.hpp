#pragma once

#include <cstddef>
#include <memory_resource>
#include <type_traits>
#include <typeinfo>

#include "etude/math/lanes.hpp"

namespace etude::math {

/// Counts what the objects made on it take: here, and on a processor without vectors.
template <class Resource>
class Census final : public Resource {
 public:
  explicit Census(Resource* upstream) : upstream_(upstream) {}

  /// What the next allocation would be without vectors, unless it is Lanes or just as it is here.
  void expect(std::size_t narrow_bytes) { next_ = narrow_bytes + 1; }

  std::size_t wide = 0;      ///< bytes, however the first is aligned
  std::size_t words = 0;     ///< bytes of numbers and pointers, without vectors
  std::size_t integers = 0;  ///< and of all that is smaller

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    constexpr std::size_t word = sizeof(double);
    wide += bytes + alignment;
    const std::size_t narrow = alignment == alignof(Lanes) ? bytes / block_steps : bytes;
    (alignment < word ? integers : words) +=
        ((next_ > 0 ? next_ - 1 : narrow) + word - 1) / word * word;
    next_ = 0;
    return upstream_->allocate(bytes, alignment);
  }
  void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const Resource& other) const noexcept override {
    return this == &other;
  }

  Resource* upstream_;
  std::size_t next_ = 0;  ///< one more than was announced
};

/// An export's own resource is no census, and has no run-time type.
template <class Resource>
void* allocate_counted(Resource* memory, std::size_t bytes, std::size_t alignment,
                       [[maybe_unused]] std::size_t narrow_bytes) {
#if defined(__cpp_rtti)
  if constexpr (std::is_polymorphic_v<Resource>) {
    if (typeid(*memory) == typeid(Census<Resource>)) {
      static_cast<Census<Resource>*>(memory)->expect(narrow_bytes);
    }
  }
#endif
  return memory->allocate(bytes, alignment);
}

}  // namespace etude::math
