// The kernels, written once. A unit includes this after lanes.hpp and its traits:
//
//   kRegisters                vector registers
//   Codes                     how to multiply unsigned row codes by signed query codes
//   load_first(x, count)      fewer floats than a vector holds, then zeros
//   widen(x)                  half a vector of floats, as doubles
//   multiply_add(a, b, c)     a * b + c
//   root(x)                   square roots
//   not_above(x, limit)       a bit for each lane that is within the limit or NaN
//   store_low_bytes(to, x)    the low byte of each lane
#pragma once

#include "cpu/encoding.hpp"
#include "cpu/products.hpp"
#include "cpu/sieves.hpp"

namespace sszsl {
namespace {

constexpr Kernels make_kernels(const char* name) {
  return {name,
          kLanes,
          Codes::kRate,
          product<CodeDots>,
          product<RealSums<float, Floats, false>, true>,
          product<RealSums<float, Floats, true>>,
          exact_product<RealSums<double, Doubles, false>>,
          exact_product<RealSums<double, Doubles, true>>,
          exact_square,
          sift_prefix,
          sift_codes,
          sift_dots,
          sift_gaps,
          near_kth,
          finish,
          invert,
          centre,
          mix,
          encode_row,
          encode_query};
}

}  // namespace
}  // namespace sszsl
