// The public Index: a store behind a lock.
#include <cstring>
#include <shared_mutex>

#include "index_state.hpp"
#include "scan/search.hpp"
#include "store/format.hpp"

namespace sszsl {

Index::Index(std::size_t dimensions, double eta) : Index(std::make_unique<State>(Store(dimensions, eta))) {}
Index::Index(std::unique_ptr<State> state) : state_(std::move(state)) {}
Index::Index(Index&&) noexcept = default;
Index& Index::operator=(Index&&) noexcept = default;
Index::~Index() = default;

std::size_t Index::size() const { return state_->size; }
std::size_t Index::dimensions() const { return state_->store.dimensions; }
double Index::eta() const { return state_->store.eta; }

std::vector<std::int64_t> Index::add(Matrix vectors, std::optional<Ids> ids, bool replace, unsigned threads) {
  const std::lock_guard writing(state_->lock);
  std::vector<std::int64_t> added = state_->store.add(vectors, ids, replace, threads);
  state_->size = state_->store.live;
  return added;
}

std::size_t Index::remove(Ids ids) {
  const std::lock_guard writing(state_->lock);
  const std::size_t found = state_->store.remove(ids);
  state_->size = state_->store.live;
  return found;
}

void Index::get(Ids ids, float* out) const {
  const std::shared_lock reading(state_->lock);
  const Store& store = state_->store;
  for (std::size_t i = 0; i < ids.size; ++i) {
    const std::uint32_t row = store.find(ids.data[i]);
    if (row == kNoRow) throw std::out_of_range("id " + std::to_string(ids.data[i]) + " is not in the index.");
    store.verify(store.vectors, row, 1);
    std::memcpy(out + i * store.dimensions, store.vectors.at(row), store.vectors.stride);
  }
}

std::vector<std::int64_t> Index::ids() const {
  const std::shared_lock reading(state_->lock);
  const Store& store = state_->store;
  std::vector<std::int64_t> ids;
  ids.reserve(store.live);
  for (std::size_t row = 0; row < store.rows; ++row) {
    if (!store.removed[row]) ids.push_back(*store.ids.at<std::int64_t>(row));
  }
  return ids;
}

Results Index::search(Matrix queries, std::size_t k, const SearchOptions& options) const {
  const std::shared_lock reading(state_->lock);
  return search_store(state_->store, queries, k, options);
}

void Index::save(const std::string& path, std::string_view attachment) const {
  replace_file(path, [&](const Sink& sink) {
    const std::shared_lock reading(state_->lock);
    write_index(state_->store, attachment, sink);
  });
}

Index Index::load(const std::string& path, bool map, std::string* attachment) {
  return Index(std::make_unique<State>(read_index(Image::of_file(path), map, attachment)));
}

std::string Index::to_bytes(std::string_view attachment) const {
  const std::shared_lock reading(state_->lock);
  std::string bytes;
  write_index(state_->store, attachment, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

Index Index::from_bytes(std::string_view bytes, std::string* attachment) {
  return Index(std::make_unique<State>(read_index(std::make_unique<Image>(bytes, "The data"), false, attachment)));
}

}  // namespace sszsl
