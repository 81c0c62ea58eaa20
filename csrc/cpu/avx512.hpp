// The traits of AVX-512, with VNNI or without.
#pragma once

#include <immintrin.h>

#include <utility>

#include "cpu/kernels.hpp"

constexpr std::size_t kVectorBytes = 64, kRegisters = 32;
#include "cpu/lanes.hpp"

namespace sszsl {
namespace {

#ifdef __AVX512VNNI__
struct Codes {
  static constexpr size_t kStep = 64, kQueries = 6, kRate = 128;
  static constexpr int kOffset = kCodeZero;
  static constexpr bool kSumsFourIn16Bits = false;
  static SSZSL_INLINE Ints row(const std::uint8_t* x) { return load<Ints>(x); }
  static SSZSL_INLINE Ints query(const std::uint8_t* x) { return row(x); }
  static SSZSL_INLINE Ints dot(Ints sum, Ints x, Ints y) {
    // GCC surrounds the intrinsic with register copies, which halve its speed.
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
  }
};
#else
struct Codes {
  static constexpr size_t kStep = 128, kQueries = 4, kRate = 52;
  static constexpr int kOffset = kCodeZero;
  static constexpr bool kSumsFourIn16Bits = true;
  struct Bytes {
    __m512i first, second;
  };
  static SSZSL_INLINE Bytes row(const std::uint8_t* x) { return {load<__m512i>(x), load<__m512i>(x + 64)}; }
  static SSZSL_INLINE Bytes query(const std::uint8_t* x) { return row(x); }
  static SSZSL_INLINE Ints dot(Ints sum, Bytes x, Bytes y) {
    const __m512i fours =
        _mm512_add_epi16(_mm512_maddubs_epi16(x.first, y.first), _mm512_maddubs_epi16(x.second, y.second));
    return sum + Ints(_mm512_madd_epi16(fours, _mm512_set1_epi16(1)));
  }
};
#endif

// The masked forms of the intrinsics avoid false warnings from GCC 12's headers, and compile to the same code.
constexpr __mmask16 kAll = 0xffff;

SSZSL_INLINE Floats load_first(const float* x, size_t count) {
  return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1u << count) - 1), x);
}
SSZSL_INLINE Doubles widen(const float* x) { return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(x)); }
SSZSL_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
SSZSL_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
SSZSL_INLINE Floats root(Floats x) { return _mm512_maskz_sqrt_ps(kAll, x); }
SSZSL_INLINE unsigned not_above(Floats x, float limit) {
  return _mm512_cmp_ps_mask(x, _mm512_set1_ps(limit), _CMP_NGT_UQ);
}
SSZSL_INLINE void store_low_bytes(void* to, Ints x) { store(to, _mm512_maskz_cvtepi32_epi8(kAll, __m512i(x))); }

}  // namespace
}  // namespace sszsl

#include "cpu/body.hpp"
