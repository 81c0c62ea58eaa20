#include "cuda/mirror.cuh"

namespace sszsl::gpu {

DeviceRows Mirror::update(const Store& store, const Queue& queue) {
  const Codes& whole = store.codes[kWhole];
  const Column* const sources[] = {&store.vectors, &store.exact_squares, &store.ids,    &store.squares, &store.inverses,
                                   &whole.bytes,   &whole.scale,         &whole.length, &whole.error};
  if (store.layout != layout_ || store.rows > capacity_ || !capacity_) {
    const size_t capacity = store.rows + (capacity_ ? store.rows / 8 : 0);  // An index that grew once will again.
    *this = {};
    for (size_t i = 0; i < std::size(sources); ++i) columns_[i].fit(capacity * sources[i]->stride, queue);
    mean_.assign(store.coder.mean.data(), store.dimensions, queue);
    layout_ = store.layout;
    capacity_ = capacity;
  }
  for (size_t i = 0; rows_ < store.rows && i < std::size(sources); ++i) {
    const Column& source = *sources[i];
    store.verify(source, rows_, store.rows - rows_);
    queue.upload(columns_[i].data() + rows_ * source.stride, source.at(rows_), (store.rows - rows_) * source.stride);
  }
  rows_ = store.rows;

  const auto floats = [this](size_t i) { return reinterpret_cast<const float*>(columns_[i].data()); };
  return {store.dimensions,
          whole.bytes.stride,
          store.eta,
          store.coder.mixed,
          mean_.data(),
          floats(0),
          reinterpret_cast<const double*>(columns_[1].data()),
          reinterpret_cast<const std::int64_t*>(columns_[2].data()),
          {floats(3), floats(4)},
          reinterpret_cast<const std::uint8_t*>(columns_[5].data()),
          {floats(6), floats(7), floats(8)}};
}

const uint32_t* Mirror::live_rows(const Store& store, const Queue& queue) {
  if (store.live == store.rows) return nullptr;
  if (listed_ == std::pair(store.rows, store.live)) return live_rows_.data();
  std::vector<uint32_t> live;
  for (uint32_t row = 0; row < store.rows; ++row) {
    if (!store.removed[row]) live.push_back(row);
  }
  listed_ = {};
  live_rows_.assign(live.data(), live.size(), queue);
  listed_ = {store.rows, store.live};
  return live_rows_.data();
}

}  // namespace sszsl::gpu
