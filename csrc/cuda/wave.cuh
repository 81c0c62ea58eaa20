// What the search kernels share.
//
// A search takes its queries in waves, and each wave takes the rows in stages of growing size. In a stage, `scan` lists
// the rows whose bound is within each query's limit, and `settle` evaluates the list and lowers the limit.
#pragma once

#include "cuda/mirror.cuh"
#include "cuda/warp.cuh"

namespace sszsl::gpu {

constexpr unsigned kTile = 128;  // rows that one block scans

struct Listed {
  uint32_t row;
  float low, high;
};

struct Progress {
  Probe probe;
  float limit;  // k rows are within it
  uint32_t listed;  // past the capacity, the list is incomplete, and every row of the stage is evaluated
  uint32_t found;  // the best rows so far, up to k
};

// From `queries` on, pointers are to the wave's first query.
struct Wave {
  DeviceRows table;
  const uint32_t* visible;  // the rows that may be returned, or null for all
  size_t visible_count, tiles, leap;
  size_t first_tile, last_tile;  // the stage, in the scattered order

  const float* queries;
  size_t query_count, k, capacity;
  double* squares;
  float* centred;
  std::int8_t* codes;
  Progress* progress;
  Listed* lists;
  float *distances, *spare_distances;
  std::int64_t *ids, *spare_ids;

  // The row at a place in a tile, or kNoRow past the last.
  __device__ __forceinline__ uint32_t row_at(size_t tile, unsigned place) const {
    const size_t position = tile * leap % tiles * kTile + place;
    return position >= visible_count ? kNoRow : visible ? visible[position] : static_cast<uint32_t>(position);
  }
};

void encode_queries(const Wave& wave, const Queue& queue);
void scan(const Wave& wave, const Queue& queue);
void settle(const Wave& wave, const Queue& queue);

}  // namespace sszsl::gpu
