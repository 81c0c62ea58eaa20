// Finds a row by its id.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sszsl {

constexpr std::uint32_t kNoRow = 0xffffffff;

// It takes no memory while the ids count up by one. Otherwise it is a hash table of row numbers.
class IdMap {
 public:
  // The last row with this id, or kNoRow.
  std::uint32_t find(const std::int64_t* ids, std::int64_t id) const {
    if (!slots_.empty()) return slots_[slot(ids, id)];
    const std::uint64_t row = count_ ? static_cast<std::uint64_t>(id) - static_cast<std::uint64_t>(ids[0]) : 0;
    return row < count_ ? static_cast<std::uint32_t>(row) : kNoRow;
  }

  // Takes in the rows that are new among the first `count`. If it throws, nothing has changed.
  void extend(const std::int64_t* ids, std::size_t count);

 private:
  std::size_t slot(const std::int64_t* ids, std::int64_t id) const {
    auto hash = static_cast<std::uint64_t>(id) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    std::size_t at = (hash >> 32) * slots_.size() >> 32;
    while (slots_[at] != kNoRow && ids[slots_[at]] != id) at = at + 1 < slots_.size() ? at + 1 : 0;
    return at;
  }

  std::size_t count_ = 0;
  std::vector<std::uint32_t> slots_;
};

}  // namespace sszsl
