// From floats to integer codes.
#pragma once

namespace sszsl {
namespace {

void centre(const float* x, const float* mean, size_t dimensions, float* out) {
  size_t at = 0;
  for (; at + kLanes <= dimensions; at += kLanes) store(out + at, load<Floats>(x + at) - load<Floats>(mean + at));
  if (const size_t left = dimensions - at) {
    store(out + at, load_first(x + at, left) - load_first(mean + at, left));
    at += kLanes;
  }
  for (; at % kOverrun; at += kLanes) store(out + at, Floats{});
}

// A Walsh-Hadamard transform across runs of 16 values, which skips the pairs that a short vector lacks. Saved codes
// depend on it, so it is part of the file format.
void mix(float* x, size_t width) {
  constexpr size_t kRun = kCodeAlignment;
  constexpr std::uint64_t kFlips = 0x9e3779b97f4a7c15;  // keep a constant vector from piling up in one run
  for (size_t span = kRun; span < width; span *= 2) {
    for (size_t first = 0; first + span < width; first += 2 * span) {
      for (size_t at = first; at < at_most(first + span, width - span); at += kLanes) {
        const float half = 0.70710678f, sign = span == kRun && (kFlips >> (at / kRun / 2 % 64) & 1) ? -half : half;
        const Floats a = load<Floats>(x + at) * half, b = load<Floats>(x + at + span) * sign;
        store(x + at, a + b);
        store(x + at + span, a - b);
      }
    }
  }
}

SSZSL_INLINE Floats magnitude(Floats x) { return Floats(Ints(x) & 0x7fffffff); }

// `peak` becomes the code `top`. The scale is then refitted by least squares, which leaves the residue at right angles.
SSZSL_INLINE Encoding encode(const float* x, size_t width, float peak, float top, int zero, void* codes) {
  constexpr float kFaintest = 1e-18f, kRounder = 0x1.8p23f;
  const bool faint = !(peak > kFaintest);
  const float gain = faint ? 0 : top / peak;
  Floats sums = {}, misses = {}, leans = {}, squares = {};
  Doubles long_squares = {};
  for (size_t first = 0; first < width; first += 1024 * kLanes) {  // within which `squares` stays exact
    squares = Floats{};
    for (size_t at = first; at < at_most(first + 1024 * kLanes, width); at += kLanes) {
      const Floats scaled = load<Floats>(x + at) * gain, shifted = scaled + kRounder, code = shifted - kRounder;
      store_low_bytes(static_cast<char*>(codes) + at, Ints(shifted) + zero);
      sums += code;
      squares = multiply_add(code, code, squares);
      misses = multiply_add(scaled - code, scaled - code, misses);
      leans = multiply_add(scaled - code, code, leans);
    }
    const auto* halves = reinterpret_cast<const float*>(&squares);
    long_squares += widen(halves) + widen(halves + kLanes / 2);
  }
  if (faint) return {{0, 0, 2 * peak * __builtin_sqrtf(static_cast<float>(width))}, 0};
  const double square = total(long_squares), scale = (1 + total(leans) / square) / gain;
  const float error = __builtin_sqrtf(total(misses)) / gain * 1.002f;
  return {{static_cast<float>(scale), static_cast<float>(scale * __builtin_sqrt(square)), error},
          static_cast<std::int32_t>(total(sums)) * Codes::kOffset};
}

SSZSL_INLINE float peak_of(const float* x, size_t width) {
  Floats peak = {};
  for (size_t at = 0; at < width; at += kLanes) peak = at_least(magnitude(load<Floats>(x + at)), peak);
  return largest(peak);
}

Encoding encode_row(const float* x, size_t width, void* codes) {
  return encode(x, width, peak_of(x, width), 127, kCodeZero, codes);
}

Encoding encode_query(const float* x, size_t width, void* codes) {
  width = round_up(width, kOverrun);
  if constexpr (!Codes::kSumsFourIn16Bits) return encode(x, width, peak_of(x, width), 127, 0, codes);
  // Four products of a row's code (up to 255) share 16 bits, so the query's four codes of one sign may total 128.
  Floats peak = {};
  for (size_t first = 0; first < width; first += Codes::kStep) {
    for (size_t at = first; at < first + Codes::kStep / 2; at += kLanes) {
      const Floats a = load<Floats>(x + at), b = load<Floats>(x + at + Codes::kStep / 2);
      const Floats sum = a + b, mass = magnitude(a) + magnitude(b);
      peak = at_least(mass + pick<1, 0, 3, 2>(mass, mass) + magnitude(sum + pick<1, 0, 3, 2>(sum, sum)), peak);
    }
  }
  return encode(x, width, largest(peak) / 2, 126, 0, codes);  // rounding adds up to 2
}

}  // namespace
}  // namespace sszsl
