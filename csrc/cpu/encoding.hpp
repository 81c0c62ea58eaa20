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

void mix(float* x, size_t width) {
  for (size_t span = kCodeAlignment; span < width; span *= 2) {
    for (size_t first = 0; first + span < width; first += 2 * span) {
      for (size_t at = first; at < at_most(first + span, width - span); at += kLanes) {
        Floats a = load<Floats>(x + at), b = load<Floats>(x + at + span);
        mix_pair(a, b, at, span);
        store(x + at, a);
        store(x + at + span, b);
      }
    }
  }
}

SSZSL_INLINE Floats magnitude(Floats x) { return Floats(Ints(x) & 0x7fffffff); }

SSZSL_INLINE Encoding encode(const float* x, size_t width, float peak, float top, int zero, void* codes) {
  constexpr float kRounder = 0x1.8p23f;
  const float gain = code_gain(peak, top);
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
  return {fit_codes(peak, gain, width, total(long_squares), total(leans), total(misses)),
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
