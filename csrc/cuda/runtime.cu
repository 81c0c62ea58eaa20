#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "core/checks.hpp"
#include "cuda/runtime.cuh"

namespace sszsl::gpu {
namespace {

struct Conversion {
  Input from;
  float* to;
};

__device__ float from_float16(uint32_t bits) {
  const uint32_t magnitude = (bits & 0x7fff) << 13;
  const float value =
      magnitude >= 0x0f800000 ? __uint_as_float(magnitude | 0x7f800000) : __uint_as_float(magnitude) * 0x1p112f;
  return bits & 0x8000 ? -value : value;
}

__global__ void convert(Conversion c) {
  const Input& in = c.from;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < in.rows * in.columns;
       i += size_t{gridDim.x} * blockDim.x) {
    const std::ptrdiff_t at =
        std::ptrdiff_t(i / in.columns) * in.row_step + std::ptrdiff_t(i % in.columns) * in.column_step;
    if (in.number == Number::kFloat64) {
      c.to[i] = static_cast<float>(static_cast<const double*>(in.data)[at]);
    } else if (in.number == Number::kFloat32) {
      c.to[i] = static_cast<const float*>(in.data)[at];
    } else {
      const uint32_t bits = static_cast<const std::uint16_t*>(in.data)[at];
      c.to[i] = in.number == Number::kBfloat16 ? __uint_as_float(bits << 16) : from_float16(bits);
    }
  }
}

struct Block {
  void* memory;
  size_t bytes;
  int device;
};

// The latest freed blocks. cudaMalloc and cudaFree take longer than a search, and calls tend to repeat their sizes.
class Spares {
 public:
  void* take(size_t bytes, int device) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(blocks_.begin(), blocks_.end(),
                                    [&](const Block& block) { return block.bytes == bytes && block.device == device; });
    if (found == blocks_.end()) return nullptr;
    void* memory = found->memory;
    blocks_.erase(found);
    return memory;
  }
  void keep(Block block) {
    if (block.bytes > kLargest) return void(cudaFree(block.memory));
    trim(kMost - 1);
    const std::lock_guard lock(mutex_);
    blocks_.push_back(block);
  }
  void trim(size_t count) {
    const std::lock_guard lock(mutex_);
    for (; blocks_.size() > count; blocks_.pop_front()) cudaFree(blocks_.front().memory);
  }

 private:
  static constexpr size_t kMost = 4, kLargest = 64 << 20;
  std::mutex mutex_;
  std::deque<Block> blocks_;
};

// Never destroyed, since results may outlive static objects.
Spares& spares() {
  static Spares* const all = std::make_unique<Spares>().release();
  return *all;
}

}  // namespace

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Otherwise a later call would report it again.
  throw Error(std::string("CUDA: ") + cudaGetErrorString(result) + ".", result == cudaErrorMemoryAllocation);
}

std::vector<std::string> device_names() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  std::vector<std::string> names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, device));
    names.emplace_back(properties.name);
  }
  return names;
}

std::shared_ptr<void> allocate(size_t bytes, int device) {
  const OnDevice on(device);
  Block block{spares().take(bytes, device), bytes, device};
  if (!block.memory && cudaMalloc(&block.memory, std::max<size_t>(bytes, 1)) != cudaSuccess) {
    cudaGetLastError();
    spares().trim(0);
    check(cudaMalloc(&block.memory, std::max<size_t>(bytes, 1)));
  }
  return {block.memory, [block](void*) {
            try {
              const OnDevice owner(block.device);
              cudaDeviceSynchronize();  // The caller's own kernels may still be reading a result.
              spares().keep(block);
            } catch (const Error&) {  // The driver is shutting down, and takes the memory with it.
            }
          }};
}

void copy_to_host(void* to, const void* from, size_t bytes, int device) {
  Queue({device, 0}).download(to, from, bytes);
}

Matrix plain_matrix(const Input& in, Reusable<float>& spare, const Queue& queue) {
  const size_t count = in.rows * in.columns;
  const auto* floats = static_cast<const float*>(in.data);
  if (!in.on_device) return {spare.assign(floats, count, queue), in.rows, in.columns};
  const bool gapless =
      (in.columns == 1 || in.column_step == 1) && (in.rows <= 1 || in.row_step == std::ptrdiff_t(in.columns));
  if (gapless && in.number == Number::kFloat32) return {floats, in.rows, in.columns};
  queue.launch(convert, std::min<size_t>(divide_up(count, 256), 4096), 256, Conversion{in, spare.fit(count, queue)});
  return {spare.data(), in.rows, in.columns};
}

void check_squares(const char* name, const double* squares, size_t count, const Queue& queue) {
  std::vector<double> copy(count);
  queue.download(copy.data(), squares, count * sizeof(double));
  for (size_t row = 0; row < count; ++row) check_row(name, row, copy[row]);
}

}  // namespace sszsl::gpu
