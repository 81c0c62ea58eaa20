// Exact search by the Euclidean-cosine (EC) distance, D(a, b) = (1 - eta * cos(a, b)) * |a - b|^2.
//
// Bad arguments throw std::invalid_argument, and a failed system call throws std::system_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sszsl {

inline constexpr double kDefaultEta = 0.9;
inline constexpr std::size_t kMaxDimensions = 65536;

// The caller's row-major array, with no gaps between rows.
template <class T>
struct Table {
  const T* data = nullptr;
  std::size_t rows = 0, columns = 0;

  const T* row(std::size_t i) const { return data + i * columns; }
};
using Matrix = Table<float>;

// The caller's list of ids.
struct Ids {
  Ids(const std::int64_t* first, std::size_t count) : data(first), size(count) {}
  Ids(const std::vector<std::int64_t>& ids) : Ids(ids.data(), ids.size()) {}

  const std::int64_t* data;
  std::size_t size;
};

struct Options {
  unsigned threads = 0;  // at most; 0 is default_threads()
  // Called often, on the calling thread only. Once it returns true, the call throws Cancelled.
  std::function<bool()> cancelled;
};

struct SearchOptions : Options {
  // Only these ids may be returned. Unknown ones are ignored.
  std::optional<Ids> allow;
  // One row of ids for each query, to rank in place of the whole index. Unknown and repeated ids are ignored, and a
  // query that is left with fewer than k is searched in full.
  std::optional<Table<std::int64_t>> candidates;
};

// For each query, `columns` rows, nearest first. That is k, or every row that may be returned if those are fewer.
struct Results {
  std::size_t columns = 0;
  std::vector<float> distances;
  std::vector<std::int64_t> ids;
};

struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("The call was cancelled.") {}
};

// A file that is not an index, or is truncated, damaged or of a newer format.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The kernels in use: the best that the processor runs, or those that $SSZSL_ISA names.
const char* instruction_set();
// Every set that the processor runs, best first.
std::vector<std::string> instruction_sets();
// The cores that this process may use.
unsigned default_threads();

// Writes the distance of every pair to `out`, which holds a.rows x b.rows values.
void ec_distance(Matrix a, Matrix b, float* out, double eta = kDefaultEta, const Options& options = {});

// Every method may run beside any other, from any thread, and sees one state of the index.
class Index {
 public:
  explicit Index(std::size_t dimensions, double eta = kDefaultEta);
  Index(Index&&) noexcept;
  Index& operator=(Index&&) noexcept;
  ~Index();

  std::size_t size() const;
  std::size_t dimensions() const;
  double eta() const;

  // Copies all the rows or none, and returns their ids. Without `ids`, they count up from past the highest ever used.
  // An id that is taken or repeated throws, unless `replace` is set: then its last row stays.
  std::vector<std::int64_t> add(Matrix vectors, std::optional<Ids> ids = std::nullopt, bool replace = false,
                                unsigned threads = 0);
  // Returns how many it found.
  std::size_t remove(Ids ids);
  // Writes ids.size x dimensions() values. An unknown id throws std::out_of_range.
  void get(Ids ids, float* out) const;
  // In the order of adding.
  std::vector<std::int64_t> ids() const;

  // Ranks by the formula in double precision, rounded to float. Ties go to the lower id.
  Results search(Matrix queries, std::size_t k, const SearchOptions& options = {}) const;

  // Replaces the file whole or not at all. `attachment` is any data of the caller's, which load() hands back.
  void save(const std::string& path, std::string_view attachment = {}) const;
  // A mapped index reads and checks each part of its file on first use, so any method may throw FormatError.
  static Index load(const std::string& path, bool map = false, std::string* attachment = nullptr);
  // The same format, in memory.
  std::string to_bytes(std::string_view attachment = {}) const;
  static Index from_bytes(std::string_view bytes, std::string* attachment = nullptr);

 private:
  friend struct IndexAccess;
  struct State;
  explicit Index(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace sszsl
