// All-pairs distances.
#include "core/checks.hpp"
#include "cuda/warp.cuh"

namespace sszsl::gpu {
namespace {

constexpr unsigned kThreads = 256, kWarps = kThreads / kWarp;
constexpr size_t kFewQueries = 4;

// A matrix, and what measuring its rows finds.
struct Side {
  const float* values;
  size_t rows;
  double* squares;
  Norm<float>* norms;
  size_t pitch;  // distances from one of its rows to the next
};

// The smaller matrix gives the queries.
struct Job {
  Side queries, rows;
  size_t dimensions;
  double eta;
  float* out;
  int* unsound;
};

// A warp measures a row, and then its distance to each query, in double precision. With few queries, memory sets the
// pace, and this is the whole job.
__global__ void __launch_bounds__(kThreads, 4) measure_rows(Job job) {
  const size_t row = size_t{blockIdx.x} * kWarps + warp(), d = job.dimensions;
  if (row >= job.rows.rows) return;
  const float* x = job.rows.values + row * d;
  const double square = warp_product(x, x, d);
  if (!lane()) {
    job.rows.squares[row] = square;
    job.rows.norms[row] = norm_of(square);
    if (!(square <= kLargestSquare)) *job.unsound = 1;
  }
  for (size_t q = 0; q < job.queries.rows; ++q) {
    const float distance = warp_exact(job.queries.values + q * d, x, d, job.queries.squares[q], square, job.eta);
    if (!lane()) job.out[q * job.queries.pitch + row * job.rows.pitch] = distance;
  }
}

// A block takes 64 queries and 128 rows through shared memory, 16 dimensions at a time. A thread has 4 x 8 pairs.
constexpr unsigned kTileQueries = 64, kTileRows = 128, kDepth = 16, kOwnQueries = 4, kOwnRows = 8, kPad = 4;
constexpr unsigned kAcross = kTileRows / kOwnRows;
constexpr unsigned kRun = 128;  // dimensions in one running sum, which keeps its rounding small

// A thread's share of a tile's next values, on their way to shared memory.
template <unsigned kRows>
struct Slab {
  static constexpr unsigned kCount = kRows * kDepth / kThreads;
  const float* tile;
  unsigned rows;
  float values[kCount];

  __device__ Slab(const Side& side, size_t first, size_t d)
      : tile(side.values + first * d), rows(static_cast<unsigned>(at_most<size_t>(side.rows - first, kRows))) {}

  __device__ __forceinline__ void fetch(unsigned at, unsigned d) {
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i) {
      const unsigned row = (i * kThreads + threadIdx.x) / kDepth, column = at + threadIdx.x % kDepth;
      values[i] = row < rows && column < d ? tile[row * d + column] : 0;
    }
  }
  __device__ __forceinline__ void share(float (&shared)[kDepth][kRows + kPad]) const {
#pragma unroll
    for (unsigned i = 0; i < kCount; ++i)
      shared[threadIdx.x % kDepth][(i * kThreads + threadIdx.x) / kDepth] = values[i];
  }
};

// A thread's rows are two runs of four, so that a warp reads shared memory without conflicts.
__device__ __forceinline__ unsigned own_row(unsigned thread, unsigned r) {
  return r / 4 * (kTileRows / 2) + thread % kAcross * 4 + r % 4;
}
__device__ __forceinline__ unsigned own_query(unsigned thread, unsigned q) {
  return thread / kAcross * kOwnQueries + q;
}

__global__ void __launch_bounds__(kThreads, 2) multiply_tiles(Job job) {
  __shared__ __align__(16) float queries[kDepth][kTileQueries + kPad];
  __shared__ __align__(16) float rows[kDepth][kTileRows + kPad];
  const auto d = static_cast<unsigned>(job.dimensions);
  const size_t query_tiles = (job.queries.rows + kTileQueries - 1) / kTileQueries;
  const size_t first_query = blockIdx.x % query_tiles * kTileQueries, first_row = blockIdx.x / query_tiles * kTileRows;

  float dots[kOwnQueries][kOwnRows] = {};
  Slab<kTileQueries> next_queries(job.queries, first_query, d);
  Slab<kTileRows> next_rows(job.rows, first_row, d);
  next_queries.fetch(0, d);
  next_rows.fetch(0, d);
  for (unsigned start = 0; start < d; start += kRun) {
    float run[kOwnQueries][kOwnRows] = {};
    for (unsigned at = start; at < d && at < start + kRun; at += kDepth) {
      __syncthreads();
      next_queries.share(queries);
      next_rows.share(rows);
      __syncthreads();
      next_queries.fetch(at + kDepth, d);
      next_rows.fetch(at + kDepth, d);
#pragma unroll
      for (unsigned i = 0; i < kDepth; ++i) {
#pragma unroll
        for (unsigned pair = 0; pair < kOwnQueries * kOwnRows; ++pair) {
          const unsigned q = pair / kOwnRows, r = pair % kOwnRows;
          run[q][r] += queries[i][own_query(threadIdx.x, q)] * rows[i][own_row(threadIdx.x, r)];
        }
      }
    }
#pragma unroll
    for (unsigned pair = 0; pair < kOwnQueries * kOwnRows; ++pair)
      dots[pair / kOwnRows][pair % kOwnRows] += run[pair / kOwnRows][pair % kOwnRows];
  }

  unsigned unsettled = 0;  // a bit for each of the thread's pairs
#pragma unroll
  for (unsigned pair = 0; pair < kOwnQueries * kOwnRows; ++pair) {
    const size_t query = first_query + own_query(threadIdx.x, pair / kOwnRows),
                 row = first_row + own_row(threadIdx.x, pair % kOwnRows);
    if (query >= job.queries.rows || row >= job.rows.rows) continue;
    const float distance = quick_ec_from_dot(dots[pair / kOwnRows][pair % kOwnRows], job.rows.norms[row],
                                             job.queries.norms[query], static_cast<float>(job.eta));
    job.out[query * job.queries.pitch + row * job.rows.pitch] = distance;
    unsettled |= unsigned{distance < 0} << pair;
  }
  for (unsigned lanes = __ballot_sync(kAllLanes, unsettled); lanes; lanes &= lanes - 1) {
    const unsigned owner = __ffs(lanes) - 1, thread = warp() * kWarp + owner;
    for (unsigned pairs = __shfl_sync(kAllLanes, unsettled, owner); pairs; pairs &= pairs - 1) {
      const unsigned pair = __ffs(pairs) - 1;
      const size_t query = first_query + own_query(thread, pair / kOwnRows),
                   row = first_row + own_row(thread, pair % kOwnRows);
      const float distance = warp_exact(job.queries.values + query * d, job.rows.values + row * d, d,
                                        job.queries.squares[query], job.rows.squares[row], job.eta);
      if (lane() == owner) job.out[query * job.queries.pitch + row * job.rows.pitch] = distance;
    }
  }
}

}  // namespace

std::shared_ptr<void> ec_distance(const Input& a, const Input& b, double eta, Place place) {
  check_eta(eta);
  check_pair(a.columns, b.columns);
  const Queue queue(place);
  Reusable<float> spare_a, spare_b;
  const size_t count = a.rows + b.rows;
  const auto out = allocate(a.rows * b.rows * sizeof(float), place.device);
  const auto scratch = allocate(count * (sizeof(double) + sizeof(Norm<float>)) + sizeof(int), place.device);
  auto* squares = static_cast<double*>(scratch.get());
  auto* norms = reinterpret_cast<Norm<float>*>(squares + count);
  auto* unsound = reinterpret_cast<int*>(norms + count);
  queue.zero(unsound, sizeof(int));

  const Side left{plain_matrix(a, spare_a, queue).data, a.rows, squares, norms, b.rows};
  const Side right{plain_matrix(b, spare_b, queue).data, b.rows, squares + a.rows, norms + a.rows, 1};
  const Job job{a.rows <= b.rows ? left : right,
                a.rows <= b.rows ? right : left,
                a.columns,
                eta,
                static_cast<float*>(out.get()),
                unsound};
  const auto measure = [&](const Side& queries, const Side& rows) {
    queue.launch(measure_rows, divide_up(rows.rows, kWarps), kThreads,
                 Job{queries, rows, job.dimensions, eta, job.out, unsound});
  };
  const bool few = job.queries.rows <= kFewQueries;
  measure({}, job.queries);
  measure(few ? job.queries : Side{}, job.rows);
  if (!few)
    queue.launch(multiply_tiles, divide_up(job.queries.rows, kTileQueries) * divide_up(job.rows.rows, kTileRows),
                 kThreads, job);

  int bad = 0;
  queue.download(&bad, unsound, sizeof bad);
  if (bad) check_squares("a", left.squares, a.rows, queue);
  if (bad) check_squares("b", right.squares, b.rows, queue);
  return out;
}

}  // namespace sszsl::gpu
