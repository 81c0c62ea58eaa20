// What each instruction set provides. The bodies are in body.hpp, which each set's unit compiles with its own traits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/codes.hpp"

namespace sszsl {

// Kernels work in whole vectors, so they may touch this many bytes past the end of codes, terms and sums. They never
// read past a row of floats.
constexpr std::size_t kOverrun = 128;

// One sum for each pair of a query and a row. A pair's sum does not depend on the other pairs.
struct Product {
  const void* const* queries;
  std::size_t query_count;
  const void* table;
  std::size_t stride;  // bytes from one row to the next
  const std::uint32_t* rows;  // which rows of the table; null for the first `row_count`
  std::size_t row_count;
  std::size_t dimensions;
  void* sums;  // [query][row]
  std::size_t pitch;  // sums from one query to the next; at least `row_count` rounded up to 4
  bool cached = false;  // whether the rows were read a moment ago; prefetching them would only cost loads
  float* squares = nullptr;  // `dots` also writes each row's dot product with itself here
};

struct RowTerms {
  Rounded<const float*> rounded;
  Norm<const float*> norm;
};

// Finds the rows of one query's sums whose lower bound is within `limit`.
struct Sieve {
  const void* sums;
  RowTerms terms;
  std::size_t count;
  const Probe* probe;
  std::size_t k;
  float limit;  // if infinite, it is lowered to a distance that k of these rows are within
  std::uint32_t* kept;  // positions among the sums
  float *low, *high;  // by position; not filled from a prefix
};

// Turns one query's dot products into distances. See quick_ec_from_dot().
struct Finish {
  const float* dots;
  const float* gaps;  // null, or used for the pairs that the dot product does not settle
  Norm<const float*> rows;
  std::size_t count;
  Norm<float> query;
  float eta;
  float* distances;
};

struct Encoding {
  Rounded<float> rounded;
  std::int32_t offset;
};

struct Kernels {
  const char* name;
  std::size_t lanes;  // floats in a vector
  std::size_t code_rate;  // codes multiplied in a cycle, roughly

  void (*code_dots)(const Product&);  // codes -> int32
  void (*dots)(const Product&);  // floats -> float
  void (*gaps)(const Product&);
  void (*exact_dots)(const Product&);  // floats -> double
  void (*exact_gaps)(const Product&);
  double (*exact_square)(const float* x, std::size_t dimensions);

  // These return how many rows they kept.
  std::size_t (*sift_prefix)(Sieve&);
  std::size_t (*sift_codes)(Sieve&);
  std::size_t (*sift_dots)(Sieve&);
  std::size_t (*sift_gaps)(Sieve&);
  // A value that k of these are within, and not many more.
  float (*near_kth)(const float* values, std::size_t count, std::size_t k);
  // Returns how many pairs it left unsettled.
  std::size_t (*finish)(const Finish&);
  void (*invert)(const float* squares, std::size_t count, float* inverses);

  // `out` gets x - mean, then zeros up to a multiple of kOverrun values.
  void (*centre)(const float* x, const float* mean, std::size_t dimensions, float* out);
  // See mix_pair().
  void (*mix)(float* x, std::size_t width);
  Encoding (*encode_row)(const float* x, std::size_t width, void* codes);
  // Reads and writes up to a multiple of kOverrun values.
  Encoding (*encode_query)(const float* x, std::size_t width, void* codes);
};

const Kernels& kernels();
// Switches the whole process to the named set, for tests.
void use_instruction_set(const char* name);

}  // namespace sszsl
