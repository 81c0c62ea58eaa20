#include "core/shared_lock.hpp"

#include <pthread.h>

#include <memory>
#include <unordered_set>

namespace sszsl {

struct SharedLock::Registry {
  std::mutex mutex;
  std::unordered_set<Queue*> queues;

  Registry() { pthread_atfork(before_fork, in_parent, in_child); }

  static void before_fork() {
    registry().mutex.lock();
    for (Queue* queue : registry().queues) queue->mutex.lock();
  }
  static void in_parent() {
    for (Queue* queue : registry().queues) queue->mutex.unlock();
    registry().mutex.unlock();
  }
  static void in_child() {
    in_parent();
    for (Queue* queue : registry().queues) std::uninitialized_default_construct_n(queue, 1);
  }
};

SharedLock::Registry& SharedLock::registry() {
  static Registry* const everlasting = std::make_unique<Registry>().release();  // An index may outlive main().
  return *everlasting;
}

SharedLock::SharedLock() {
  const std::lock_guard guard(registry().mutex);
  registry().queues.insert(&queue_);
}

SharedLock::~SharedLock() {
  const std::lock_guard guard(registry().mutex);
  registry().queues.erase(&queue_);
}

void SharedLock::lock() {
  std::unique_lock guard(queue_.mutex);
  const std::uint64_t ticket = queue_.tickets++;
  queue_.changed.wait(guard, [&] { return queue_.serving == ticket && !queue_.readers; });
  guard.release();
}

void SharedLock::unlock() {
  ++queue_.serving;
  queue_.changed.notify_all();
  queue_.mutex.unlock();
}

void SharedLock::lock_shared() {
  std::unique_lock guard(queue_.mutex);
  const std::uint64_t ticket = queue_.tickets++;
  queue_.changed.wait(guard, [&] { return queue_.serving == ticket; });
  ++queue_.readers;
  if (++queue_.serving != queue_.tickets) queue_.changed.notify_all();
}

void SharedLock::unlock_shared() {
  const std::lock_guard guard(queue_.mutex);
  if (!--queue_.readers && queue_.serving != queue_.tickets) queue_.changed.notify_all();
}

}  // namespace sszsl
