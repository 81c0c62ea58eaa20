// The index file. docs/search.md describes it.
#pragma once

#include "store/files.hpp"
#include "store/store.hpp"

namespace sszsl {

// Writes the live rows.
void write_index(const Store& store, std::string_view attachment, const Sink& sink);

// With `map`, the store's columns point into the image.
Store read_index(std::unique_ptr<Image> image, bool map, std::string* attachment);

}  // namespace sszsl
