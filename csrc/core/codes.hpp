// How a vector becomes codes, for every back end. Saved codes depend on this, so it is part of the file format.
#pragma once

#include "core/formula.hpp"

namespace sszsl {

constexpr std::size_t kCodeAlignment = 16;  // a row has a multiple of this many codes
constexpr std::uint8_t kCodeZero = 128;  // rows' codes are stored unsigned, and queries' signed

// Mixing is a Walsh-Hadamard transform across runs of 16 values, which spreads a few large values over many. For each
// span from 16 up, by doubling, it turns every pair (at, at + span) where `at` lacks the span's bit and both exist.
template <class T>
SSZSL_SHARED void mix_pair(T& first, T& second, std::size_t at, std::size_t span) {
  constexpr std::uint64_t kFlips = 0x9e3779b97f4a7c15;  // keep a constant vector from piling up in one run
  const bool flipped = span == kCodeAlignment && (kFlips >> (at / kCodeAlignment / 2 % 64) & 1);
  const T a = first * 0.70710678f, b = second * (flipped ? -0.70710678f : 0.70710678f);
  first = a + b;
  second = a - b;
}

// What turns the value `peak` into the code `top`. A vector so faint that this might overflow gets codes of 0.
SSZSL_SHARED float code_gain(float peak, float top) { return peak > 1e-18f ? top / peak : 0; }

// With a miss being value x gain - code, the sums are of code^2, miss x code and miss^2. The scale is refitted by least
// squares, which leaves the residue at right angles to the codes.
SSZSL_SHARED Rounded<float> fit_codes(float peak, float gain, std::size_t width, double squares, double leans,
                                      double misses) {
  if (gain == 0) return {0, 0, static_cast<float>(2 * peak * __builtin_sqrt(static_cast<double>(width)))};
  const double step = 1.0 / gain, scale = (1 + leans / squares) * step;
  return {static_cast<float>(scale), static_cast<float>(scale * __builtin_sqrt(squares)),
          static_cast<float>(__builtin_sqrt(misses) * step * 1.002)};
}

}  // namespace sszsl
