#include "core/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <system_error>
#include <thread>

namespace sszsl {
namespace {

using namespace std::chrono_literals;

constexpr double kCyclesPerThread = 16000;  // less is not worth handing over
constexpr unsigned kMostThreads = 256;
constexpr auto kSpin =
    100us;  // about the cost of sleeping and waking, so that calls in a loop find their threads awake

template <class Ready>
bool spin_until(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return true;
}

#ifdef __linux__
int current_core() { return sched_getcpu(); }

// While another library's threads spin, as those of BLAS do long after each call, no core looks idle, and Linux wakes a
// helper on its caller's core. Narrowing the helper's affinity for a moment moves it.
void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || core >= CPU_SETSIZE || core != current_core() || sched_getaffinity(0, sizeof allowed, &allowed))
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (!sched_setaffinity(0, sizeof others, &others)) sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
int current_core() { return -1; }
void leave_core(int) {}
#endif

// Serves one job at a time. The caller offers seats and starts at once, so a helper that is slow to wake costs nothing.
class Pool {
 public:
  void run(unsigned helpers, const std::function<void(unsigned)>& job) {
    if (busy_.exchange(true)) return job(0);
    try {
      for (; started_ < helpers; ++started_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // The system has no more threads to give; those that it gave do the work.
    }
    job_ = &job;
    done_ = 0;
    callers_core_.store(current_core(), std::memory_order_relaxed);
    seats_ = helpers;
    if (started_ - asleep_ < helpers) {
      const std::lock_guard lock(mutex_);
      for (unsigned i = 0; i < helpers; ++i) offered_.notify_one();
    }
    job(0);
    const unsigned seated = helpers - seats_.exchange(0);
    const auto all_done = [&] { return done_ == seated; };
    if (!spin_until(all_done)) {
      std::unique_lock lock(mutex_);
      waiting_ = true;
      finished_.wait(lock, all_done);
      waiting_ = false;
    }
    busy_ = false;
  }

 private:
  void serve() {
    for (;;) {
      leave_core(callers_core_.load(std::memory_order_relaxed));
      unsigned seat = 0;
      const auto seated = [&] {
        for (seat = seats_; seat && !seats_.compare_exchange_weak(seat, seat - 1);) continue;
        return seat != 0;
      };
      if (!spin_until(seated)) {
        std::unique_lock lock(mutex_);
        ++asleep_;
        if (!seats_) offered_.wait(lock);
        --asleep_;
        continue;
      }
      (*job_)(seat);
      ++done_;
      if (waiting_) {
        const std::lock_guard lock(mutex_);
        finished_.notify_one();
      }
    }
  }

  std::atomic<bool> busy_{false}, waiting_{false};
  std::atomic<unsigned> seats_{0}, done_{0}, asleep_{0};
  std::atomic<int> callers_core_{-1};
  unsigned started_ = 0;
  const std::function<void(unsigned)>* job_ = nullptr;
  std::mutex mutex_;
  std::condition_variable offered_, finished_;
};

// Never destroyed, since its threads outlive main(). A forked child has none of them, and so starts a pool of its own.
std::atomic<Pool*> current_pool{nullptr};
const int forgets_pool = pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* found = current_pool;
  if (found) return *found;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(found, fresh.get()) ? *fresh.release() : *found;
}

// The cores' worth of time that a container grants.
unsigned read_quota() {
  double quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<unsigned>(std::min<double>(std::ceil(quota / period), kMostThreads))
                                 : kMostThreads;
}

}  // namespace

unsigned default_threads() {
  static std::atomic<unsigned> quota{0};
  if (!quota) quota = read_quota();
#ifdef __linux__
  cpu_set_t cores;
  if (!sched_getaffinity(0, sizeof cores, &cores)) return std::min<unsigned>(CPU_COUNT(&cores), quota);
#endif
  return std::clamp<unsigned>(std::thread::hardware_concurrency(), 1, quota);
}

Team::Team(unsigned threads, double cycles, const std::function<bool()>* cancelled)
    : size_(1), cancelled_(cancelled && *cancelled ? cancelled : nullptr) {
  const double useful = std::min<double>(cycles / kCyclesPerThread, kMostThreads);
  if (useful >= 2) size_ = std::min(threads ? threads : default_threads(), static_cast<unsigned>(useful));
}

void Team::spread(std::size_t count, const std::function<void(std::size_t, unsigned)>& task) {
  struct alignas(64) Share {
    std::atomic<std::size_t> taken{0};
  };
  const std::size_t workers = std::min<std::size_t>(size_, count);
  std::vector<Share> shares(workers);
  std::exception_ptr failure;
  const auto work = [&](unsigned worker) {
    try {
      for (std::size_t turn = 0; turn < workers; ++turn) {
        const std::size_t share = (worker + turn) % workers, end = (share + 1) * count / workers;
        for (std::size_t i; (i = share * count / workers + shares[share].taken++) < end;) {
          check(worker);
          task(i, worker);
        }
      }
    } catch (...) {
      if (!stopped_.exchange(true)) failure = std::current_exception();
    }
  };
  pool().run(static_cast<unsigned>(workers - 1), std::ref(work));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sszsl
