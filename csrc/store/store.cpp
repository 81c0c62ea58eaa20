#include "store/store.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/checks.hpp"
#include "core/threads.hpp"

namespace sszsl {
namespace {

using std::int64_t;
using std::size_t;

constexpr size_t kSampleRows = 4096, kSampleValues = 8 << 20;
constexpr size_t kTaskRows = 20 * Coder::kBatch;
constexpr std::uint64_t kIdLimit = std::uint64_t{1} << 63;

bool sparse(size_t live, size_t rows) { return (rows - live) * 4 > rows; }

}  // namespace

Codes::Codes(size_t width) {
  bytes.stride = width;
  scale.stride = length.stride = error.stride = width ? sizeof(float) : 0;
}

Store::Store(size_t d, double eta_) : dimensions(d), eta(eta_) {
  check_dimensions(d);
  check_eta(eta);
  coder = {d, std::vector<float>(d), {}, false};
  codes[kWhole] = Codes(coder.width(kWhole));
  vectors.stride = d * sizeof(float);
  exact_squares.stride = ids.stride = 8;
  squares.stride = inverses.stride = 4;
}

std::array<Column*, 13> Store::columns() {
  const auto p = codes[kPrefix].columns(), w = codes[kWhole].columns();
  return {&ids, &exact_squares, &squares, &inverses, p[1], p[2], p[3], w[1], w[2], w[3], p[0], w[0], &vectors};
}

std::vector<int64_t> Store::add(Matrix added, std::optional<Ids> given, bool replace, unsigned threads) {
  check_width("vectors", added.columns, dimensions);
  if (added.rows > kMaxRows - rows) throw std::invalid_argument("An index holds at most 2,147,483,647 rows.");
  const std::vector<int64_t> fresh = choose_ids(added.rows, given, replace);
  if (fresh.empty()) return fresh;

  // All that can fail comes first, and touches nothing within `rows`.
  own();
  const size_t total = rows + added.rows;
  for (Column* column : columns()) column->reserve(total, rows);
  append_vectors(added, threads);
  std::copy(fresh.begin(), fresh.end(), ids.edit<int64_t>(rows));
  const std::vector<std::uint32_t> replaced = replace ? find_all(fresh) : std::vector<std::uint32_t>();
  removed.resize(std::max(total, removed.size()));

  std::optional<Coder> refitted;
  Codes recoded[2];
  if (added.rows > until_refit) {
    std::vector<float> sample;
    const size_t count = std::min({total, kSampleRows, kSampleValues / dimensions});
    sample.reserve(count * dimensions);
    for (size_t i = 0; i < count; ++i) {
      const float* row = vectors.at<float>(i * total / count + i * 7919 % (total / count));
      sample.insert(sample.end(), row, row + dimensions);
    }
    refitted = Coder::fit(std::move(sample), dimensions, total, threads);
    for (const Part part : {kPrefix, kWhole}) {
      recoded[part] = Codes(refitted->width(part));
      for (Column* column : recoded[part].columns()) column->reserve(total, 0);
    }
    encode(*refitted, recoded, 0, total, threads);
  } else {
    encode(coder, codes, rows, total, threads);
  }
  id_map.extend(ids.at<int64_t>(0), total);

  live += added.rows - replaced.size();
  for (const std::uint32_t row : replaced) removed[row] = true;
  for (size_t row = rows; replace && row < total; ++row) {
    removed[row] = id_map.find(ids.at<int64_t>(0), fresh[row - rows]) != row;
    live -= removed[row];
  }
  rows = total;
  const int64_t highest = *std::max_element(fresh.begin(), fresh.end());
  if (highest >= 0) next_id = std::max(next_id, static_cast<std::uint64_t>(highest) + 1);
  until_refit = refitted ? live : until_refit - added.rows;
  if (refitted) {
    coder = std::move(*refitted);
    std::swap(codes, recoded);
    ++layout;
  }
  compact_if_sparse();
  return fresh;
}

std::vector<int64_t> Store::choose_ids(size_t count, std::optional<Ids> given, bool replace) const {
  if (!given) {
    if (count > kIdLimit - next_id) throw std::invalid_argument("Automatic ids have run out. Pass ids.");
    std::vector<int64_t> automatic(count);
    for (size_t i = 0; i < count; ++i) automatic[i] = static_cast<int64_t>(next_id + i);
    return automatic;
  }
  if (given->size != count) {
    throw std::invalid_argument("There are " + std::to_string(given->size) + " ids for " + std::to_string(count) +
                                " vectors.");
  }
  std::vector<int64_t> chosen(given->data, given->data + count);
  if (replace) return chosen;
  IdMap batch;
  batch.extend(chosen.data(), count);
  for (size_t i = 0; i < count; ++i) {
    const bool taken = find(chosen[i]) != kNoRow;
    if (!taken && batch.find(chosen.data(), chosen[i]) == i) continue;
    throw std::invalid_argument("id " + std::to_string(chosen[i]) + " is a duplicate: it " +
                                (taken ? "is in the index already. Set replace to overwrite it." : "is given twice."));
  }
  return chosen;
}

void Store::append_vectors(Matrix added, unsigned threads) {
  const Kernels& cpu = kernels();
  Team team(threads, static_cast<double>(added.rows * dimensions) / 8);
  team.run(divide_up(added.rows, kTaskRows), [&](size_t task, unsigned) {
    for (size_t i = task * kTaskRows; i < std::min((task + 1) * kTaskRows, added.rows); ++i) {
      std::memcpy(vectors.edit(rows + i), added.row(i), vectors.stride);
      const double square = *exact_squares.edit<double>(rows + i) =
          cpu.exact_square(vectors.at<float>(rows + i), dimensions);
      const Norm<float> norm = norm_of(std::min(square, kLargestSquare));
      *squares.edit<float>(rows + i) = norm.square;
      *inverses.edit<float>(rows + i) = norm.inverse;
    }
  });
  for (size_t i = 0; i < added.rows; ++i) check_row("vectors", i, *exact_squares.at<double>(rows + i));
}

void Store::encode(const Coder& with, Codes (&into)[2], size_t first, size_t last, unsigned threads) const {
  const Kernels& cpu = kernels();
  Team team(threads, static_cast<double>((last - first) * dimensions * (8 + with.width(kPrefix))) / 32);
  team.run(divide_up(last - first, kTaskRows), [&](size_t task, unsigned) {
    const size_t begin = first + task * kTaskRows, end = std::min(begin + kTaskRows, last);
    for (size_t row = begin; row < end; row += Coder::kBatch) {
      const size_t count = std::min(Coder::kBatch, end - row);
      Encoding found[2][Coder::kBatch];
      const auto output = [&](Part part) {
        return Coder::Output{into[part].bytes.edit(row), with.width(part), found[part]};
      };
      with.encode(cpu, {vectors.at<float>(row), count, dimensions}, false, {output(kPrefix), output(kWhole)});
      for (const Part part : {kPrefix, kWhole}) {
        for (size_t i = 0; with.width(part) && i < count; ++i) {
          *into[part].scale.edit<float>(row + i) = found[part][i].rounded.scale;
          *into[part].length.edit<float>(row + i) = found[part][i].rounded.length;
          *into[part].error.edit<float>(row + i) = found[part][i].rounded.error;
        }
      }
    }
  });
}

size_t Store::remove(Ids doomed) {
  const std::vector<std::uint32_t> found = find_all(doomed);
  if (sparse(live - found.size(), rows)) own();
  for (const std::uint32_t row : found) removed[row] = true;
  live -= found.size();
  until_refit = std::min(until_refit, live);
  compact_if_sparse();
  return found.size();
}

void Store::compact_if_sparse() noexcept {
  if (!sparse(live, rows)) return;
  try {
    std::vector<int64_t> kept;
    kept.reserve(live);
    for (size_t row = 0; row < rows; ++row) {
      if (!removed[row]) kept.push_back(*ids.at<int64_t>(row));
    }
    IdMap smaller;
    smaller.extend(kept.data(), live);
    id_map = std::move(smaller);
  } catch (const std::bad_alloc&) {
    return;  // The gaps do no harm, and the next edit tries again.
  }
  for (Column* column : columns()) {
    for (size_t from = 0, to = 0; column->stride && from < rows; ++from) {
      if (!removed[from] && to++ != from) std::memcpy(column->edit(to - 1), column->at(from), column->stride);
    }
    column->owned.trim(live * column->stride);
  }
  rows = live;
  removed.assign(rows, false);
  ++layout;
}

void Store::own() {
  if (!image) return;
  for (Column* column : columns()) {
    column->reserve(rows, 0);
    image->copy(column->mapped, rows * column->stride, column->owned.data());
  }
  for (Column* column : columns()) column->mapped = nullptr;
  image.reset();
}

std::vector<std::uint32_t> Store::find_allowed(Ids wanted, const std::vector<std::uint32_t>* allowed) const {
  std::vector<std::uint32_t> found = find_all(wanted);
  const auto barred = [&](auto row) { return allowed && !std::binary_search(allowed->begin(), allowed->end(), row); };
  found.erase(std::remove_if(found.begin(), found.end(), barred), found.end());
  return found;
}

std::vector<std::uint32_t> Store::find_all(Ids wanted) const {
  std::vector<std::uint32_t> found;
  found.reserve(std::min(wanted.size, rows));
  if (wanted.size < rows / 256) {
    for (size_t i = 0; i < wanted.size; ++i) {
      if (const std::uint32_t row = find(wanted.data[i]); row != kNoRow) found.push_back(row);
    }
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }
  std::vector<std::uint64_t> bits(divide_up(rows, 64));
  for (size_t i = 0; i < wanted.size; ++i) {
    if (const std::uint32_t row = find(wanted.data[i]); row != kNoRow) bits[row / 64] |= std::uint64_t{1} << row % 64;
  }
  for (std::uint32_t word = 0; word < bits.size(); ++word) {
    for (std::uint64_t left = bits[word]; left; left &= left - 1) found.push_back(word * 64 + __builtin_ctzll(left));
  }
  return found;
}

}  // namespace sszsl
