#pragma once

#include <cstddef>

// Counts real calls to the C library's allocator. Include it in one file of a test program.

namespace etude {
inline thread_local std::size_t malloc_calls = 0;

template <class Work>
std::size_t count_malloc(const Work& work) {
  const std::size_t before = *static_cast<volatile std::size_t*>(&malloc_calls);
  work();
  return *static_cast<volatile std::size_t*>(&malloc_calls) - before;
}
}  // namespace etude

// NOLINTBEGIN: these names and definitions are the C library's own
extern "C" {
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void*, std::size_t) { ++etude::malloc_calls; }
#else
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t bytes) noexcept { return ++etude::malloc_calls, __libc_malloc(bytes); }
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return ++etude::malloc_calls, __libc_calloc(count, bytes);
}
void* realloc(void* block, std::size_t bytes) noexcept {
  return ++etude::malloc_calls, __libc_realloc(block, bytes);
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return ++etude::malloc_calls, __libc_memalign(alignment, bytes);
}
#endif
}
// NOLINTEND
