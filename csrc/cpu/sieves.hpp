// From sums to bounds and distances.
#pragma once

namespace sszsl {
namespace {

// One bit for each lane that holds one of the `left` remaining values.
SSZSL_INLINE unsigned present(size_t left) { return (1u << at_most(left, kLanes)) - 1; }

SSZSL_INLINE size_t list_bits(std::uint64_t bits, size_t first, std::uint32_t* list, size_t count) {
  for (; bits; bits &= bits - 1) list[count++] = static_cast<std::uint32_t>(first + __builtin_ctzll(bits));
  return count;
}

// Lists the positions at which `test` sets a bit. Taking 64 at once saves most of the mispredicted branches.
template <class Test>
SSZSL_INLINE size_t list_where(size_t count, std::uint32_t* list, Test test) {
  size_t listed = 0, at = 0;
  for (; at + 64 <= count; at += 64) {
    std::uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 64; i += kLanes) bits |= std::uint64_t{test(at + i)} << i;
    listed = list_bits(bits, at, list, listed);
  }
  for (; at < count; at += kLanes) listed = list_bits(test(at) & present(count - at), at, list, listed);
  return listed;
}

SSZSL_INLINE Norm<Floats> norms_at(const Norm<const float*>& norm, size_t at) {
  return {load<Floats>(norm.square + at), load<Floats>(norm.inverse + at)};
}

SSZSL_INLINE Rounded<Floats> rounded_at(const Rounded<const float*>& x, size_t at) {
  return {load<Floats>(x.scale + at), load<Floats>(x.length + at), load<Floats>(x.error + at)};
}

SSZSL_INLINE Floats sums_at(const Sieve& s, size_t at) { return load<Floats>(static_cast<const float*>(s.sums) + at); }

SSZSL_INLINE Floats code_dots_at(const Sieve& s, const Probe& q, size_t at) {
  using Wrapping = std::uint32_t __attribute__((vector_size(kVectorBytes)));  // lanes past the end hold anything
  const auto sums = load<Wrapping>(static_cast<const std::int32_t*>(s.sums) + at);
  return __builtin_convertvector(Ints(sums - static_cast<std::uint32_t>(q.offset)), Floats);
}

// For a small k: the k-th smallest of the minima of 16 buckets.
float kth_of_buckets(const float* values, size_t count, size_t k) {
  constexpr size_t kBuckets = 16;
  const Floats endless = Floats{} + kInfinity;
  Floats minima[kBuckets / kLanes], result = endless;
  for (size_t b = 0; b < kBuckets; b += kLanes) {
    Floats least = endless;
    for (size_t at = b; at < count; at += kBuckets) {
      least =
          at_most(lane_numbers() < static_cast<std::int32_t>(count - at) ? load<Floats>(values + at) : endless, least);
    }
    minima[b / kLanes] = least;
  }
  for (const Floats& least : minima) {
    Ints rank = {};
    for (size_t i = 0; i < kBuckets; ++i) rank -= least >= reinterpret_cast<const float*>(minima)[i];
    result = at_most(rank >= static_cast<std::int32_t>(k) ? least : endless, result);
  }
  return -largest(-result);
}

// Otherwise by bisection, on the bits: they sort as the values do, and cover any range in 31 steps.
float near_kth(const float* values, size_t count, size_t k) {
  if (count < k) return kInfinity;
  if (k <= 8) return kth_of_buckets(values, count, k);
  const auto each = [&](auto use) __attribute__((always_inline)) {
    size_t at = 0;
    for (; at + kLanes <= count; at += kLanes) use(load<Ints>(values + at), Ints{} - 1);
    if (at < count) use(load<Ints>(values + at), lane_numbers() < static_cast<std::int32_t>(count - at));
  };
  Floats least = Floats{} + kInfinity, most = {};
  each([&](Ints bits, Ints valid) {
    least = valid ? at_most(Floats(bits), least) : least;
    most = valid ? at_least(Floats(bits), most) : most;
  });
  float result = kInfinity;
  const float ends[] = {at_least(-largest(-least), 0.0f), largest(most)};
  for (std::int64_t low = load<std::int32_t>(ends), high = load<std::int32_t>(ends + 1); low <= high;) {
    const auto middle = static_cast<std::int32_t>((low + high) / 2);
    Ints counts = {};
    each([&](Ints bits, Ints valid) { counts -= (Floats(bits) <= load<float>(&middle)) & valid; });
    const auto within = static_cast<size_t>(total(counts));
    if (within >= k) result = load<float>(&middle);
    if (within >= k && within <= k + k / 32) break;
    (within < k ? low : high) = within < k ? middle + 1 : middle - 1;
  }
  return result;
}

// `may_pass` is a cheap first test, which spares most rows `bounds`.
template <class MayPass, class Bounds>
SSZSL_INLINE size_t sift(Sieve& given, MayPass may_pass, Bounds bounds) {
  const Sieve s = given;
  const Probe q = *s.probe;
  const auto keep_bounds = [&](size_t at) __attribute__((always_inline)) {
    const Interval<Floats> found = bounds(s, q, at);
    store(s.low + at, found.low);
    store(s.high + at, found.high);
    return found.low;
  };
  if (s.limit < kInfinity) {
    return list_where(s.count, s.kept, [&](size_t at) __attribute__((always_inline)) {
      return may_pass(s, q, at) ? not_above(keep_bounds(at), s.limit) : 0;
    });
  }
  for (size_t at = 0; at < s.count; at += kLanes) keep_bounds(at);
  const float limit = given.limit = near_kth(s.high, s.count, s.k);
  return list_where(s.count, s.kept, [&](size_t at) { return not_above(load<Floats>(s.low + at), limit); });
}

constexpr auto kCodesMayPass = [](const Sieve& s, const Probe& q, size_t at) __attribute__((always_inline)) {
  const Floats low =
      low_from_codes(code_dots_at(s, q, at), rounded_at(s.terms.rounded, at), norms_at(s.terms.norm, at), q);
  return not_above(low, s.limit);
};
constexpr auto kAllMayPass = [](const Sieve&, const Probe&, size_t) { return true; };

size_t sift_prefix(Sieve& given) {
  const Sieve s = given;
  const Probe q = *s.probe;
  return list_where(s.count, s.kept, [&](size_t at) __attribute__((always_inline)) { return kCodesMayPass(s, q, at); });
}

size_t sift_codes(Sieve& sieve) {
  return sift(sieve, kCodesMayPass, [](const Sieve& s, const Probe& q, size_t at) __attribute__((always_inline)) {
    return bounds_from_codes(code_dots_at(s, q, at), rounded_at(s.terms.rounded, at), norms_at(s.terms.norm, at), q,
                             [](Floats x) { return root(x); });
  });
}

size_t sift_dots(Sieve& sieve) {
  return sift(sieve, kAllMayPass, [](const Sieve& s, const Probe& q, size_t at) __attribute__((always_inline)) {
    return bounds_from_dot(sums_at(s, at), norms_at(s.terms.norm, at), q);
  });
}

size_t sift_gaps(Sieve& sieve) {
  return sift(sieve, kAllMayPass, [](const Sieve& s, const Probe& q, size_t at) __attribute__((always_inline)) {
    return bounds_from_gap(sums_at(s, at), norms_at(s.terms.norm, at), q);
  });
}

size_t finish(const Finish& given) {
  const Finish f = given;
  size_t unsettled = 0;
  for (size_t at = 0; at < f.count; at += kLanes) {
    const Floats dots = load<Floats>(f.dots + at);
    const Norm<Floats> rows = norms_at(f.rows, at);
    Floats found = quick_ec_from_dot(dots, rows, f.query, f.eta);
    if (f.gaps) found = found < 0 ? quick_ec_from_gap(load<Floats>(f.gaps + at), dots, rows, f.query, f.eta) : found;
    store(f.distances + at, found);
    unsettled += static_cast<size_t>(__builtin_popcount(not_above(found, -1) & present(f.count - at)));
  }
  return unsettled;
}

// As norm_of(), except that a square of 0 may have underflowed here, and so is unknown too.
void invert(const float* squares, size_t count, float* inverses) {
  for (size_t at = 0; at < count; at += kLanes) {
    const Floats square = load<Floats>(squares + at);
    store<Floats>(inverses + at, square >= kUnderflow ? 1 / root(square) : Floats{} + __builtin_nanf(""));
  }
}

}  // namespace
}  // namespace sszsl
