// Plans a search on a device.
#include <algorithm>
#include <shared_mutex>

#include "core/checks.hpp"
#include "cuda/wave.cuh"
#include "index_state.hpp"

namespace sszsl::gpu {
namespace {

constexpr size_t kLeastCapacity = 8192, kFirstStage = 4096;  // in rows
constexpr size_t kMostQueries = 1024, kWaveBytes = 256 << 20;
constexpr size_t kLooseness = 16;  // how many times more rows than truly qualify a stage may list

struct Workspace {
  Reusable<float> queries, centred, spare_distances;
  Reusable<double> squares;
  Reusable<std::int8_t> codes;
  Reusable<Progress> progress;
  Reusable<Listed> lists;
  Reusable<std::int64_t> spare_ids;
  Reusable<uint32_t> allowed;
};

void scan_in_stages(Wave wave, const Queue& queue, const SearchOptions& options) {
  const size_t growth = std::clamp<size_t>(wave.capacity / (kLooseness * wave.k), 2, 32);
  for (size_t end = divide_up(std::max(kFirstStage, 2 * wave.k), kTile); wave.first_tile < wave.tiles; end *= growth) {
    if (options.cancelled && options.cancelled()) throw Cancelled();
    wave.last_tile = std::min(end, wave.tiles);
    scan(wave, queue);
    settle(wave, queue);
    wave.first_tile = wave.last_tile;
  }
}

// The candidates become the lists. A query with too few has its list marked as overflowed, and so meets every row.
void rank(Wave wave, const Queue& queue, const Store& store, Table<std::int64_t> candidates,
          const std::vector<uint32_t>* allowed) {
  std::vector<Progress> progress(wave.query_count);
  std::vector<Listed> lists(wave.query_count * wave.capacity);
  for (size_t q = 0; q < wave.query_count; ++q) {
    const std::vector<uint32_t> rows = store.find_allowed({candidates.row(q), candidates.columns}, allowed);
    for (size_t i = 0; i < rows.size(); ++i) lists[q * wave.capacity + i] = {rows[i], 0, kInfinity};
    progress[q] = {{}, kInfinity, rows.size() < wave.k ? kNoRow : static_cast<uint32_t>(rows.size()), 0};
  }
  queue.upload(wave.progress, progress.data(), progress.size() * sizeof(Progress));
  queue.upload(wave.lists, lists.data(), lists.size() * sizeof(Listed));
  wave.last_tile = wave.tiles;
  settle(wave, queue);
}

}  // namespace

struct Searcher::State {
  State(const Index& searched, int device_) : index(searched), device(device_) {}

  const Index& index;
  int device;
  std::mutex mutex;
  Mirror mirror;
  Workspace space;
};

Searcher::Searcher(const Index& index, int device) : state_(std::make_unique<State>(index, device)) {}
Searcher::~Searcher() = default;

Found Searcher::search(const Input& input, size_t k, const SearchOptions& options, std::uintptr_t stream) {
  const std::lock_guard turn(state_->mutex);
  auto& index = IndexAccess::state(state_->index);
  const std::shared_lock reading(index.lock);
  const Store& store = index.store;
  check_width("queries", input.columns, store.dimensions);
  if (options.candidates) check_candidates(options.candidates->rows, input.rows);

  const Queue queue({state_->device, stream});
  Workspace& space = state_->space;
  const std::vector<uint32_t> allowed = options.allow ? store.find_all(*options.allow) : std::vector<uint32_t>();
  Wave wave{};
  wave.table = state_->mirror.update(store, queue);
  wave.visible = options.allow ? space.allowed.assign(allowed.data(), allowed.size(), queue)
                               : state_->mirror.live_rows(store, queue);
  wave.visible_count = options.allow ? allowed.size() : store.live;
  wave.tiles = divide_up(wave.visible_count, kTile);
  wave.leap = scattering_leap(wave.tiles);
  wave.k = k = std::min(k, wave.visible_count);
  wave.capacity = std::min(wave.visible_count, options.candidates ? options.candidates->columns
                                                                  : std::max(kLeastCapacity, 2 * kLooseness * k));

  const size_t width = wave.table.width, query_bytes = (wave.capacity + k) * sizeof(Listed) + 5 * width;
  const size_t step = std::min(input.rows, std::clamp<size_t>(kWaveBytes / query_bytes, 1, kMostQueries));
  const Matrix queries = plain_matrix(input, space.queries, queue);
  double* const squares = space.squares.fit(queries.rows, queue);
  wave.centred = space.centred.fit(step * width, queue);
  wave.codes = space.codes.fit(step * width, queue);
  wave.progress = space.progress.fit(step, queue);
  wave.lists = space.lists.fit(step * wave.capacity, queue);
  wave.spare_distances = space.spare_distances.fit(step * k, queue);
  wave.spare_ids = space.spare_ids.fit(step * k, queue);
  const size_t id_bytes = round_up(queries.rows * k * sizeof(std::int64_t), 256);  // DLPack asks for this alignment.
  const auto results = allocate(id_bytes + queries.rows * k * sizeof(float), queue.device());
  const Found found{k, {results, static_cast<char*>(results.get()) + id_bytes}, results};

  for (size_t first = 0; first < queries.rows; first += step) {
    wave.queries = queries.row(first);
    wave.query_count = std::min(step, queries.rows - first);
    wave.squares = squares + first;
    wave.distances = static_cast<float*>(found.distances.get()) + first * k;
    wave.ids = static_cast<std::int64_t*>(found.ids.get()) + first * k;
    encode_queries(wave, queue);
    if (k && options.candidates) {
      rank(wave, queue, store, {options.candidates->row(first), wave.query_count, options.candidates->columns},
           options.allow ? &allowed : nullptr);
    } else if (k) {
      scan_in_stages(wave, queue, options);
    }
    if (first + step < queries.rows) queue.wait();  // so that a cancellation finds little work queued
  }
  check_squares("queries", squares, queries.rows, queue);
  return found;
}

}  // namespace sszsl::gpu
