// Stands in for CUDA's header, so that a host compiler builds the real kernels and the host runs them.
//
// It checks indexing, tails, bounds and selection, and that every thread reaches every barrier. It says nothing about
// speed, nor about the two tensor-core instructions, whose documented layout it only imitates.
#pragma once

#include <math.h>

#include <cstdint>
#include <cstring>
#include <functional>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static  // Blocks run one after another.
#define __align__(bytes) __attribute__((aligned(bytes)))

struct dim3 {
  explicit dim3(unsigned count = 0) : x(count) {}
  unsigned x;
};
struct uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

struct Offer {
  unsigned char bytes[24];
};
// Waits for the whole warp, and returns what each of its lanes offered.
const Offer* exchange(const void* value, std::size_t size);
void run(dim3 grid, dim3 block, const std::function<void()>& kernel);

template <class To, class From>
To reinterpret(const From& from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace emulator

void __syncthreads();
inline void __syncwarp() { emulator::exchange("", 0); }

template <class T>
T __shfl_sync(unsigned, T value, unsigned lane) {
  return emulator::reinterpret<T>(emulator::exchange(&value, sizeof value)[lane]);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned apart) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ apart);
}
inline unsigned __ballot_sync(unsigned, bool vote) {
  const emulator::Offer* votes = emulator::exchange(&vote, 1);
  unsigned bits = 0;
  for (unsigned lane = 0; lane < 32; ++lane) bits |= unsigned{votes[lane].bytes[0]} << lane;
  return bits;
}

// mma.m16n8k32: see multiply_codes() in warp.cuh.
inline void multiply_codes(int (&sums)[4], uint2 upper, uint2 lower, uint2 query) {
  const uint2 mine[] = {upper, lower, query};
  const emulator::Offer* lanes = emulator::exchange(mine, sizeof mine);
  const unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (unsigned out = 0; out < 4; ++out) {
    for (unsigned k = 0; k < 32; ++k) {
      const int row_code = lanes[4 * g + k / 8].bytes[out / 2 * 8 + k % 8];
      sums[out] += row_code * static_cast<std::int8_t>(lanes[4 * (2 * t + out % 2) + k / 8].bytes[16 + k % 8]);
    }
  }
}

template <class T>
T __ldg(const T* from) {
  if (reinterpret_cast<std::uintptr_t>(from) % alignof(T)) __builtin_trap();
  return *from;
}
inline unsigned atomicAdd(unsigned* to, unsigned value) { return (*to += value) - value; }
inline int __ffs(unsigned bits) { return __builtin_ffs(static_cast<int>(bits)); }
inline float __uint_as_float(unsigned bits) { return emulator::reinterpret<float>(bits); }
inline unsigned __float_as_uint(float value) { return emulator::reinterpret<unsigned>(value); }

// ---- The runtime

enum cudaError_t { cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
using cudaStream_t = struct Stream*;
struct cudaDeviceProp {
  const char* name = "emulator";
};

// Fails past $SSZSL_EMULATED_MEMORY bytes in all.
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t);
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t);

template <class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void** list, std::size_t, cudaStream_t) {
  if (!grid.x || block.x % 32 || block.x > 1024) return cudaErrorInvalidValue;
  emulator::run(grid, block, [&] { kernel(*static_cast<Arguments*>(list[0])); });
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int device) { return device ? cudaErrorInvalidValue : cudaSuccess; }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp*, int) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}
