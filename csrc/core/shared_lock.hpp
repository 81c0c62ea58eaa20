// A readers-writer lock that starves neither side and survives fork().
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace sszsl {

// Threads go in their order of arrival, and consecutive readers go together. A fork waits for a writer who is at work,
// and the child finds the lock free, whichever threads held it.
class SharedLock {
 public:
  SharedLock();
  ~SharedLock();

  void lock();
  void unlock();
  void lock_shared();
  void unlock_shared();

 private:
  struct Queue {
    std::mutex mutex;  // a writer holds it throughout
    std::condition_variable changed;
    std::uint64_t tickets = 0, serving = 0, readers = 0;
  };
  struct Registry;
  static Registry& registry();

  Queue queue_;
};

}  // namespace sszsl
