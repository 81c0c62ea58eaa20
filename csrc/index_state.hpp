// What an Index holds, for the library's own back ends.
#pragma once

#include "core/shared_lock.hpp"
#include "store/store.hpp"

namespace sszsl {

struct Index::State {
  explicit State(Store contents) : store(std::move(contents)), size(store.live) {}

  Store store;
  SharedLock lock;
  std::atomic<std::size_t> size;  // readable without the lock
};

struct IndexAccess {
  static Index::State& state(const Index& index) { return *index.state_; }
};

}  // namespace sszsl
