// Any processor: the compiler maps 16-byte vectors to what it has.
#include <utility>

#include "cpu/kernels.hpp"

constexpr std::size_t kVectorBytes = 16, kRegisters = 16;
#include "cpu/lanes.hpp"

namespace sszsl {
namespace {

struct Codes {
  static constexpr size_t kStep = 16, kQueries = 2, kRate = 6;
  static constexpr int kOffset = 0;
  static constexpr bool kSumsFourIn16Bits = false;
  using Shorts = std::int16_t __attribute__((vector_size(16)));
  struct Halves {
    Shorts even, odd;
  };
  template <class Unsigned, int kBits, class V>
  static SSZSL_INLINE V low_half(V x) {
    using Bits __attribute__((vector_size(16))) = Unsigned;
    return V(Bits(x) << kBits) >> kBits;
  }
  static SSZSL_INLINE Halves split(Shorts bytes) { return {low_half<std::uint16_t, 8>(bytes), bytes >> 8}; }
  static SSZSL_INLINE Halves row(const std::uint8_t* x) { return split(load<Shorts>(x) ^ std::int16_t{-0x7f80}); }
  static SSZSL_INLINE Halves query(const std::uint8_t* x) { return split(load<Shorts>(x)); }
  static SSZSL_INLINE Ints dot(Ints sum, Halves x, Halves y) {
    const auto pairs = Ints(x.even * y.even + x.odd * y.odd);
    return sum + low_half<std::uint32_t, 16>(pairs) + (pairs >> 16);
  }
};

SSZSL_INLINE Floats load_first(const float* x, size_t count) {
  return Floats{x[0], count > 1 ? x[1] : 0, count > 2 ? x[2] : 0, 0};
}
SSZSL_INLINE Doubles widen(const float* x) { return Doubles{x[0], x[1]}; }
template <class V>
SSZSL_INLINE V multiply_add(V a, V b, V c) {
  return a * b + c;
}
SSZSL_INLINE Floats root(Floats x) {
  return Floats{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}
SSZSL_INLINE unsigned not_above(Floats x, float limit) {
  return static_cast<unsigned>(total(~(x > limit) & Ints{1, 2, 4, 8}));
}
SSZSL_INLINE void store_low_bytes(void* to, Ints x) {
  using Four = std::int8_t __attribute__((vector_size(4)));
  store(to, __builtin_convertvector(x, Four));
}

}  // namespace
}  // namespace sszsl

#include "cpu/body.hpp"

namespace sszsl {
extern const Kernels kPortable = make_kernels("portable");
}
