#pragma once

#include <cstddef>
#include <functional>

namespace etude {

/// Limits the threads of all later parallel work. 0 is one for each core.
void set_thread_limit(int threads);
int thread_limit();

/// Calls `body(begin, end)` on pieces of 0..count, in parallel. It throws what the body throws, and
/// Interrupted. Callers need none of oneTBB's headers, which are slow to compile.
void parallel_ranges(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body);

/// The same, one index at a time.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

}  // namespace etude
