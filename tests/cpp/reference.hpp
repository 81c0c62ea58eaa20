// The EC contract as a plain loop, data that strains it, and a way to fail.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <sszsl/sszsl.hpp>

#define CHECK(...) \
  ((__VA_ARGS__) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), std::abort()))

template <class Error, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

struct Rows {
  std::vector<float> values;
  std::size_t count, dimensions;

  operator sszsl::Matrix() const { return {values.data(), count, dimensions}; }
  const float* operator[](std::size_t i) const { return &values[i * dimensions]; }
};

enum Kind { kNoise, kDecaying, kFarClusters, kDecades, kRepeats, kOneSign, kKinds };

inline Rows make(int kind, std::size_t count, std::size_t dimensions) {
  static std::minstd_rand random;
  const auto next = [] { return static_cast<float>(random() % 20001) / 10000 - 1; };
  Rows rows{std::vector<float>(count * dimensions), count, dimensions};
  for (std::size_t i = 0; i < count; ++i) {
    const float scale = std::pow(10.0f, 12 * next()), group = static_cast<float>(random() % 3);
    for (std::size_t j = 0; j < dimensions; ++j) {
      const float x = next(), choices[] = {x,         x / (1 + j),     x + 5000 * group,
                                           x * scale, group * (j % 3), (group - 1) * (1 + x / 99)};
      rows.values[i * dimensions + j] = choices[kind];
    }
  }
  return rows;
}

inline double reference(const float* a, const float* b, std::size_t dimensions, double eta = sszsl::kDefaultEta) {
  double dot = 0, a2 = 0, b2 = 0, gap = 0;
  for (std::size_t j = 0; j < dimensions; ++j) {
    const double x = a[j], y = b[j];
    dot += x * y, a2 += x * x, b2 += y * y, gap += (x - y) * (x - y);
  }
  return (1 - eta * (a2 * b2 > 0 ? dot / std::sqrt(a2 * b2) : 0)) * gap;
}

// `ids` name the rows that may be returned, by their place in `rows`.
inline void check_exact(const sszsl::Results& found, const Rows& queries, const Rows& rows,
                        const std::vector<std::int64_t>& ids, std::size_t k) {
  CHECK(found.columns == std::min(k, ids.size()));
  for (std::size_t q = 0; q < queries.count; ++q) {
    std::vector<std::pair<float, std::int64_t>> all;
    for (const std::int64_t id : ids) all.emplace_back(reference(queries[q], rows[id], rows.dimensions), id);
    std::partial_sort(all.begin(), all.begin() + found.columns, all.end());
    for (std::size_t i = 0; i < found.columns; ++i) {
      CHECK(all[i] == std::pair(found.distances[q * found.columns + i], found.ids[q * found.columns + i]));
    }
  }
}

inline void check_distances(const std::vector<float>& found, const Rows& a, const Rows& b) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double expected = reference(a[i / b.count], b[i % b.count], a.dimensions);
    CHECK(std::abs(found[i] - expected) <= 1e-4 * expected);
  }
}
