// Turns vectors into the integer codes that a scan reads.
#pragma once

#include <vector>

#include "cpu/kernels.hpp"
#include "sszsl/sszsl.hpp"

namespace sszsl {

// A row has two sets of codes: all of it, and optionally a short prefix, which is its shadow on the principal axes.
enum Part { kPrefix, kWhole };

// Any settings give right answers. Those that fit() finds make the bounds tight.
struct Coder {
  static constexpr std::size_t kPrefixStep = 64, kLongestPrefix = 256;

  std::size_t dimensions = 0;
  std::vector<float> mean;
  std::vector<float> axes;  // orthonormal rows, scaled a hair under 1 so that no rounding lengthens a vector
  bool mixed = false;

  // `sample` is a few thousand of the `total` rows.
  static Coder fit(std::vector<float> sample, std::size_t dimensions, std::size_t total, unsigned threads);

  // The codes in a row.
  std::size_t width(Part part) const;

  // Where the codes of each vector go, for one part.
  struct Output {
    char* codes;  // null skips the part
    std::size_t stride;
    Encoding* encodings;
  };
  static constexpr std::size_t kBatch = 12;  // the most vectors in one call
  void encode(const Kernels& cpu, Matrix vectors, bool queries, const Output (&parts)[2]) const;

  // Encodes what is left of a query once `scale` x its whole codes are taken away.
  Encoding encode_residue(const Kernels& cpu, const float* query, const void* codes, float scale, char* residue) const;

  // The query's side of the bound on one part's codes, from its float_probe() and its encodings.
  Probe probe(Part part, Probe probe, const Encoding& encoding, const Encoding& whole) const;
};

}  // namespace sszsl
