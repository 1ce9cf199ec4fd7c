#include "etude/base/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>

#include <future>
#include <mutex>

#include "etude/base/interrupt.hpp"

namespace etude {

using tbb::global_control;

void set_thread_limit(int threads) {
  static std::mutex mutex;
  static std::unique_ptr<global_control> control;
  const std::scoped_lock lock(mutex);
  control.reset();
  if (threads > 0) {
    control = std::make_unique<global_control>(global_control::max_allowed_parallelism, threads);
  }
}

int thread_limit() {
  const auto allowed = global_control::active_value(global_control::max_allowed_parallelism);
  return std::min(static_cast<int>(allowed), tbb::this_task_arena::max_concurrency());
}

void parallel_ranges(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) {
  const auto piece = [&](const tbb::blocked_range<std::size_t>& range) {
    check_interrupt();
    body(range.begin(), range.end());
  };
  const tbb::blocked_range<std::size_t> all(0, count);
  if (count == 0) return;
  if (count == 1) {
    piece(all);  // without the cost of starting threads
  } else {
#ifdef __SANITIZE_THREAD__
    // ThreadSanitizer cannot see how a prebuilt oneTBB synchronises, but it can see plain threads.
    auto first =
        std::async(std::launch::async, piece, tbb::blocked_range<std::size_t>(0, count / 2));
    piece({count / 2, count});
    first.get();
#else
    tbb::parallel_for(all, piece);
#endif
  }
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  parallel_ranges(count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      check_interrupt();
      body(index);
    }
  });
}

}  // namespace etude
