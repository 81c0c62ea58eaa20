// Device memory: full of rubbish at first, and with a page that faults right after its end.
#include "memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "cuda_runtime.h"

namespace {

struct Allocation {
  char* pages;
  std::size_t page_bytes, bytes;
};

const auto kPage = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
std::mutex device;
std::map<const char*, Allocation> allocations;

void protect_all(int rights) {
  for (const auto& [start, allocation] : allocations) mprotect(allocation.pages, allocation.page_bytes, rights);
}

bool on_device(const void* memory, std::size_t bytes) {
  const auto* first = static_cast<const char*>(memory);
  auto found = allocations.upper_bound(first);
  return found != allocations.begin() && (--found, first + bytes <= found->first + found->second.bytes);
}

}  // namespace

emulator::DeviceAccess::DeviceAccess() {
  device.lock();
  protect_all(PROT_READ | PROT_WRITE);
}

emulator::DeviceAccess::~DeviceAccess() {
  protect_all(PROT_NONE);
  device.unlock();
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const std::lock_guard lock(device);
  const char* limit = std::getenv("SSZSL_EMULATED_MEMORY");
  std::size_t used = bytes;
  for (const auto& [start, allocation] : allocations) used += allocation.bytes;
  if (used > (limit ? std::strtoull(limit, nullptr, 10) : 1ull << 31)) return cudaErrorMemoryAllocation;
  const std::size_t page_bytes = (bytes + kPage - 1) / kPage * kPage;
  auto* pages = static_cast<char*>(mmap(nullptr, page_bytes + kPage, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0));
  std::memset(pages, 0xc5, page_bytes);
  mprotect(pages, page_bytes + kPage, PROT_NONE);
  *memory = pages + (page_bytes - bytes) / 16 * 16;
  allocations[static_cast<char*>(*memory)] = {pages, page_bytes, bytes};
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const std::lock_guard lock(device);
  const Allocation freed = allocations.at(static_cast<char*>(memory));
  munmap(freed.pages, freed.page_bytes + kPage);
  allocations.erase(static_cast<char*>(memory));
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t) {
  const emulator::DeviceAccess access;
  const bool up = kind == cudaMemcpyHostToDevice;
  if (on_device(to, bytes) != up || on_device(from, bytes) == up) return cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t) {
  const emulator::DeviceAccess access;
  if (!on_device(to, bytes)) return cudaErrorInvalidValue;
  std::memset(to, value, bytes);
  return cudaSuccess;
}
