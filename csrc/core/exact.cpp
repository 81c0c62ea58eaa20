#include "core/exact.hpp"

#include <algorithm>

namespace sszsl {

void exact_distances(const Kernels& cpu, const ExactRows& table, const float* query, double square,
                     const std::uint32_t* rows, std::size_t count, float* out, const double* dots) {
  constexpr std::size_t kBatch = 128;
  double sums[kBatch];
  std::uint32_t near[kBatch], places[kBatch];
  const void* queries = query;
  const auto product = [&](const std::uint32_t* list, std::size_t size) {
    return Product{&queries, 1, table.vectors, table.dimensions * 4, list, size, table.dimensions, sums, kBatch};
  };
  for (std::size_t first = 0; first < count; first += kBatch) {
    const std::size_t size = std::min(kBatch, count - first);
    if (!dots) cpu.exact_dots(product(rows + first, size));
    std::size_t cancelled = 0;
    for (std::uint32_t i = 0; i < size; ++i) {
      const double dot = dots ? dots[first + i] : sums[i], other = table.squares[rows[first + i]];
      out[first + i] = ec_from_dot(dot, square, other, table.eta);
      if (!cancels(dot, square, other)) continue;
      near[cancelled] = rows[first + i];
      places[cancelled++] = i;
    }
    if (cancelled) cpu.exact_gaps(product(near, cancelled));
    for (std::size_t i = 0; i < cancelled; ++i) {
      out[first + places[i]] = ec_from_gap(sums[i], square, table.squares[near[i]], table.eta);
    }
  }
}

}  // namespace sszsl
