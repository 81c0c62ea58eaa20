// Queries, checked and encoded for a scan.
#pragma once

#include <vector>

#include "store/store.hpp"

namespace sszsl {

struct Query {
  const float* vector;
  double square;
  const void* codes[2];  // by Part
  Probe probes[2];
  Probe float_probe;
};

class Queries {
 public:
  // Takes rows `first` to `last` of `all`. Their prefixes are encoded only `with_prefix`.
  void prepare(const Kernels& cpu, const Store& store, Matrix all, std::size_t first, std::size_t last,
               bool with_prefix);

  std::size_t size() const { return queries_.size(); }
  const Query& operator[](std::size_t i) const { return queries_[i]; }

 private:
  std::vector<Query> queries_;
  Buffer codes_[2];
};

}  // namespace sszsl
