#include "store/id_map.hpp"

namespace sszsl {

void IdMap::extend(const std::int64_t* ids, std::size_t count) {
  std::size_t row = count_;
  if (slots_.empty()) {
    while (row < count && static_cast<std::uint64_t>(ids[row]) - static_cast<std::uint64_t>(ids[0]) == row) ++row;
  }
  if (row < count && slots_.size() * 3 < count * 4) {
    slots_ = std::vector<std::uint32_t>(2 * count, kNoRow);
    row = 0;
  }
  for (; row < count; ++row) slots_[slot(ids, ids[row])] = static_cast<std::uint32_t>(row);
  count_ = count;
}

}  // namespace sszsl
