// An index's rows, ids and codes. It has no lock of its own.
#pragma once

#include <array>

#include "core/buffer.hpp"
#include "core/exact.hpp"
#include "store/coder.hpp"
#include "store/id_map.hpp"
#include "store/image.hpp"

namespace sszsl {

constexpr std::size_t kMaxRows = 0x7fffffff;

// `stride` bytes for each row, in a buffer of its own or in the store's image.
struct Column {
  std::size_t stride = 0;
  const char* mapped = nullptr;
  Buffer owned;

  template <class T = char>
  const T* at(std::size_t row) const {
    return reinterpret_cast<const T*>((mapped ? mapped : owned.data()) + row * stride);
  }
  template <class T = char>
  T* edit(std::size_t row) {
    return reinterpret_cast<T*>(owned.data() + row * stride);
  }
  void reserve(std::size_t rows, std::size_t used) { owned.reserve(rows * stride, used * stride); }
};

// One part's codes, and the terms of its bound.
struct Codes {
  Column bytes, scale, length, error;

  explicit Codes(std::size_t width = 0);
  std::array<Column*, 4> columns() { return {&bytes, &scale, &length, &error}; }
  Rounded<const float*> terms(std::size_t row) const {
    return {scale.at<float>(row), length.at<float>(row), error.at<float>(row)};
  }
};

// Rows stay in the order of adding. A removed row keeps its place until enough of them make it worth closing the gaps.
struct Store {
  Store(std::size_t dimensions, double eta);

  std::size_t dimensions;
  double eta;
  std::size_t rows = 0, live = 0;
  std::uint64_t next_id = 0;  // past every id that has been used, and 2^63 at most
  std::size_t until_refit = 0;  // rows that may yet be added before the coder is fitted again
  std::uint64_t layout = 0;  // changes whenever a row moves or gets other codes

  Column vectors, exact_squares, ids, squares, inverses;
  Coder coder;
  Codes codes[2];  // by Part
  IdMap id_map;
  std::vector<bool> removed;
  std::unique_ptr<Image> image;  // while the columns are mapped

  // In the order of the file.
  std::array<Column*, 13> columns();

  std::vector<std::int64_t> add(Matrix added, std::optional<Ids> given, bool replace, unsigned threads);
  std::size_t remove(Ids doomed);
  // Copies mapped columns into memory.
  void own();

  // The live row with this id, or kNoRow.
  std::uint32_t find(std::int64_t id) const {
    const std::uint32_t row = id_map.find(ids.at<std::int64_t>(0), id);
    return row == kNoRow || (live < rows && removed[row]) ? kNoRow : row;
  }
  // The live rows among `wanted`, in rising order and each once.
  std::vector<std::uint32_t> find_all(Ids wanted) const;
  // The same, within an earlier result unless that is null.
  std::vector<std::uint32_t> find_allowed(Ids wanted, const std::vector<std::uint32_t>* allowed) const;

  // Vectors and code bytes must pass through here before they are read. The other columns are checked on loading.
  void verify(const Column& column, std::size_t first, std::size_t count) const {
    if (image) image->verify(column.at(first), count * column.stride);
  }
  void verify_listed(const Column& column, const std::uint32_t* list, std::size_t count) const {
    for (std::size_t i = 0; image && i < count; ++i) verify(column, list[i], 1);
  }

  ExactRows exact() const { return {vectors.at<float>(0), exact_squares.at<double>(0), dimensions, eta}; }

 private:
  std::vector<std::int64_t> choose_ids(std::size_t count, std::optional<Ids> given, bool replace) const;
  void append_vectors(Matrix added, unsigned threads);
  void encode(const Coder& with, Codes (&into)[2], std::size_t first, std::size_t last, unsigned threads) const;
  void compact_if_sparse() noexcept;
};

}  // namespace sszsl
