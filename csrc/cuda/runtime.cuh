// The CUDA runtime, with exceptions and owners.
#pragma once

#include <cuda_runtime.h>

#include "core/numbers.hpp"
#include "cuda/gpu.hpp"

namespace sszsl::gpu {

using std::size_t;
using std::uint32_t;

void check(cudaError_t result);

// Makes a device current, and gives the caller's back afterwards.
class OnDevice {
 public:
  explicit OnDevice(int device) {
    check(cudaGetDevice(&before_));
    check(cudaSetDevice(device_ = device));
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() {
    if (before_ != device_) cudaSetDevice(before_);
  }

 private:
  int before_, device_;
};

// One call's work on a stream. However the call ends, nothing of it is left running.
class Queue {
 public:
  explicit Queue(Place place)
      : on_(place.device), device_(place.device), stream_(reinterpret_cast<cudaStream_t>(place.stream)) {}
  ~Queue() { cudaStreamSynchronize(stream_); }

  int device() const { return device_; }
  void wait() const { check(cudaStreamSynchronize(stream_)); }

  template <class Arguments>
  void launch(void (*kernel)(Arguments), size_t blocks, unsigned threads, Arguments arguments) const {
    if (blocks > 0x7fffffff) throw std::invalid_argument("The job is too large for one call. Split the queries.");
    void* list[] = {&arguments};
    if (blocks) check(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks)), dim3(threads), list, 0, stream_));
  }

  // Waits, since the source may be pinned memory, which the device reads in its own time.
  void upload(void* to, const void* from, size_t bytes) const {
    if (bytes) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_));
    wait();
  }
  void download(void* to, const void* from, size_t bytes) const {
    if (bytes) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_));
    wait();
  }
  void zero(void* to, size_t bytes) const { check(cudaMemsetAsync(to, 0, bytes, stream_)); }

 private:
  OnDevice on_;
  int device_;
  cudaStream_t stream_;
};

// Device memory that is kept from call to call.
template <class T>
class Reusable {
 public:
  T* data() const { return static_cast<T*>(memory_.get()); }
  // Room for `count` values. Growing loses the contents.
  T* fit(size_t count, const Queue& queue) {
    if (count <= capacity_ && memory_) return data();
    *this = {};
    memory_ = allocate(count * sizeof(T), queue.device());
    capacity_ = count;
    return data();
  }
  T* assign(const T* values, size_t count, const Queue& queue) {
    queue.upload(fit(count, queue), values, count * sizeof(T));
    return data();
  }

 private:
  std::shared_ptr<void> memory_;
  size_t capacity_ = 0;
};

// An input as float32 on the device, with no gaps. It is copied to `spare` only if it is not so already.
Matrix plain_matrix(const Input& input, Reusable<float>& spare, const Queue& queue);

// Throws for the first of these squared norms, on the device, that shows a bad row.
void check_squares(const char* name, const double* squares, size_t count, const Queue& queue);

}  // namespace sszsl::gpu
