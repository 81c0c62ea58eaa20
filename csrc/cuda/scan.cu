// Encodes queries, and multiplies their codes by the rows' on tensor cores.
#include "cuda/wave.cuh"

namespace sszsl::gpu {
namespace {

// One warp for each query.
__global__ void __launch_bounds__(kWarp) encode_kernel(Wave w) {
  const size_t q = blockIdx.x, d = w.table.dimensions, width = w.table.width;
  const float* query = w.queries + q * d;
  const double square = warp_product(query, query, d);
  const bool sound = square <= kLargestSquare;  // The host refuses the others afterwards.

  float* x = w.centred + q * width;
  for (size_t i = lane(); i < width; i += kWarp) x[i] = sound && i < d ? query[i] - w.table.mean[i] : 0;
  for (size_t span = kCodeAlignment; w.table.mixed && span < width; span *= 2) {
    __syncwarp();
    for (size_t i = lane(); i + span < width; i += kWarp) {
      if (!(i & span)) mix_pair(x[i], x[i + span], i, span);
    }
  }
  __syncwarp();

  float peak = 0;
  for (size_t i = lane(); i < width; i += kWarp) peak = at_least(fabsf(x[i]), peak);
  peak = warp_largest(peak);
  const float gain = code_gain(peak, 127);
  float leans = 0, misses = 0;
  int sum = 0, squares = 0;
  for (size_t i = lane(); i < width; i += kWarp) {
    const float scaled = x[i] * gain, rounded = rintf(scaled), miss = scaled - rounded;
    const int code = static_cast<int>(rounded);
    w.codes[q * width + i] = static_cast<std::int8_t>(code);
    sum += code, squares += code * code, leans += miss * rounded, misses += miss * miss;
  }
  sum = warp_sum(sum), squares = warp_sum(squares), leans = warp_sum(leans), misses = warp_sum(misses);
  if (lane()) return;

  Probe probe = float_probe(d, 1, sound ? square : 0, w.table.eta);
  probe.rounded = fit_codes(peak, gain, width, squares, leans, misses);
  probe.offset = sum * kCodeZero;
  probe.relative = code_slack(width);
  w.squares[q] = square;
  w.progress[q] = {probe, sound ? kInfinity : -kInfinity, 0, 0};
}

// Few pairs come this far, so it stays out of line.
__device__ __attribute__((noinline)) void list_if_near(Progress* progress, Listed* list, size_t capacity, uint32_t row,
                                                       float dot, Rounded<float> x, Norm<float> norm) {
  const Interval<float> bounds =
      bounds_from_codes(dot, x, norm, progress->probe, [](float value) { return sqrtf(value); });
  if (bounds.low > progress->limit) return;
  const uint32_t place = atomicAdd(&progress->listed, 1u);
  if (place < capacity) list[place] = {row, bounds.low, bounds.high};
}

// A warp takes 32 rows and 8 x kGroups queries. A lane reads 16 codes of a vector at a time, straight from global
// memory: a dot product does not care that the tensor core then meets the dimensions in another order.
template <unsigned kGroups>
__global__ void __launch_bounds__(kTile) scan_kernel(Wave w) {
  const size_t query_tiles = (w.query_count + 8 * kGroups - 1) / (8 * kGroups);
  const size_t first_query = blockIdx.x % query_tiles * 8 * kGroups, tile = w.first_tile + blockIdx.x / query_tiles;
  const unsigned g = lane() / 4, t = lane() % 4, pieces = static_cast<unsigned>(w.table.width / 16);

  // Past the end, the first row and the last query stand in, and their sums are dropped.
  uint32_t rows[4];
  const uint4* row_codes[4];
#pragma unroll
  for (unsigned r = 0; r < 4; ++r) {
    rows[r] = w.row_at(tile, warp() * kWarp + 8 * r + g);
    row_codes[r] = reinterpret_cast<const uint4*>(w.table.codes) + size_t{rows[r] == kNoRow ? 0 : rows[r]} * pieces;
  }
  const auto* query_codes = reinterpret_cast<const uint4*>(w.codes);
  const auto last_query = static_cast<unsigned>(w.query_count - 1);

  int sums[kGroups][2][4] = {};
#pragma unroll(kGroups < 4 ? 4 : 1)
  for (unsigned first = 0; first < pieces; first += 4) {
    const unsigned piece = at_most(first + t, pieces - 1);
    uint4 x[4];
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) x[r] = __ldg(row_codes[r] + piece);
#pragma unroll
    for (unsigned group = 0; group < kGroups; ++group) {
      const unsigned query = at_most(static_cast<unsigned>(first_query) + 8 * group + g, last_query);
      const uint4 y = first + t < pieces ? __ldg(query_codes + query * pieces + piece) : uint4{0, 0, 0, 0};
#pragma unroll
      for (unsigned half = 0; half < 2; ++half) {
        const uint4 upper = x[2 * half], lower = x[2 * half + 1];
        multiply_codes(sums[group][half], {upper.x, upper.y}, {lower.x, lower.y}, {y.x, y.y});
        multiply_codes(sums[group][half], {upper.z, upper.w}, {lower.z, lower.w}, {y.z, y.w});
      }
    }
  }

  Rounded<float> rounded[4];
  Norm<float> norms[4];
#pragma unroll
  for (unsigned r = 0; r < 4; ++r) {
    const uint32_t row = rows[r] == kNoRow ? 0 : rows[r];
    rounded[r] = {w.table.rounded.scale[row], w.table.rounded.length[row], w.table.rounded.error[row]};
    norms[r] = {w.table.norm.square[row], w.table.norm.inverse[row]};
  }
#pragma unroll
  for (unsigned column = 0; column < 2 * kGroups; ++column) {
    const size_t query = first_query + 8 * (column / 2) + 2 * t + column % 2;
    if (query >= w.query_count) continue;
    const Probe probe = w.progress[query].probe;
    const float limit = w.progress[query].limit;
#pragma unroll
    for (unsigned r = 0; r < 4; ++r) {
      const auto dot = static_cast<float>(sums[column / 2][r / 2][r % 2 * 2 + column % 2] - probe.offset);
      if (rows[r] == kNoRow || low_from_codes(dot, rounded[r], norms[r], probe) > limit) continue;
      list_if_near(w.progress + query, w.lists + query * w.capacity, w.capacity, rows[r], dot, rounded[r], norms[r]);
    }
  }
}

template <unsigned kGroups>
void scan_in_groups(const Wave& wave, const Queue& queue) {
  queue.launch(scan_kernel<kGroups>, divide_up(wave.query_count, 8 * kGroups) * (wave.last_tile - wave.first_tile),
               kTile, wave);
}

}  // namespace

void encode_queries(const Wave& wave, const Queue& queue) {
  queue.launch(encode_kernel, wave.query_count, kWarp, wave);
}

void scan(const Wave& wave, const Queue& queue) {
  (wave.query_count <= 8    ? scan_in_groups<1>
   : wave.query_count <= 32 ? scan_in_groups<4>
                            : scan_in_groups<8>)(wave, queue);
}

}  // namespace sszsl::gpu
