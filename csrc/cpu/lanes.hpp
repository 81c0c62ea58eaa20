// Vector types of the width that the including unit sets in kVectorBytes, and what every instruction set does alike.
#pragma once

namespace sszsl {
namespace {

using std::size_t;

constexpr size_t kLanes = kVectorBytes / 4;
using Floats = float __attribute__((vector_size(kVectorBytes)));
using Doubles = double __attribute__((vector_size(kVectorBytes)));
using Ints = std::int32_t __attribute__((vector_size(kVectorBytes)));

#define SSZSL_INLINE inline __attribute__((always_inline))

template <class V>
SSZSL_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
SSZSL_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

constexpr size_t round_up(size_t n, size_t step) { return (n + step - 1) / step * step; }

template <size_t... I>
SSZSL_INLINE Ints count_up(std::index_sequence<I...>) {
  return Ints{I...};
}
SSZSL_INLINE Ints lane_numbers() { return count_up(std::make_index_sequence<kLanes>{}); }

template <class V>
constexpr size_t kCount = sizeof(V) / sizeof(V{}[0]);

// Combines the upper half of a vector with the lower, until N lanes are left.
template <size_t N, class V, class Combine, size_t... I>
SSZSL_INLINE auto fold(V v, Combine combine, std::index_sequence<I...>) {
  if constexpr (kCount<V> == N) {
    return v;
  } else {
    const auto half = combine(__builtin_shufflevector(v, v, I...), __builtin_shufflevector(v, v, I + sizeof...(I)...));
    return fold<N>(half, combine, std::make_index_sequence<sizeof...(I) / 2>{});
  }
}
template <size_t N, class V, class Combine>
SSZSL_INLINE auto fold(V v, Combine combine) {
  return fold<N>(v, combine, std::make_index_sequence<kCount<V> / 2>{});
}

constexpr auto kAdd = [](auto a, auto b) { return a + b; };

template <class V>
SSZSL_INLINE auto total(V v) {
  const auto pair = fold<2>(v, kAdd);
  return pair[0] + pair[1];
}

SSZSL_INLINE float largest(Floats v) {
  const auto pair = fold<2>(v, [](auto a, auto b) { return at_least(a, b); });
  return at_least<float>(pair[0], pair[1]);
}

// In each group of four lanes, picks lanes A, B, C and D of `a` (0 to 3) and `b` (4 to 7).
template <size_t A, size_t B, size_t C, size_t D>
constexpr size_t picked(size_t lane) {
  const size_t pick = lane % 4 == 0 ? A : lane % 4 == 1 ? B : lane % 4 == 2 ? C : D;
  return lane / 4 * 4 + pick % 4 + pick / 4 * kLanes;
}
template <size_t A, size_t B, size_t C, size_t D, class V, size_t... I>
SSZSL_INLINE V pick(V a, V b, std::index_sequence<I...>) {
  return __builtin_shufflevector(a, b, picked<A, B, C, D>(I)...);
}
template <size_t A, size_t B, size_t C, size_t D, class V>
SSZSL_INLINE V pick(V a, V b) {
  return pick<A, B, C, D>(a, b, std::make_index_sequence<kLanes>{});
}

// The totals of four vectors, each added up in the same order.
template <class V>
SSZSL_INLINE auto totals(V a, V b, V c, V d) {
  if constexpr (kCount<V> == kLanes) {
    const V ab = pick<0, 4, 1, 5>(a, b) + pick<2, 6, 3, 7>(a, b), cd = pick<0, 4, 1, 5>(c, d) + pick<2, 6, 3, 7>(c, d);
    return fold<4>(pick<0, 1, 4, 5>(ab, cd) + pick<2, 3, 6, 7>(ab, cd), kAdd);
  } else {
    struct Four {
      double lane[4];
    };
    return Four{{total(a), total(b), total(c), total(d)}};
  }
}

}  // namespace
}  // namespace sszsl
