// Evaluates each query's listed rows exactly, and merges them into its best k. One block serves one query.
#include "cuda/wave.cuh"

namespace sszsl::gpu {
namespace {

constexpr unsigned kThreads = 256, kWarps = kThreads / kWarp;

struct Hit {
  uint32_t bits;  // of the distance, which sort as it does
  std::int64_t id;
  __device__ __forceinline__ bool operator<(const Hit& other) const {
    return bits != other.bits ? bits < other.bits : id < other.id;
  }
};

struct Shared {
  uint32_t rows[2 * kThreads];
  Hit hits[2 * kThreads];
  unsigned row_count, hit_count, within;
};

// A value up to `limit` that k of the upper bounds are within, and not many more; by bisection on its bits.
__device__ float near_kth(const Listed* list, unsigned count, size_t k, float limit, Shared& shared) {
  for (uint32_t low = 0, high = __float_as_uint(limit); low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    unsigned within = 0;
    for (unsigned i = threadIdx.x; i < count; i += kThreads) within += list[i].high <= __uint_as_float(middle);
    within = warp_sum(within);
    if (!threadIdx.x) shared.within = 0;
    __syncthreads();
    if (!lane()) atomicAdd(&shared.within, within);
    __syncthreads();
    within = shared.within;
    __syncthreads();
    if (within < k) {
      low = middle + 1;
      continue;
    }
    limit = __uint_as_float(high = middle);
    if (within <= k + k / 8) break;
  }
  return limit;
}

// Each of the old best and of the hits finds its place by counting what comes before it. Returns the new count.
__device__ size_t merge(const Wave& w, size_t found, const Hit* hits, unsigned count) {
  const size_t first = blockIdx.x * w.k, total = at_most(found + count, w.k);
  const auto best = [&](size_t i) { return Hit{__float_as_uint(w.distances[first + i]), w.ids[first + i]}; };
  for (size_t i = threadIdx.x; i < found + count; i += kThreads) {
    const Hit hit = i < found ? best(i) : hits[i - found];
    size_t place = i < found ? i : 0;
    for (size_t end = i < found ? i : found; place < end;) {
      const size_t middle = (place + end) / 2;
      best(middle) < hit ? place = middle + 1 : end = middle;
    }
    for (unsigned other = 0; other < count; ++other) place += hits[other] < hit;
    if (place >= w.k) continue;
    w.spare_distances[first + place] = __uint_as_float(hit.bits);
    w.spare_ids[first + place] = hit.id;
  }
  __syncthreads();
  for (size_t i = first + threadIdx.x; i < first + total; i += kThreads) {
    w.distances[i] = w.spare_distances[i];
    w.ids[i] = w.spare_ids[i];
  }
  __syncthreads();
  return total;
}

__global__ void __launch_bounds__(kThreads, 3) settle_kernel(Wave w) {
  __shared__ Shared shared;
  const size_t q = blockIdx.x, d = w.table.dimensions;
  const double square = w.squares[q];
  if (!(square <= kLargestSquare)) return;
  const Progress start = w.progress[q];
  const Listed* list = w.lists + q * w.capacity;
  const bool overflowed = start.listed > w.capacity;
  const size_t count = overflowed ? (w.last_tile - w.first_tile) * kTile : start.listed;
  float limit = overflowed || count <= 2 * w.k ? start.limit : near_kth(list, start.listed, w.k, start.limit, shared);
  size_t found = start.found;

  for (size_t next = 0; next < count;) {
    if (!threadIdx.x) shared.row_count = shared.hit_count = 0;
    unsigned waiting = 0;
    for (; next < count && waiting <= kThreads; next += kThreads) {
      __syncthreads();
      const size_t i = next + threadIdx.x;
      const uint32_t row = i >= count            ? kNoRow
                           : overflowed          ? w.row_at(w.first_tile + i / kTile, i % kTile)
                           : list[i].low > limit ? kNoRow
                                                 : list[i].row;
      if (row != kNoRow) shared.rows[atomicAdd(&shared.row_count, 1u)] = row;
      __syncthreads();
      waiting = shared.row_count;
    }
    for (unsigned i = warp(); i < waiting; i += kWarps) {
      const size_t row = shared.rows[i];
      const float distance =
          warp_exact(w.queries + q * d, w.table.vectors + row * d, d, square, w.table.exact_squares[row], w.table.eta);
      if (!lane() && !(distance > limit))
        shared.hits[atomicAdd(&shared.hit_count, 1u)] = {__float_as_uint(distance), w.table.ids[row]};
    }
    __syncthreads();
    found = merge(w, found, shared.hits, shared.hit_count);
    if (found == w.k) limit = at_most(w.distances[q * w.k + w.k - 1], limit);
  }
  __syncthreads();
  if (!threadIdx.x) w.progress[q] = {start.probe, limit, 0, static_cast<uint32_t>(found)};
}

}  // namespace

void settle(const Wave& wave, const Queue& queue) { queue.launch(settle_kernel, wave.query_count, kThreads, wave); }

}  // namespace sszsl::gpu
