#include "scan/scanner.hpp"

#include <algorithm>
#include <numeric>

#include "core/threads.hpp"

namespace sszsl {

using std::size_t;
using std::uint32_t;

void Scanner::start(const Kernels& cpu, const Store& store, const Queries& queries, size_t k, Level first) {
  cpu_ = &cpu;
  store_ = &store;
  queries_ = &queries;
  k_ = k;
  first_ = first;
  few_ = queries.size() < 4;
  seen_ = 0;
  if (tracks_.size() < queries.size()) tracks_.resize(queries.size());
  for (size_t q = 0; q < queries.size(); ++q) {
    Track& track = tracks_[q];
    track.collector.start(cpu, store, queries[q], first <= kWholeCodes, k);
    std::fill_n(track.skip, kLevels, 0);
    std::fill_n(track.penalty, kLevels, 0);
  }
}

void Scanner::scan_range(size_t first, size_t count) {
  uint32_t* rows = scratch_.data<Scratch>()->rows;
  size_t live = count;
  if (store_->live == store_->rows) {
    std::iota(rows, rows + count, static_cast<uint32_t>(first));
  } else {
    live = 0;
    for (size_t row = first; row < first + count; ++row) {
      rows[live] = static_cast<uint32_t>(row);
      live += !store_->removed[row];
    }
  }
  if (live) scan({rows, live, live == count});
}

void Scanner::scan_list(const uint32_t* rows, size_t count) { scan({rows, count, false}); }

void Scanner::scan(const Chunk& chunk) {
  for (auto& queue : queued_) queue.clear();
  for (size_t q = 0; q < queries_->size(); ++q) {
    const bool blind = first_ == kPrefixCodes && collector(q).limit() == kInfinity;  // A prefix gives no upper bound.
    enqueue(q, first_ + blind);
  }
  run_level(kPrefixCodes, chunk);
  run_level(kWholeCodes, chunk);

  // Floats take four times the room, so many queries go over them piece by piece.
  const size_t sizes[] = {queued_[kDots].size(), queued_[kGaps].size(), queued_[kExact].size()};
  const size_t piece = std::max<size_t>(kPieceBytes / store_->vectors.stride / 16 * 16, 32);
  const size_t step = sizes[0] + sizes[1] + sizes[2] > kGroup ? piece : chunk.count;
  for (size_t first = 0; first < chunk.count; first += step) {
    for (const Level level : {kDots, kGaps, kExact}) queued_[level].resize(sizes[level - kDots]);
    for (const Level level : {kDots, kGaps, kExact}) {
      run_level(level, {chunk.rows + first, std::min(step, chunk.count - first), chunk.consecutive});
    }
  }
  seen_ += chunk.count;
}

void Scanner::enqueue(size_t query, int from) {
  for (std::uint16_t* skip = tracks_[query].skip; skip[from]; ++from) --skip[from];
  queued_[from].push_back(static_cast<uint32_t>(query));
}

void Scanner::run_level(Level level, const Chunk& chunk) {
  Scratch& scratch = *scratch_.data<Scratch>();
  const std::vector<uint32_t>& queue = queued_[level];
  if (queue.empty()) return;
  const RowTerms terms = terms_of(level == kPrefixCodes ? kPrefix : kWhole, chunk, scratch.chunk_terms);
  const size_t pitch = round_up(chunk.count, 16);

  for (size_t first = 0; first < queue.size(); first += kGroup) {
    // A short last group joins the one before it, where both fit.
    const size_t left = queue.size() - first,
                 size = level < kExact && left <= kGroup * 3 / 2 ? left : std::min(left, kGroup);
    multiply(level, chunk, &queue[first], size, scratch.sums, first > 0);
    for (size_t i = 0; i < size; ++i) {
      const uint32_t query = queue[first + i];
      if (level == kExact) {
        collector(query).measure(chunk.rows, chunk.count, scratch.sums + i * pitch);
        continue;
      }
      const void* sums = reinterpret_cast<const float*>(scratch.sums) + i * pitch;
      const Outcome outcome = level == kPrefixCodes ? sift_prefix(query, chunk, terms, sums)
                                                    : sift(level, query, chunk, terms, sums, chunk.count);
      Track& track = tracks_[query];
      if (outcome.next < kLevels) enqueue(query, outcome.next);
      if (outcome.pruned) {
        track.penalty[level] /= 4;
      } else {
        track.skip[level] = static_cast<std::uint16_t>(track.penalty[level] + (outcome.next == kLevels));
        track.penalty[level] = static_cast<std::uint16_t>(std::min(3 * track.penalty[level] + 1, 64));
      }
    }
    if (size == left) break;
  }
}

RowTerms Scanner::terms_of(Part part, const Chunk& chunk, Terms& spare) const {
  const size_t first = chunk.consecutive ? chunk.rows[0] : 0;
  const RowTerms all{store_->codes[part].terms(first),
                     {store_->squares.at<float>(first), store_->inverses.at<float>(first)}};
  if (chunk.consecutive) return all;
  for (size_t i = 0; i < chunk.count; ++i) {
    const uint32_t row = chunk.rows[i];
    spare.scale[i] = all.rounded.scale[row];
    spare.length[i] = all.rounded.length[row];
    spare.error[i] = all.rounded.error[row];
    spare.square[i] = all.norm.square[row];
    spare.inverse[i] = all.norm.inverse[row];
  }
  return {{spare.scale, spare.length, spare.error}, {spare.square, spare.inverse}};
}

void Scanner::multiply(Level level, const Chunk& chunk, const uint32_t* group, size_t size, void* sums,
                       bool cached) const {
  const bool coded = level <= kWholeCodes;
  const Part part = level == kPrefixCodes ? kPrefix : kWhole;
  const Column& column = coded ? store_->codes[part].bytes : store_->vectors;
  if (chunk.consecutive) {
    store_->verify(column, chunk.rows[0], chunk.count);
  } else {
    store_->verify_listed(column, chunk.rows, chunk.count);
  }
  const void* inputs[2 * kGroup];
  for (size_t i = 0; i < size; ++i) {
    const Query& query = (*queries_)[group[i]];
    inputs[i] = coded ? query.codes[part] : query.vector;
  }
  const auto kernel = coded            ? cpu_->code_dots
                      : level == kDots ? cpu_->dots
                      : level == kGaps ? cpu_->gaps
                                       : cpu_->exact_dots;
  kernel({inputs, size, column.at(chunk.consecutive ? chunk.rows[0] : 0), column.stride,
          chunk.consecutive ? nullptr : chunk.rows, chunk.count, coded ? column.stride : store_->dimensions, sums,
          round_up(chunk.count, 16), cached});
}

// Rows that the prefix cannot rule out get their whole codes.
Scanner::Outcome Scanner::sift_prefix(uint32_t query, const Chunk& chunk, const RowTerms& terms, const void* sums) {
  Scratch& scratch = *scratch_.data<Scratch>();
  Sieve sieve{sums,
              terms,
              chunk.count,
              &(*queries_)[query].probes[kPrefix],
              k_,
              collector(query).limit(),
              scratch.survivors,
              nullptr,
              nullptr};
  const Chunk survivors{scratch.survivors, cpu_->sift_prefix(sieve), false};
  if (!survivors.count) return {true, kLevels};
  // Scattered rows, one query at a time, cost several times what they do in a scan.
  if (survivors.count > chunk.count / (few_ ? 2 : cpu_->code_rate > 64 ? 6 : 3)) return {false, kWholeCodes};
  for (size_t i = 0; i < survivors.count; ++i) scratch.survivors[i] = chunk.rows[scratch.survivors[i]];
  const RowTerms whole = terms_of(kWhole, survivors, scratch.survivors_terms);
  multiply(kWholeCodes, survivors, &query, 1, scratch.survivors_dots, false);
  return sift(kWholeCodes, query, survivors, whole, scratch.survivors_dots, chunk.count);
}

// Hands the query's collector the rows that pass, unless most of the `scanned` pass only because the bound is loose.
Scanner::Outcome Scanner::sift(Level level, uint32_t query, const Chunk& chunk, const RowTerms& terms, const void* sums,
                               size_t scanned) {
  Scratch& scratch = *scratch_.data<Scratch>();
  Collector& best = collector(query);
  const Query& q = (*queries_)[query];
  const Probe* probe = level == kWholeCodes ? &q.probes[kWhole] : &q.float_probe;
  Sieve sieve{sums, terms, chunk.count, probe, k_, best.limit(), scratch.kept, scratch.low, scratch.high};
  const size_t kept = (level == kWholeCodes ? cpu_->sift_codes
                       : level == kDots     ? cpu_->sift_dots
                                            : cpu_->sift_gaps)(sieve);
  if (!kept) return {true, kLevels};
  best.lower_limit(sieve.limit);
  const auto count_within = [&](const float* bounds, float limit) {
    return static_cast<size_t>(
        std::count_if(sieve.kept, sieve.kept + kept, [&](uint32_t at) { return bounds[at] < limit; }));
  };
  // Past this many, evaluating the rows that pass costs more than the next level's scan.
  const size_t share = few_ ? 2 : level == kWholeCodes && best.refines() ? 5 : 12;
  const size_t affordable = scanned / share + (seen_ < kRowsToSettle * k_ ? 8 : 1),
               better = kept > affordable ? count_within(sieve.high, sieve.limit) : 0;
  if (kept > scanned * 2 / 3 + 8 + 2 * better) return {false, Level(level + 1)};
  best.offer(sieve, kept, chunk.rows);
  if (kept <= affordable + 3 * better) return {true, kLevels};
  best.tighten();
  return {count_within(sieve.low, best.limit()) <= affordable + 3 * better, kLevels};
}

}  // namespace sszsl
