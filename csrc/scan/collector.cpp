#include "scan/collector.hpp"

#include <algorithm>
#include <cstring>

#include "scan/refine.hpp"

namespace sszsl {
namespace {

using std::size_t;

constexpr size_t kBatch = kMostToRefine, kShort = 16;
constexpr size_t kRowsToRefine = 8, kDimensionsToRefine = 192;  // enough to repay encoding the query again
constexpr size_t kMostWaiting = 4096;  // beyond a few times k

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace

void Collector::start(const Kernels& cpu, const Store& store, const Query& query, bool coded, size_t k) {
  cpu_ = &cpu;
  store_ = &store;
  query_ = &query;
  refines_ = coded && store.dimensions >= kDimensionsToRefine;
  k_ = k;
  crowded_ = 8 * k + 128;
  limit_ = kInfinity;
  worst_ = {~0u, 0};
  bound_ = kInfinity;
  bound_count_ = 0;
  bounds_.resize(k + k / 4 + kOverrun);
  std::fill_n(bounds_.begin(), kShort, kInfinity);
  bounds_[std::min(k, kShort)] = 0;
  waiting_.clear();
  hits_.clear();
}

// Neither way has a branch to mispredict, which a heap has at every level.
inline void Collector::note_bound(float high) {
  float* const list = bounds_.data();
  if (k_ <= kShort) {
    for (size_t i = 0; i < k_; ++i) list[i] = at_least(at_most(high, list[i]), list[i + 1]);
    bound_ = list[0];
    return;
  }
  list[bound_count_] = high;
  bound_count_ += high < bound_;
  if (bound_count_ >= k_ + k_ / 4) trim_bounds();
}

void Collector::trim_bounds() {
  if (k_ <= kShort || bound_count_ < k_) return;
  bound_ = at_most(cpu_->near_kth(bounds_.data(), bound_count_, k_), bound_);
  size_t below = 0;
  for (size_t i = 0; i < bound_count_; ++i) {
    bounds_[below] = bounds_[i];
    below += bounds_[i] < bound_;
  }
  for (; below < k_; ++below) bounds_[below] = bound_;
  bound_count_ = below;
  lower_limit(bound_);
}

void Collector::offer(const Sieve& sieve, size_t kept, const std::uint32_t* rows) {
  for (size_t i = 0; i < kept; ++i) note_bound(sieve.high[sieve.kept[i]]);
  lower_limit(bound_);
  size_t size = waiting_.size();
  waiting_.resize(size + kept);
  for (size_t i = 0; i < kept; ++i) {
    const std::uint32_t at = sieve.kept[i];
    waiting_[size] = {rows[at], sieve.low[at], sieve.high[at]};
    size += !(sieve.low[at] > limit_);
  }
  waiting_.resize(size);
  if (size < crowded_) return;
  tighten();
  if (waiting_.size() > kMostWaiting + 4 * k_) settle(kInfinity);
  crowded_ = std::max(crowded_, 2 * waiting_.size());
}

// Evaluates the waiting rows whose upper bound is within `highest`, and drops those that are out of the running.
void Collector::settle(float highest) {
  std::uint32_t batch[kBatch];
  size_t count = 0, left = 0;
  const auto flush = [&] {
    if (refines_ && highest == kInfinity && count >= kRowsToRefine) {
      const size_t before = count;
      count = refine(*cpu_, *store_, *query_, limit_, batch, count);
      refines_ = before < 4 * kRowsToRefine || 4 * count <= 3 * before;
    }
    evaluate(batch, std::exchange(count, 0), nullptr, false);
  };
  for (const Waiting row : waiting_) {
    const bool running = !(row.low > limit_), now = !(row.high > highest);
    batch[count] = row.row;
    waiting_[left] = row;
    count += running & now;
    left += running & !now;
    if (count == kBatch) flush();
  }
  waiting_.resize(left);
  flush();
}

void Collector::measure(const std::uint32_t* rows, size_t count, const double* dots) {
  for (size_t at = 0; at < count; at += kBatch)
    evaluate(rows + at, std::min(kBatch, count - at), dots ? dots + at : dots, true);
}

void Collector::evaluate(const std::uint32_t* rows, size_t count, const double* dots, bool unseen) {
  float distances[kBatch];
  store_->verify_listed(store_->vectors, rows, count);
  exact_distances(*cpu_, store_->exact(), query_->vector, query_->square, rows, count, distances, dots);
  const std::int64_t* ids = store_->ids.at<std::int64_t>(0);
  for (size_t i = 0; i < count; ++i) {
    if (distances[i] > limit_) continue;
    if (unseen) note_bound(distances[i]);
    const Hit hit{same_bits<std::uint32_t>(distances[i]), ids[rows[i]]};
    if (hit < worst_) hits_.push_back(hit);
  }
  lower_limit(bound_);
  if (hits_.size() > 2 * k_ + kBatch) keep_best(false);
}

void Collector::keep_best(bool sorted) {
  if (hits_.size() < k_) return;
  if (const size_t count = hits_.size(); count <= kShort) {
    Hit ranked[kShort];
    std::copy_n(hits_.begin(), count, ranked);
    for (const Hit& hit : hits_) {
      size_t rank = 0;
      for (const Hit& other : hits_) rank += other < hit;
      ranked[rank] = hit;
    }
    std::copy_n(ranked, k_, hits_.begin());
  } else {
    const auto last = hits_.begin() + static_cast<std::ptrdiff_t>(k_ - 1);
    std::nth_element(hits_.begin(), last, hits_.end());
    if (sorted) std::sort(hits_.begin(), last);
  }
  hits_.resize(k_);
  worst_ = hits_.back();
  lower_limit(same_bits<float>(hits_.back().bits));
}

void Collector::tighten() {
  trim_bounds();
  settle(bound_);
  keep_best(false);
}

void Collector::absorb(const Collector& other) {
  for (size_t i = 0; i < (k_ <= kShort ? k_ : other.bound_count_); ++i) note_bound(other.bounds_[i]);
  lower_limit(std::min(bound_, other.limit_));
  waiting_.insert(waiting_.end(), other.waiting_.begin(), other.waiting_.end());
  hits_.insert(hits_.end(), other.hits_.begin(), other.hits_.end());
}

void Collector::finish(float* distances, std::int64_t* ids) {
  // The likeliest k go first, since their exact distances rule out most of the rest.
  const auto running = std::count_if(waiting_.begin(), waiting_.end(), [&](Waiting row) { return row.low <= limit_; });
  if (static_cast<size_t>(running) > k_ + 3) {
    tighten();
  } else {
    refines_ = false;
  }
  settle(kInfinity);
  if (hits_.size() < k_) throw FormatError("The index is corrupt: its codes do not match its rows.");
  keep_best(true);
  for (size_t i = 0; i < k_; ++i) {
    distances[i] = same_bits<float>(hits_[i].bits);
    ids[i] = hits_[i].id;
  }
}

}  // namespace sszsl
