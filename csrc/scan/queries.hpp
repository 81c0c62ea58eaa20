// Queries, checked and encoded for a scan.
#pragma once

#include <vector>

#include "store/store.hpp"

namespace sszsl {

// The sums that a scan may use. Each costs more than the last, and bounds the distance more tightly.
enum Level { kPrefixCodes, kWholeCodes, kDots, kGaps, kExact, kLevels };

struct Query {
  const float* vector;
  double square;
  const void* codes[2];  // by Part
  Probe probes[2];
  Probe float_probe;
};

class Queries {
 public:
  // Takes rows `first` to `last` of `all`. They get the codes for `level` and above.
  void prepare(const Kernels& cpu, const Store& store, Matrix all, std::size_t first, std::size_t last, Level level);

  std::size_t size() const { return queries_.size(); }
  const Query& operator[](std::size_t i) const { return queries_[i]; }

 private:
  std::vector<Query> queries_;
  Buffer codes_[2];
};

}  // namespace sszsl
