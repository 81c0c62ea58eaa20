// Plans a search: which rows, in what order, and on which threads.
#pragma once

#include "store/store.hpp"

namespace sszsl {

Results search_store(const Store& store, Matrix queries, std::size_t k, const SearchOptions& options);

}  // namespace sszsl
