// Spreads a call's tasks over the caller and a pool of threads, and stops them on request.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "core/numbers.hpp"
#include "sszsl/sszsl.hpp"

namespace sszsl {

// The threads of one call. Worker 0 is the caller.
class Team {
 public:
  // `cycles` is a rough cost of the whole job. A small one stays on the caller.
  Team(unsigned threads, double cycles, const std::function<bool()>* cancelled = nullptr);

  unsigned size() const { return size_; }

  // Calls task(i, worker) for each i below `count`, and rethrows the first exception. A worker starts on its own share
  // of the tasks, which is likely still in its cache, and then helps the others.
  template <class Task>
  void run(std::size_t count, Task&& task) {
    if (size_ > 1 && count > 1) return spread(count, std::ref(task));
    for (std::size_t i = 0; i < count; ++i) {
      check(0);
      task(i, 0u);
    }
  }

  // Throws Cancelled if the call is to stop. Long tasks call it now and then.
  void check(unsigned worker) {
    if (stopped_.load(std::memory_order_relaxed) || (!worker && cancelled_ && (*cancelled_)())) throw Cancelled();
  }

 private:
  void spread(std::size_t count, const std::function<void(std::size_t, unsigned)>& task);

  unsigned size_;
  const std::function<bool()>* cancelled_;
  std::atomic<bool> stopped_{false};
};

}  // namespace sszsl
