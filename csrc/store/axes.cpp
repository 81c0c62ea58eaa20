#include "store/axes.hpp"

#include <algorithm>
#include <cmath>

#include "core/threads.hpp"
#include "cpu/kernels.hpp"

namespace sszsl {
namespace {

using std::size_t;

constexpr int kIterations = 2;

// Every row of `a` times every row of `b`, with zeros up to a multiple of 4 columns.
std::vector<float> multiply(Team& team, Matrix a, Matrix b) {
  constexpr size_t kBlock = 32;
  const size_t pitch = round_up(b.rows, 4);
  std::vector<float> sums(a.rows * pitch);
  std::vector<const void*> queries(a.rows);
  for (size_t i = 0; i < a.rows; ++i) queries[i] = a.row(i);
  team.run(divide_up(b.rows, kBlock), [&](size_t task, unsigned) {
    const size_t first = task * kBlock, count = std::min(kBlock, b.rows - first);
    kernels().dots(
        {queries.data(), a.rows, b.row(first), b.columns * 4, nullptr, count, b.columns, &sums[first], pitch});
  });
  for (size_t i = 0; i < a.rows; ++i) std::fill_n(sums.data() + i * pitch + b.rows, pitch - b.rows, 0.0f);
  return sums;
}

// Gram-Schmidt, twice over for each row: the second pass sees exact products, and leaves only the rounding of the
// floats. That makes the largest stretch under 1 + 1e-4, which the final scale takes back.
std::vector<float> orthonormal(const std::vector<float>& rows, size_t pitch, size_t d) {
  const Kernels& cpu = kernels();
  const size_t count = rows.size() / pitch;
  std::vector<float> axes(count * d), overlap(d);
  std::vector<double> dots(count);
  for (size_t i = 0; i < count; ++i) {
    float* const axis = &axes[i * d];
    const void* query = axis;
    std::copy_n(&rows[i * pitch], d, axis);
    const auto rescale = [&](double least_square) {
      const double square = cpu.exact_square(axis, d), scale = square > least_square ? 1 / std::sqrt(square) : 0;
      for (size_t j = 0; j < d; ++j) axis[j] = static_cast<float>(axis[j] * scale);
    };
    rescale(0);
    for (const double least_square : {1e-10, 0.99}) {
      cpu.exact_dots({&query, 1, axes.data(), d * 4, nullptr, i, d, dots.data(), count});
      std::fill(overlap.begin(), overlap.end(), 0.0f);
      for (size_t other = 0; other < i; ++other) {
        const auto dot = static_cast<float>(dots[other]);
        for (size_t j = 0; j < d; ++j) overlap[j] += dot * axes[other * d + j];
      }
      for (size_t j = 0; j < d; ++j) axis[j] -= overlap[j];
      rescale(least_square);
    }
  }
  for (float& value : axes) value *= 1 - 2e-4f;
  return axes;
}

}  // namespace

// Orthogonal iteration, from rows of the sample.
Axes principal_axes(std::vector<float> sample, size_t d, size_t count, unsigned threads) {
  const size_t rows = sample.size() / d, pitch = round_up(rows, 4);
  const double energy = kernels().exact_square(sample.data(), sample.size());
  const double scale = energy > 0 ? 1 / std::sqrt(energy) : 0;
  for (float& value : sample) value = static_cast<float>(value * scale);
  std::vector<float> transposed(d * pitch), start(count * d);
  for (size_t first = 0; first < rows; first += 16) {
    for (size_t j = 0; j < d; ++j) {
      for (size_t i = first; i < std::min(first + 16, rows); ++i) transposed[j * pitch + i] = sample[i * d + j];
    }
  }
  for (size_t i = 0; i < count; ++i) std::copy_n(&sample[i * rows / count * d], d, &start[i * d]);

  Team team(threads, static_cast<double>(sample.size() * count) / 16);
  Axes axes{orthonormal(start, d, d), {}};
  for (int iteration = 0;; ++iteration) {
    const std::vector<float> shadows = multiply(team, {axes.rows.data(), count, d}, {sample.data(), rows, d});
    if (iteration < kIterations) {
      const auto turned = multiply(team, {shadows.data(), count, pitch}, {transposed.data(), d, pitch});
      axes.rows = orthonormal(turned, round_up(d, 4), d);
      continue;
    }
    double sum = 0;
    for (size_t i = 0; i < count; ++i) axes.energy.push_back(sum += kernels().exact_square(&shadows[i * pitch], pitch));
    return axes;
  }
}

}  // namespace sszsl
