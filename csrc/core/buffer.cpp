#include "core/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/threads.hpp"
#include "cpu/kernels.hpp"

namespace sszsl {
namespace {

constexpr std::size_t kHugePage = 2 << 20;
constexpr std::size_t kMapped = 2 * kHugePage;  // and above
constexpr std::size_t kAnyPage = 64 << 10;

void* mapped(void* memory, [[maybe_unused]] std::size_t bytes) {
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);  // halves the time to fill it, and speeds up reads of scattered rows
#endif
  return memory;
}

}  // namespace

Buffer::~Buffer() {
  if (capacity_ < kMapped) {
    std::free(data_);
  } else {
    munmap(data_, capacity_);
  }
}

void Buffer::reserve(std::size_t bytes, std::size_t used) {
  if (bytes + kOverrun <= capacity_) return;
  const std::size_t capacity =
      round_up(std::max(bytes + kOverrun, capacity_ + capacity_ / 2), bytes < kMapped ? 64 : kAnyPage);
#ifdef __linux__
  if (capacity_ >= kMapped) {
    data_ = mapped(mremap(data_, capacity_, capacity, MREMAP_MAYMOVE), capacity);
    capacity_ = capacity;
    return;
  }
#endif
  Buffer larger;
  larger.data_ = capacity < kMapped
                     ? std::aligned_alloc(64, capacity)
                     : mapped(mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0), capacity);
  if (!larger.data_) throw std::bad_alloc();
  larger.capacity_ = capacity;
  if (used) std::memcpy(larger.data_, data_, used);
  swap(larger);
}

void Buffer::trim(std::size_t used) noexcept {
  const std::size_t kept = round_up(used + kOverrun, kAnyPage);
  if (capacity_ >= kMapped && kept < capacity_) madvise(data() + kept, capacity_ - kept, MADV_DONTNEED);
}

}  // namespace sszsl
