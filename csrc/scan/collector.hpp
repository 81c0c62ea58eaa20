// One query's best rows so far.
#pragma once

#include <vector>

#include "scan/queries.hpp"

namespace sszsl {

// Rows arrive with bounds on their distance. They wait, since later rows rule most of them out, and only those that
// still matter get the exact formula.
class Collector {
 public:
  // `coded` says whether the query has its whole codes.
  void start(const Kernels& cpu, const Store& store, const Query& query, bool coded, std::size_t k);

  // At least k rows are within this distance.
  float limit() const { return limit_; }
  void lower_limit(float limit) { limit_ = at_most(limit, limit_); }
  // Whether a second look at the codes spares most waiting rows their evaluation.
  bool refines() const { return refines_; }

  // Takes the rows that a sieve kept. rows[i] is the row at position i.
  void offer(const Sieve& sieve, std::size_t kept, const std::uint32_t* rows);
  // Takes rows at their exact distances. `dots` is optional.
  void measure(const std::uint32_t* rows, std::size_t count, const double* dots = nullptr);
  // Evaluates the likeliest k, which takes the bounds' slack out of the limit.
  void tighten();
  // Takes over what another thread found among other rows.
  void absorb(const Collector& other);
  void finish(float* distances, std::int64_t* ids);

 private:
  struct Waiting {
    std::uint32_t row;
    float low, high;
  };
  struct Hit {
    std::uint32_t bits;  // of the distance, which sort as it does, and have an order even if a file holds nonsense
    std::int64_t id;
    bool operator<(const Hit& other) const { return bits < other.bits + std::uint64_t{id < other.id}; }
  };

  void note_bound(float high);
  void trim_bounds();
  void settle(float highest);
  void evaluate(const std::uint32_t* rows, std::size_t count, const double* dots, bool unseen);
  void keep_best(bool sorted);

  const Kernels* cpu_;
  const Store* store_;
  const Query* query_;
  bool refines_;
  std::size_t k_, crowded_;
  float limit_;
  Hit worst_;  // of the best k, when they were last chosen
  // The least upper bounds of different rows, and a value that k of them are within. For a short k, they are the k
  // least in falling order, and then 0. Otherwise they are in no order, and are trimmed to about k now and then.
  std::vector<float> bounds_;
  std::size_t bound_count_;
  float bound_;
  std::vector<Waiting> waiting_;
  std::vector<Hit> hits_;
};

}  // namespace sszsl
