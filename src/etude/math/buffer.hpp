#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <span>
#include <type_traits>
#include <utility>

#include "etude/math/census.hpp"

namespace etude::math {

/// An array of trivial values that is never initialised, so that pages unused stay untouched.
template <class T>
class Buffer {
 public:
  Buffer(std::size_t size, std::pmr::memory_resource* memory)
      : Buffer(size, size * sizeof(T) / (std::is_same_v<T, Lanes> ? block_steps : 1), memory) {}
  /// `narrow_bytes` is what it takes on a processor without vectors.
  Buffer(std::size_t size, std::size_t narrow_bytes, std::pmr::memory_resource* memory)
      : memory_(memory),
        size_(size),
        data_(static_cast<T*>(allocate_counted(memory, bytes(), alignment, narrow_bytes))) {}
  Buffer(const Buffer&) = delete;
  Buffer(Buffer&&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer() { memory_->deallocate(data_, bytes(), alignment); }

  /// Both have the same resource.
  void swap(Buffer& other) noexcept {
    std::swap(size_, other.size_);
    std::swap(data_, other.data_);
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::span<T> span() const { return {data_, size_}; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  static constexpr std::size_t alignment =
      sizeof(T) < sizeof(double) ? alignof(T) : std::max(alignof(T), alignof(Lanes));
  [[nodiscard]] std::size_t bytes() const { return std::max<std::size_t>(size_ * sizeof(T), 1); }

  std::pmr::memory_resource* memory_;
  std::size_t size_;
  T* data_;
};

}  // namespace etude::math
