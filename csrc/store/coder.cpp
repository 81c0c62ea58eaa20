#include "store/coder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/buffer.hpp"
#include "core/threads.hpp"
#include "store/axes.hpp"

namespace sszsl {
namespace {

using std::size_t;

constexpr size_t kRowsForPrefix = 16384, kWidestForPrefix = 8192;
constexpr double kEnoughEnergy = 0.85, kLeastEnergy = 0.55;  // shares of the variance that a prefix holds

// Drops the few rows, if any, that are so long that they would decide the mean and the axes alone.
void drop_giants(const Kernels& cpu, std::vector<float>& sample, size_t d) {
  std::vector<double> squares(sample.size() / d);
  for (size_t i = 0; i < squares.size(); ++i) squares[i] = cpu.exact_square(&sample[i * d], d);
  std::vector<double> sorted = squares;
  const auto upper = sorted.begin() + static_cast<std::ptrdiff_t>(sorted.size() * 3 / 4);
  std::nth_element(sorted.begin(), upper, sorted.end());
  size_t kept = 0;
  for (size_t i = 0; i < squares.size(); ++i) {
    if (squares[i] <= 16 * *upper) std::memmove(&sample[kept++ * d], &sample[i * d], d * sizeof(float));
  }
  sample.resize(kept * d);
}

// A mean that explains little of the sample is left at zero, where it cannot drown the shortest rows.
std::vector<float> mean_of(const Kernels& cpu, Matrix sample) {
  std::vector<double> sums(sample.columns);
  double energy = 0;
  for (size_t i = 0; i < sample.rows; ++i) {
    for (size_t j = 0; j < sample.columns; ++j) sums[j] += sample.row(i)[j];
    energy += cpu.exact_square(sample.row(i), sample.columns);
  }
  const auto count = static_cast<double>(sample.rows);
  std::vector<float> mean(sample.columns);
  std::transform(sums.begin(), sums.end(), mean.begin(),
                 [count](double sum) { return static_cast<float>(sum / count); });
  if (cpu.exact_square(mean.data(), mean.size()) * count < energy / 20) mean.assign(mean.size(), 0);
  return mean;
}

double rounding_error(const Kernels& cpu, const Coder& coder, Matrix sample) {
  const Buffer codes(coder.width(kWhole));
  double sum = 0;
  for (size_t i = 0; i < sample.rows; i += 1 + sample.rows / 32) {
    Encoding found;
    coder.encode(cpu, {sample.row(i), 1, sample.columns}, false, {{}, {codes.data(), 0, &found}});
    sum += found.rounded.error;
  }
  return sum;
}

// Codes, terms and ids must fit in 35% of the floats, and the whole codes take 25%.
size_t longest_prefix(size_t d) {
  const size_t spare = d * 14 / 10, taken = round_up(d, kCodeAlignment) + 64;
  return spare > taken
             ? std::min({spare - taken, d / 4, Coder::kLongestPrefix}) / Coder::kPrefixStep * Coder::kPrefixStep
             : 0;
}

}  // namespace

Coder Coder::fit(std::vector<float> sample, size_t d, size_t total, unsigned threads) {
  const Kernels& cpu = kernels();
  drop_giants(cpu, sample, d);
  const Matrix rows{sample.data(), sample.size() / d, d};
  Coder coder{d, mean_of(cpu, rows), {}, true};
  const double if_mixed = rounding_error(cpu, coder, rows);
  coder.mixed = false;
  coder.mixed = if_mixed < 0.85 * rounding_error(cpu, coder, rows);
  if (total < kRowsForPrefix || d > kWidestForPrefix || !longest_prefix(d)) return coder;

  for (size_t i = 0; i < rows.rows; ++i) {
    for (size_t j = 0; j < d; ++j) sample[i * d + j] -= coder.mean[j];
  }
  Axes found = principal_axes(std::move(sample), d, longest_prefix(d), threads);
  size_t length = kPrefixStep;
  while (length < found.energy.size() && found.energy[length - 1] < kEnoughEnergy) length += kPrefixStep;
  if (found.energy[length - 1] >= kLeastEnergy) coder.axes.assign(found.rows.data(), found.rows.data() + length * d);
  return coder;
}

size_t Coder::width(Part part) const {
  return part == kWhole ? round_up(dimensions, kCodeAlignment) : axes.size() / dimensions;
}

void Coder::encode(const Kernels& cpu, Matrix vectors, bool queries, const Output (&parts)[2]) const {
  const size_t pitch = round_up(dimensions, kOverrun), length = width(kPrefix);
  const bool projecting = length && parts[kPrefix].codes;
  thread_local Buffer scratch;
  scratch.reserve((projecting ? vectors.rows : 1) * (pitch + kLongestPrefix) * sizeof(float), 0);
  float* const centred = scratch.data<float>();
  const auto round = [&](Part part, size_t i, float* values, bool mix) {
    const Output& out = parts[part];
    if (mix) cpu.mix(values, width(part));
    out.encodings[i] = (queries ? cpu.encode_query : cpu.encode_row)(values, width(part), out.codes + i * out.stride);
  };

  const void* inputs[kBatch];
  for (size_t i = 0; i < vectors.rows; ++i) {
    float* values = centred + (projecting ? i * pitch : 0);
    cpu.centre(vectors.row(i), mean.data(), dimensions, values);
    inputs[i] = values;
    if (!projecting) round(kWhole, i, values, mixed);
  }
  if (!projecting) return;
  float* const shadows = centred + vectors.rows * pitch;
  std::fill_n(shadows, vectors.rows * kLongestPrefix, 0.0f);
  cpu.dots({inputs, vectors.rows, axes.data(), dimensions * 4, nullptr, length, dimensions, shadows, kLongestPrefix});
  for (size_t i = 0; i < vectors.rows; ++i) {
    round(kPrefix, i, shadows + i * kLongestPrefix, true);
    round(kWhole, i, centred + i * pitch, mixed);
  }
}

Encoding Coder::encode_residue(const Kernels& cpu, const float* query, const void* codes, float scale,
                               char* residue) const {
  thread_local Buffer scratch;
  scratch.reserve(round_up(dimensions, kOverrun) * sizeof(float), 0);
  float* __restrict const values = scratch.data<float>();
  const std::size_t count = width(kWhole);
  cpu.centre(query, mean.data(), dimensions, values);
  if (mixed) cpu.mix(values, count);
  for (size_t i = 0; i < count; ++i) values[i] -= scale * static_cast<const std::int8_t*>(codes)[i];
  return cpu.encode_query(values, count, residue);
}

Probe Coder::probe(Part part, Probe probe, const Encoding& encoding, const Encoding& whole) const {
  probe.rounded = encoding.rounded;
  probe.offset = encoding.offset;
  probe.relative = code_slack(width(part));
  if (part == kPrefix) {
    // Rounding moves a shadow by up to `drift` x the length of its centred vector, on whichever processor cast it.
    const float drift = std::sqrt(static_cast<float>(width(kPrefix))) * sum_slack(dimensions, 4);
    const float length = whole.rounded.length + whole.rounded.error;
    probe.relative += 8 * drift;
    probe.absolute += 4 * drift * length * length;
  }
  return probe;
}

}  // namespace sszsl
