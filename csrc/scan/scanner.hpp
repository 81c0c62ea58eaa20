// One thread's pass over chunks of rows, for a group of queries.
#pragma once

#include "scan/collector.hpp"
#include "scan/queries.hpp"

namespace sszsl {

// A query uses the cheapest level that prunes well. Where one fails, the query skips it for a growing number of chunks,
// so data that defeats a bound costs a plain scan.
class Scanner {
 public:
  static constexpr std::size_t kMostRows = 1024;  // in a chunk

  // Levels below `first` are never tried.
  void start(const Kernels& cpu, const Store& store, const Queries& queries, std::size_t k, Level first);
  // The live rows from `first` on.
  void scan_range(std::size_t first, std::size_t count);
  // Live rows, each listed once.
  void scan_list(const std::uint32_t* rows, std::size_t count);

  Collector& collector(std::size_t query) { return tracks_[query].collector; }

 private:
  static constexpr std::size_t kGroup = 12;  // queries whose sums are in hand at once

  static constexpr std::size_t kPieceBytes = 384 << 10;
  static constexpr std::size_t kRowsToSettle = 150;  // for each of k; until then, many rows pass any bound

  struct Track {
    Collector collector;
    std::uint16_t skip[kLevels], penalty[kLevels];
  };
  struct Chunk {
    const std::uint32_t* rows;
    std::size_t count;
    bool consecutive;
  };
  struct Outcome {
    bool pruned;  // well enough to try the level again on the next chunk
    Level next;  // at which this chunk is still to be scanned, or kLevels
  };
  struct alignas(64) Terms {
    float scale[kMostRows], length[kMostRows], error[kMostRows], square[kMostRows], inverse[kMostRows];
  };
  struct alignas(64) Scratch {
    double sums[kGroup * kMostRows];
    std::int32_t survivors_dots[kMostRows];
    std::uint32_t rows[kMostRows], kept[kMostRows], survivors[kMostRows];
    float low[kMostRows], high[kMostRows];
    Terms chunk_terms, survivors_terms;
  };

  void scan(const Chunk& chunk);
  void run_level(Level level, const Chunk& chunk);
  void enqueue(std::size_t query, int from);
  RowTerms terms_of(Part part, const Chunk& chunk, Terms& spare) const;
  void multiply(Level level, const Chunk& chunk, const std::uint32_t* group, std::size_t size, void* sums,
                bool cached) const;
  Outcome sift_prefix(std::uint32_t query, const Chunk& chunk, const RowTerms& terms, const void* sums);
  Outcome sift(Level level, std::uint32_t query, const Chunk& chunk, const RowTerms& terms, const void* sums,
               std::size_t scanned);

  const Kernels* cpu_;
  const Store* store_;
  const Queries* queries_;
  std::size_t k_, seen_;
  Level first_;
  bool few_;  // so few queries that memory sets the pace
  std::vector<Track> tracks_;
  std::vector<std::uint32_t> queued_[kLevels];
  Buffer scratch_{sizeof(Scratch)};
};

}  // namespace sszsl
