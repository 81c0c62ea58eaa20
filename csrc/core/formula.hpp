// The EC formula and its bounds, for every back end. docs/methods.md derives them.
//
// Functions here have internal linkage, so that the linker never hands one instruction set's copy to another. In the
// templates, T is a float or a vector of floats.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define SSZSL_SHARED static __host__ __device__ __forceinline__
#else
#define SSZSL_SHARED static inline __attribute__((always_inline))
#endif

namespace sszsl {

constexpr double kLargestSquare = 1.6e37;  // of a vector's norm; every distance and bound then fits in a float
constexpr float kUlp = 0x1p-24f;
constexpr float kUnderflow = 1e-32f;  // more than a sum of squares can lose to underflow, even if flushed to zero
constexpr float kInfinity = __builtin_huge_valf();

// ---- Exact values, from sums in double precision. `a2` and `b2` are squared norms, and a gap is |a - b|^2.

// Whether |a|^2 + |b|^2 - 2ab loses so many digits that the gap must be summed directly.
SSZSL_SHARED bool cancels(double dot, double a2, double b2) { return (a2 + b2 - 2 * dot) * 256 < a2 + b2; }

SSZSL_SHARED float ec_from_dot(double dot, double a2, double b2, double eta) {
  const double cosine = a2 * b2 > 0 ? dot / __builtin_sqrt(a2 * b2) : 0;
  return static_cast<float>((1 - eta * (cosine < 1 ? cosine : 1)) * (a2 + b2 - 2 * dot));
}

// For pairs that cancel; neither vector is then zero.
SSZSL_SHARED float ec_from_gap(double gap, double a2, double b2, double eta) {
  const double a = __builtin_sqrt(a2), b = __builtin_sqrt(b2), turn = (gap - (a - b) * (a - b)) / (2 * a * b);
  return static_cast<float>((1 - eta + eta * (turn > 0 ? turn : 0)) * gap);
}

// ---- Bounds, in single precision.

// Both return `limit` where `x` is NaN.
template <class T>
SSZSL_SHARED T at_least(T x, T limit) {
  return x > limit ? x : limit;
}
template <class T>
SSZSL_SHARED T at_most(T x, T limit) {
  return x < limit ? x : limit;
}

// `inverse` is 0 for a zero vector, whose cosines are 0, and NaN for one so short that they are unknown.
template <class T>
struct Norm {
  T square, inverse;
};

SSZSL_SHARED Norm<float> norm_of(double square) {
  const float unknown = __builtin_nanf(""), inverse = square > 0 ? static_cast<float>(1 / __builtin_sqrt(square)) : 0;
  return {static_cast<float>(square), square > 0 && square < kUnderflow ? unknown : inverse};
}

// A centred vector as `scale` x integer codes, which is `length` long. What rounding left out is at right angles to
// that, and at most `error` long.
template <class T>
struct Rounded {
  T scale, length, error;
};

// A query's side of the bounds.
struct Probe {
  Norm<float> norm;
  Rounded<float> rounded;
  std::int32_t offset;  // what a kernel's integer sums exceed the codes' dot product by
  float relative, absolute;  // the slack that covers floating-point rounding
  float eta, least_factor;  // 1 - eta, rounded only once
};

// The slack on a gap from codes, as a share of the two squared lengths.
SSZSL_SHARED float code_slack(std::size_t dimensions) {
  const auto d = static_cast<float>(dimensions);
  return (256 + d / 4) * (1 + d / 4096) * kUlp;
}

// The relative error of a float sum whose terms are dealt out to `lanes` running totals.
SSZSL_SHARED float sum_slack(std::size_t dimensions, std::size_t lanes) {
  return static_cast<float>(dimensions / lanes + 32) * kUlp;
}

// For a bound on float sums. One on codes sets `rounded`, `offset` and `relative` too.
SSZSL_SHARED Probe float_probe(std::size_t dimensions, std::size_t lanes, double square, double eta) {
  return {norm_of(square),
          {},
          0,
          sum_slack(dimensions, lanes),
          4 * kUnderflow,
          static_cast<float>(eta),
          static_cast<float>(1 - eta)};
}

template <class T>
struct Interval {
  T low, high;
};

template <class T>
SSZSL_SHARED T ec_low(T gap_low, T cosine_high, const Probe& q) {
  return gap_low * at_least<T>(1 - q.eta * cosine_high, T{} + q.least_factor);
}

template <class T>
SSZSL_SHARED T ec_high(T gap_high, T cosine_low, const Probe& q) {
  return gap_high * at_most<T>(1 - q.eta * cosine_low, T{} + (1 + q.eta));
}

// The law of cosines, erring upward for side = 1 and downward for -1.
template <class T>
SSZSL_SHARED T cosine_bound(T gap, const Norm<T>& row, const Probe& q, float side) {
  const float widen = 1 + side * 32 * kUlp;
  return (row.square * widen + (q.norm.square * widen + side * kUnderflow) - gap) * row.inverse * (q.norm.inverse / 2);
}

template <class T>
SSZSL_SHARED Interval<T> ec_between(T low, T high, const Norm<T>& row, const Probe& q) {
  return {ec_low(low, cosine_bound(low, row, q, 1), q), ec_high(high, cosine_bound(high, row, q, -1), q)};
}

// A lower bound from the codes' dot product. It is the cheapest, and runs on every pair.
template <class T>
SSZSL_SHARED T low_from_codes(T dot, const Rounded<T>& x, const Norm<T>& row, const Probe& q) {
  const Rounded<float>& y = q.rounded;
  const float keep = 1 - q.relative;
  const T gap = x.length * (x.length * keep - 2 * y.error) + (y.length * y.length * keep - q.absolute) -
                x.error * (2 * y.length) - dot * x.scale * (2 * y.scale);
  return ec_low(gap, cosine_bound(gap, row, q, 1), q);
}

// Both bounds, and tighter for near pairs: a residue meets only the part of the other vector that is not its own.
template <class T, class Root>
SSZSL_SHARED Interval<T> bounds_from_codes(T dot, const Rounded<T>& x, const Norm<T>& row, const Probe& q, Root root) {
  const Rounded<float>& y = q.rounded;
  const T squares = x.length * x.length + y.length * y.length, slack = squares * q.relative + q.absolute;
  const T gap = squares - dot * x.scale * (2 * y.scale), apart = root(gap + slack), errors = x.error + y.error;
  const T spread = 2 * (y.error * at_most(apart, x.length) + x.error * at_most<T>(apart, T{} + y.length)) + slack;
  return ec_between<T>(gap - spread, gap + spread + errors * errors, row, q);
}

// From a dot product of the rows themselves, within `q.relative` x |a||b|.
template <class T>
SSZSL_SHARED Interval<T> bounds_from_dot(T dot, const Norm<T>& row, const Probe& q) {
  const T squares = row.square + q.norm.square, gap = squares - 2 * dot, slack = squares * q.relative + q.absolute;
  const T above = (dot + q.absolute) * row.inverse * q.norm.inverse + q.relative;
  const T below = (dot - q.absolute) * row.inverse * q.norm.inverse - q.relative;
  return {ec_low<T>(gap - slack, above, q), ec_high<T>(gap + slack, below, q)};
}

// From a directly summed gap, within `q.relative` of itself.
template <class T>
SSZSL_SHARED Interval<T> bounds_from_gap(T gap, const Norm<T>& row, const Probe& q) {
  const T slack = gap * q.relative + q.absolute;
  return ec_between<T>(gap - slack, gap + slack, row, q);
}

// ---- Single-precision values, for all-pairs distances. A negative result marks a pair that has lost too many digits.

constexpr float kTrusted = 1.0f / 16;  // the least share of its terms that a difference may be

template <class T>
SSZSL_SHARED T ec_if_trusted(T gap, T least_gap, T dot, const Norm<T>& a, const Norm<float>& b, float eta) {
  const T factor = 1 - eta * (dot * (a.inverse * b.inverse));
  return (gap >= least_gap) & (factor >= kTrusted) ? gap * factor : T{} - 1;
}

template <class T>
SSZSL_SHARED T quick_ec_from_dot(T dot, const Norm<T>& a, const Norm<float>& b, float eta) {
  const T squares = a.square + b.square;
  return ec_if_trusted<T>(squares - 2 * dot, squares * kTrusted + kUnderflow, dot, a, b, eta);
}

template <class T>
SSZSL_SHARED T quick_ec_from_gap(T gap, T dot, const Norm<T>& a, const Norm<float>& b, float eta) {
  return ec_if_trusted<T>(gap, T{} + kUnderflow, dot, a, b, eta);
}

}  // namespace sszsl
