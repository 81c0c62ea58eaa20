// What the 32 threads of a warp compute together. All 32 must make each call.
#pragma once

#include "core/codes.hpp"
#include "cuda/runtime.cuh"

namespace sszsl::gpu {

constexpr unsigned kWarp = 32, kAllLanes = 0xffffffff;

static __device__ __forceinline__ unsigned lane() { return threadIdx.x % kWarp; }
static __device__ __forceinline__ unsigned warp() { return threadIdx.x / kWarp; }

// Every lane gets the same result.
template <class T>
static __device__ __forceinline__ T warp_sum(T value) {
  for (int apart = kWarp / 2; apart; apart /= 2) value += __shfl_xor_sync(kAllLanes, value, apart);
  return value;
}

static __device__ __forceinline__ float warp_largest(float value) {
  for (int apart = kWarp / 2; apart; apart /= 2) value = at_least(__shfl_xor_sync(kAllLanes, value, apart), value);
  return value;
}

template <bool kGap = false>
static __device__ __forceinline__ double warp_product(const float* a, const float* b, size_t dimensions) {
  double sum = 0;
#pragma unroll 8
  for (unsigned i = lane(); i < static_cast<unsigned>(dimensions); i += kWarp) {
    const double x = a[i], y = b[i];
    sum += kGap ? (x - y) * (x - y) : x * y;
  }
  return warp_sum(sum);
}

// As exact_distances() on the host.
static __device__ float warp_exact(const float* a, const float* b, size_t dimensions, double a2, double b2,
                                   double eta) {
  const double dot = warp_product(a, b, dimensions);
  return cancels(dot, a2, b2) ? ec_from_gap(warp_product<true>(a, b, dimensions), a2, b2, eta)
                              : ec_from_dot(dot, a2, b2, eta);
}

// Tensor cores: 16 rows of 32 unsigned codes, times 8 queries of 32 signed ones. With g = lane / 4, a lane gives 8
// codes each of row g (`upper`), row g + 8 (`lower`) and query g, all from the same places; the four lanes of a g cover
// the 32 between them. With t = lane % 4, it gets the sums of rows g and g + 8 with queries 2t and 2t + 1, row by row.
#ifdef __CUDACC__
static __device__ __forceinline__ void multiply_codes(int (&sums)[4], uint2 upper, uint2 lower, uint2 query) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(query.x), "r"(query.y));
#else
  const auto quarter = [](int& even, int& odd, unsigned row, unsigned column) {
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(even), "+r"(odd)
                 : "r"(row), "r"(column));
  };
  quarter(sums[0], sums[1], upper.x, query.x);
  quarter(sums[2], sums[3], lower.x, query.x);
  quarter(sums[0], sums[1], upper.y, query.y);
  quarter(sums[2], sums[3], lower.y, query.y);
#endif
}
#endif

}  // namespace sszsl::gpu
