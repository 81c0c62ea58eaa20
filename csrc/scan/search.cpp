#include "scan/search.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/threads.hpp"
#include "scan/scanner.hpp"

namespace sszsl {
namespace {

using std::size_t;
using RowList = std::vector<std::uint32_t>;

constexpr size_t kChunkBytes = 512 << 10;  // of codes, which stay in the second-level cache while all queries pass
constexpr size_t kMostQueries = 264;  // in one pass over the rows
constexpr size_t kQueriesToAmortise = 96;  // enough that reading the rows no longer matters
constexpr size_t kRowsToEncode = 40;  // enough to repay encoding the query
constexpr size_t kRowsToPrefix = 4096;  // enough to repay projecting the query

struct Workspace {
  Queries queries;
  Scanner scanner;
};

// Lends the calling thread's workspaces, so that a small search allocates next to nothing. A search that runs within
// another, from a signal handler, finds none and makes its own.
class Workspaces {
 public:
  Workspaces(size_t count, bool keep) : keep_(keep) {
    lent_.swap(idle());
    lent_.resize(std::max(count, lent_.size()));
  }
  ~Workspaces() {
    if (keep_) lent_.swap(idle());
  }
  Workspace& operator[](size_t worker) { return lent_[worker]; }

 private:
  static std::vector<Workspace>& idle() {
    thread_local std::vector<Workspace> workspaces;
    return workspaces;
  }
  std::vector<Workspace> lent_;
  bool keep_;
};

// The rows to scan, as chunks in a scattered order.
class Chunks {
 public:
  Chunks(const Store& store, const RowList* list, size_t k, size_t queries, size_t multiple)
      : list_(list), rows_(list ? list->size() : store.rows) {
    first_level_ = rows_ < 2 * k                                          ? kExact
                   : rows_ < kRowsToEncode                                ? kDots
                   : store.coder.width(kPrefix) && rows_ >= kRowsToPrefix ? kPrefixCodes
                                                                          : kWholeCodes;
    // Between them, many queries read most whole codes too, and those must then fit the cache with room to spare.
    const bool many = queries >= kQueriesToAmortise;
    const size_t width = store.coder.width(first_level_ == kPrefixCodes && !many ? kPrefix : kWhole);
    const size_t most = std::clamp<size_t>(kChunkBytes / (1 + many) / width / 64 * 64, 64, Scanner::kMostRows);
    step_ = round_up(divide_up(rows_, round_up(divide_up(rows_, most), multiple)), 16);
    count_ = divide_up(rows_, step_);
    leap_ = scattering_leap(count_);
  }

  size_t size() const { return count_; }
  Level first_level() const { return first_level_; }

  void scan(size_t i, Scanner& scanner) const {
    const size_t first = i * leap_ % count_ * step_, count = std::min(step_, rows_ - first);
    list_ ? scanner.scan_list(list_->data() + first, count) : scanner.scan_range(first, count);
  }

 private:
  const RowList* list_;
  size_t rows_, step_, count_, leap_;
  Level first_level_;
};

class Search {
 public:
  Search(const Store& store, Matrix queries, const RowList* allowed, const SearchOptions& options, Results& results)
      : store_(store),
        queries_(queries),
        allowed_(allowed),
        results_(results),
        k_(results.columns),
        rows_(options.candidates ? options.candidates->columns
              : allowed          ? allowed->size()
                                 : store.rows),
        team_(options.threads, cycles(options.candidates.has_value()), &options.cancelled),
        spaces_(team_.size(), k_ <= 256) {}

  void scan_all() {
    const size_t count = queries_.rows, threads = team_.size();
    const bool cached = rows_ * store_.dimensions <= 4 * kChunkBytes || rows_ < 32 * k_ * threads;
    const bool by_queries = threads == 1 || count >= kQueriesToAmortise * threads || (cached && count >= threads);
    if (!by_queries) return split_rows();
    // Few rows stay in the cache, and then so should the queries, from their encoding to their last use.
    const size_t most = rows_ * store_.dimensions <= kChunkBytes ? 12 : kMostQueries;
    const size_t step = divide_up(count, round_up(divide_up(count, most), threads));
    const Chunks chunks(store_, allowed_, k_, count, 1);
    team_.run(divide_up(count, step), [&](size_t task, unsigned worker) {
      scan_alone(chunks, task * step, std::min((task + 1) * step, count), worker);
    });
  }

  void rank(Table<std::int64_t> candidates) {
    team_.run(queries_.rows, [&](size_t query, unsigned worker) {
      const RowList rows = store_.find_allowed({candidates.row(query), candidates.columns}, allowed_);
      scan_alone(Chunks(store_, rows.size() < k_ ? allowed_ : &rows, k_, 1, 1), query, query + 1, worker);
    });
  }

 private:
  double cycles(bool scattered) const {
    const auto d = static_cast<double>(store_.dimensions), count = static_cast<double>(queries_.rows);
    const double pair = scattered ? d / 4 : d / static_cast<double>(cpu_.code_rate) + 1;
    return static_cast<double>(rows_) * (count * pair + d / 32) + count * (d + 500) * static_cast<double>(k_ + 5) / 10;
  }

  void scan_alone(const Chunks& chunks, size_t first, size_t last, unsigned worker) {
    Workspace& space = spaces_[worker];
    space.queries.prepare(cpu_, store_, queries_, first, last, chunks.first_level());
    space.scanner.start(cpu_, store_, space.queries, k_, chunks.first_level());
    for (size_t i = 0; i < chunks.size(); ++i) {
      if (i) team_.check(worker);
      chunks.scan(i, space.scanner);
    }
    for (size_t query = first; query < last; ++query) finish(space.scanner.collector(query - first), query);
  }

  void split_rows() {
    const Chunks chunks(store_, allowed_, k_, queries_.rows, team_.size());
    Queries& shared = spaces_[0].queries;
    const size_t step = divide_up(queries_.rows, divide_up(queries_.rows, kMostQueries));
    for (size_t first = 0; first < queries_.rows; first += step) {
      shared.prepare(cpu_, store_, queries_, first, std::min(first + step, queries_.rows), chunks.first_level());
      std::vector<char> started(team_.size());
      std::vector<std::atomic<float>> limits(shared.size());
      for (auto& limit : limits) limit.store(kInfinity, std::memory_order_relaxed);
      const auto scanner_of = [&](unsigned worker) -> Scanner& {
        Scanner& scanner = spaces_[worker].scanner;
        if (!started[worker]) scanner.start(cpu_, store_, shared, k_, chunks.first_level()), started[worker] = true;
        return scanner;
      };
      scanner_of(0);
      team_.run(chunks.size(), [&](size_t chunk, unsigned worker) {
        Scanner& scanner = scanner_of(worker);
        // Any thread's limit holds for all, so a lost update costs only a little pruning.
        for (size_t q = 0; q < shared.size(); ++q) {
          const float best = limits[q].load(std::memory_order_relaxed), own = scanner.collector(q).limit();
          own < best ? limits[q].store(own, std::memory_order_relaxed) : scanner.collector(q).lower_limit(best);
        }
        chunks.scan(chunk, scanner);
      });
      team_.run(shared.size(), [&](size_t q, unsigned) {
        Collector& merged = spaces_[0].scanner.collector(q);
        for (unsigned worker = 1; worker < team_.size(); ++worker) {
          if (started[worker]) merged.absorb(spaces_[worker].scanner.collector(q));
        }
        finish(merged, first + q);
      });
    }
  }

  void finish(Collector& best, size_t query) {
    best.finish(&results_.distances[query * k_], &results_.ids[query * k_]);
  }

  const Kernels& cpu_ = kernels();
  const Store& store_;
  Matrix queries_;
  const RowList* allowed_;
  Results& results_;
  size_t k_, rows_;
  Team team_;
  Workspaces spaces_;
};

void check_queries(Matrix queries) {
  for (size_t i = 0; i < queries.rows; ++i)
    check_row("queries", i, kernels().exact_square(queries.row(i), queries.columns));
}

}  // namespace

Results search_store(const Store& store, Matrix queries, size_t k, const SearchOptions& options) {
  check_width("queries", queries.columns, store.dimensions);
  if (options.candidates) check_candidates(options.candidates->rows, queries.rows);
  const RowList allowed = options.allow ? store.find_all(*options.allow) : RowList();
  Results results{std::min(k, options.allow ? allowed.size() : store.live), {}, {}};
  if (!results.columns || !queries.rows) {
    check_queries(queries);
    return results;
  }
  results.distances.resize(queries.rows * results.columns);
  results.ids.resize(queries.rows * results.columns);
  try {
    Search search(store, queries, options.allow ? &allowed : nullptr, options, results);
    options.candidates ? search.rank(*options.candidates) : search.scan_all();
  } catch (const std::invalid_argument&) {
    check_queries(queries);  // names the first bad row, whichever a thread met first
    throw;
  }
  return results;
}

}  // namespace sszsl
