// Sums over pairs of vectors: one tiled loop, for each kind of sum.
#pragma once

namespace sszsl {
namespace {

constexpr size_t kLine = 64;
constexpr size_t kTileRows = 4;
constexpr size_t kSliceBytes = 4096;  // long rows go in slices, so that a tile's queries stay in the first-level cache
constexpr size_t kGroupBytes = 24576;  // of queries that pass over the rows together
constexpr size_t kAheadBytes = 4096;  // how far prefetching runs ahead
constexpr size_t kStreamAheadBytes = 768, kLeastStreamedBytes = 128 << 10;

struct CodeDots {
  using Element = std::uint8_t;
  using Sum = Ints;
  using Total = std::int32_t;
  static constexpr size_t kStep = Codes::kStep, kQueries = Codes::kQueries, kSlice = ~size_t{0} / 2;
  static constexpr bool kPadded = true;  // a query's codes end in zeros, so a row may be read past its end
  static SSZSL_INLINE auto row(const Element* x, size_t) { return Codes::row(x); }
  static SSZSL_INLINE auto query(const Element* x, size_t) { return Codes::query(x); }
  template <class V>
  static SSZSL_INLINE Sum add(Sum sum, V row, V query) {
    return Codes::dot(sum, row, query);
  }
};

template <class Number, class Vector, bool kGaps>
struct RealSums {
  using Element = float;
  using Sum = Vector;
  using Total = Number;
  static constexpr bool kPadded = false, kSingle = sizeof(Number) == 4;
  static constexpr size_t kStep = kCount<Vector>, kSlice = kSingle ? kSliceBytes / 4 : ~size_t{0} / 8;
  static constexpr size_t kQueries = (kRegisters - 1 - kGaps) / (kTileRows + 1);
  static SSZSL_INLINE Vector row(const float* x, size_t count) {
    if constexpr (kSingle) {
      return count == kStep ? load<Floats>(x) : load_first(x, count);
    } else {
      if (count == kStep) return widen(x);
      const Floats padded = load_first(x, count);
      return widen(reinterpret_cast<const float*>(&padded));
    }
  }
  static SSZSL_INLINE Vector query(const float* x, size_t count) { return row(x, count); }
  static SSZSL_INLINE Sum add(Sum sum, Vector row, Vector query) {
    return kGaps ? multiply_add(row - query, row - query, sum) : multiply_add(row, query, sum);
  }
};

// The last row stands in for those past it.
template <class Element>
SSZSL_INLINE const Element* row_of(const Product& p, size_t i) {
  i = at_most(i, p.row_count - 1);
  return reinterpret_cast<const Element*>(static_cast<const char*>(p.table) + (p.rows ? p.rows[i] : i) * p.stride);
}

// Four rows, and the slice of them in hand.
template <class Op>
struct Strip {
  const typename Op::Element *rows[kTileRows], *ahead[kTileRows];
  size_t first, begin, end;
};

template <class Op, class V>
SSZSL_INLINE void write_totals(typename Op::Total* to, const V (&sums)[kTileRows], bool adding) {
  auto four = totals(sums[0], sums[1], sums[2], sums[3]);
  if constexpr (Op::kSlice < kSliceBytes) {
    if (adding) four += load<decltype(four)>(to);
  }
  store(to, four);
}

template <class Op, size_t Q, bool kPrefetch, bool kSquares = false>
SSZSL_INLINE void tile(const Product& p, const Strip<Op>& strip, size_t query) {
  using Element = typename Op::Element;
  typename Op::Sum sums[Q][kTileRows] = {}, squares[kTileRows] = {};
  const Element* queries[Q];
  for (size_t q = 0; q < Q; ++q) queries[q] = static_cast<const Element*>(p.queries[query + q]);

  const auto step = [&](size_t at, size_t count) __attribute__((always_inline)) {
    decltype(Op::query(nullptr, 0)) y[Q];
#pragma GCC unroll 8
    for (size_t q = 0; q < Q; ++q) y[q] = Op::query(queries[q] + at, count);
#pragma GCC unroll 4
    for (size_t r = 0; r < kTileRows; ++r) {
      const auto x = Op::row(strip.rows[r] + at, count);
      for (size_t line = 0; kPrefetch && line < Op::kStep; line += kLine)
        __builtin_prefetch(strip.ahead[r] + at + line);
      if constexpr (kSquares) squares[r] = Op::add(squares[r], x, x);
#pragma GCC unroll 8
      for (size_t q = 0; q < Q; ++q) sums[q][r] = Op::add(sums[q][r], x, y[q]);
    }
  };
  size_t at = strip.begin;
  const size_t end = strip.end;
  if constexpr (Op::kPadded) {
    do step(at, Op::kStep);
    while ((at += Op::kStep) < end);
  } else {
    for (; at + Op::kStep <= end; at += Op::kStep) step(at, Op::kStep);
    if (at < end) step(at, (end - at) % Op::kStep);
  }

  auto* out = static_cast<typename Op::Total*>(p.sums) + query * p.pitch + strip.first;
  const size_t pitch = p.pitch;
#pragma GCC unroll 8
  for (size_t q = 0; q < Q; ++q) write_totals<Op>(out + q * pitch, sums[q], strip.begin);
  if constexpr (kSquares) write_totals<Op>(p.squares + strip.first, squares, strip.begin);
}

template <class Op, bool kPrefetch, size_t Q = Op::kQueries>
SSZSL_INLINE void widest_tile(const Product& p, const Strip<Op>& strip, size_t query, size_t left) {
  if constexpr (Q > 1) {
    if (left < Q) return widest_tile<Op, kPrefetch, Q - 1>(p, strip, query, left);
  }
  tile<Op, Q, kPrefetch>(p, strip, query);
}

// One query's sums with all but the last few rows. Memory sets its pace, and four streams that lie far apart come a
// third faster than one, so a tile takes a row from each quarter. Returns how many rows it covered.
template <class Op, bool kSquares>
size_t in_streams(const Product& p) {
  using Element = typename Op::Element;
  typename Op::Total sums[kTileRows] = {};
  float squares[kTileRows] = {};
  Product local = p;
  local.sums = sums;
  local.squares = squares;
  const size_t quarter = p.row_count / kTileRows;
  Strip<Op> strip{};
  for (size_t i = 0; i < quarter; ++i) {
    for (size_t r = 0; r < kTileRows; ++r) {
      strip.rows[r] = row_of<Element>(p, r * quarter + i);
      strip.ahead[r] = strip.rows[r] + kStreamAheadBytes / sizeof(Element);
    }
    for (strip.begin = 0; strip.begin < p.dimensions; strip.begin = strip.end) {
      strip.end = at_most(strip.begin + Op::kSlice, p.dimensions);
      tile<Op, 1, true, kSquares>(local, strip, 0);
    }
    for (size_t r = 0; r < kTileRows; ++r) {
      static_cast<typename Op::Total*>(p.sums)[r * quarter + i] = sums[r];
      if constexpr (kSquares) p.squares[r * quarter + i] = squares[r];
    }
  }
  return quarter * kTileRows;
}

template <class Op, bool kMaySquare = false>
void product(const Product& given) {
  using Element = typename Op::Element;
  const Product p = given;
  const bool streamed =
      p.query_count == 1 && !p.rows && p.stride >= 4 * kLine && p.row_count * p.stride >= kLeastStreamedBytes;
  const size_t done = !streamed                 ? 0
                      : kMaySquare && p.squares ? in_streams<Op, kMaySquare>(p)
                                                : in_streams<Op, false>(p);
  const size_t slice = at_most(p.dimensions, Op::kSlice), slice_bytes = slice * sizeof(Element);
  const size_t group = at_least<size_t>(kGroupBytes / slice_bytes / Op::kQueries, 1) * Op::kQueries;
  const size_t ahead = round_up(kAheadBytes / slice_bytes + 1, kTileRows);

  Strip<Op> strip;
  for (size_t first = 0; first < p.query_count; first += group) {
    const size_t last = at_most(first + group, p.query_count);
    for (strip.begin = 0; strip.begin < p.dimensions; strip.begin += slice) {
      strip.end = at_most(strip.begin + slice, p.dimensions);
      for (strip.first = done; strip.first < p.row_count; strip.first += kTileRows) {
        for (size_t r = 0; r < kTileRows; ++r) {
          strip.rows[r] = row_of<Element>(p, strip.first + r);
          strip.ahead[r] = row_of<Element>(p, strip.first + r + ahead);
        }
        size_t query = first;
        if (kMaySquare && p.squares && !first) {
          tile<Op, 1, true, kMaySquare>(p, strip, query++);
        } else if (!first && !p.cached) {
          widest_tile<Op, true>(p, strip, query, last - query);
          query += Op::kQueries;
        }
        for (; query < last; query += Op::kQueries) widest_tile<Op, false>(p, strip, query, last - query);
      }
    }
  }
}

// One query's sums with up to R rows from `first` on, in the same order of adding as a tile's.
template <class Op, size_t R = 8>
SSZSL_INLINE void column(const Product& p, size_t first, size_t count) {
  if constexpr (R > 1) {
    if (count < R) return column<Op, R - 1>(p, first, count);
  }
  const float *query = static_cast<const float*>(p.queries[0]), *rows[R];
  for (size_t r = 0; r < R; ++r) rows[r] = row_of<float>(p, first + r);
  Doubles sums[R] = {};
  const auto step = [&](size_t at, size_t width) __attribute__((always_inline)) {
    const Doubles y = Op::query(query + at, width);
#pragma GCC unroll 8
    for (size_t r = 0; r < R; ++r) sums[r] = Op::add(sums[r], Op::row(rows[r] + at, width), y);
  };
  size_t at = 0;
  for (; at + Op::kStep <= p.dimensions; at += Op::kStep) step(at, Op::kStep);
  if (at < p.dimensions) step(at, p.dimensions % Op::kStep);
#pragma GCC unroll 8
  for (size_t r = 0; r < R; ++r) static_cast<double*>(p.sums)[first + r] = total(sums[r]);
}

// A search ends on a handful of rows for each query, which tiles of four would round up by half.
template <class Op>
void exact_product(const Product& p) {
  if (p.query_count != 1 || p.row_count > 16) return product<Op>(p);
  const size_t step = p.row_count > 8 ? (p.row_count + 1) / 2 : 8;
  for (size_t first = 0; first < p.row_count; first += step) column<Op>(p, first, at_most(step, p.row_count - first));
}

double exact_square(const float* x, size_t dimensions) {
  using Op = RealSums<double, Doubles, false>;
  Doubles sums[4] = {};
  size_t at = 0;
  for (; at + 4 * Op::kStep <= dimensions; at += 4 * Op::kStep) {
    for (size_t i = 0; i < 4; ++i) {
      const Doubles values = widen(x + at + i * Op::kStep);
      sums[i] = multiply_add(values, values, sums[i]);
    }
  }
  for (; at < dimensions; at += Op::kStep) {
    const Doubles values = Op::row(x + at, at_most(dimensions - at, Op::kStep));
    sums[0] = multiply_add(values, values, sums[0]);
  }
  return total(sums[0] + sums[1] + (sums[2] + sums[3]));
}

}  // namespace
}  // namespace sszsl
