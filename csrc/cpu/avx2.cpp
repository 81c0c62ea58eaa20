// AVX2 with FMA.
#include <immintrin.h>

#include <utility>

#include "cpu/kernels.hpp"

constexpr std::size_t kVectorBytes = 32, kRegisters = 16;
#include "cpu/lanes.hpp"

namespace sszsl {
namespace {

// Two vectors' products are added in 16 bits before they are widened, which saves a quarter of the multiplications.
struct Codes {
  static constexpr size_t kStep = 64, kQueries = 2, kRate = 40;
  static constexpr int kOffset = kCodeZero;
  static constexpr bool kSumsFourIn16Bits = true;
  struct Bytes {
    __m256i first, second;
  };
  static SSZSL_INLINE Bytes row(const std::uint8_t* x) { return {load<__m256i>(x), load<__m256i>(x + 32)}; }
  static SSZSL_INLINE Bytes query(const std::uint8_t* x) { return row(x); }
  static SSZSL_INLINE Ints dot(Ints sum, Bytes x, Bytes y) {
    const __m256i fours =
        _mm256_add_epi16(_mm256_maddubs_epi16(x.first, y.first), _mm256_maddubs_epi16(x.second, y.second));
    return sum + Ints(_mm256_madd_epi16(fours, _mm256_set1_epi16(1)));
  }
};

SSZSL_INLINE Floats load_first(const float* x, size_t count) {
  return _mm256_maskload_ps(x, __m256i(lane_numbers() < static_cast<std::int32_t>(count)));
}
SSZSL_INLINE Doubles widen(const float* x) { return _mm256_cvtps_pd(_mm_loadu_ps(x)); }
SSZSL_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
SSZSL_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
SSZSL_INLINE Floats root(Floats x) { return _mm256_sqrt_ps(x); }
SSZSL_INLINE unsigned not_above(Floats x, float limit) {
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(x, _mm256_set1_ps(limit), _CMP_NGT_UQ)));
}
SSZSL_INLINE void store_low_bytes(void* to, Ints x) {
  const __m256i quads = _mm256_shuffle_epi8(__m256i(x), _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(quads), _mm256_extracti128_si256(quads, 1)));
}

}  // namespace
}  // namespace sszsl

#include "cpu/body.hpp"

namespace sszsl {
extern const Kernels kAvx2 = make_kernels("avx2");
}
