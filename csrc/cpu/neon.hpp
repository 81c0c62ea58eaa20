// The traits of 64-bit Arm, with the dot-product extension or without.
#pragma once

#include <arm_neon.h>

#include <utility>

#include "cpu/kernels.hpp"

constexpr std::size_t kVectorBytes = 16, kRegisters = 32;
#include "cpu/lanes.hpp"

namespace sszsl {
namespace {

struct Codes {
  static constexpr size_t kStep = 16, kQueries = 4;
  static constexpr int kOffset = 0;
  static constexpr bool kSumsFourIn16Bits = false;
  static SSZSL_INLINE int8x16_t row(const std::uint8_t* x) { return int8x16_t(vld1q_u8(x) ^ kCodeZero); }
  static SSZSL_INLINE int8x16_t query(const std::uint8_t* x) { return int8x16_t(vld1q_u8(x)); }
#ifdef __ARM_FEATURE_DOTPROD
  static constexpr size_t kRate = 48;
  static SSZSL_INLINE Ints dot(Ints sum, int8x16_t x, int8x16_t y) { return vdotq_s32(sum, x, y); }
#else
  static constexpr size_t kRate = 12;
  static SSZSL_INLINE Ints dot(Ints sum, int8x16_t x, int8x16_t y) {
    return vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8(x), vget_low_s8(y)), x, y));
  }
#endif
};

SSZSL_INLINE Floats load_first(const float* x, size_t count) {
  return Floats{x[0], count > 1 ? x[1] : 0, count > 2 ? x[2] : 0, 0};
}
SSZSL_INLINE Doubles widen(const float* x) { return vcvt_f64_f32(load<float32x2_t>(x)); }
SSZSL_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
SSZSL_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
SSZSL_INLINE Floats root(Floats x) { return vsqrtq_f32(x); }
SSZSL_INLINE unsigned not_above(Floats x, float limit) {
  return static_cast<unsigned>(vaddvq_s32(~(x > limit) & Ints{1, 2, 4, 8}));
}
SSZSL_INLINE void store_low_bytes(void* to, Ints x) {
  using Four = std::int8_t __attribute__((vector_size(4)));
  store(to, __builtin_convertvector(x, Four));
}

}  // namespace
}  // namespace sszsl

#include "cpu/body.hpp"
