// Aligned memory that can grow.
#pragma once

#include <cstddef>
#include <utility>

namespace sszsl {

// Aligned to a cache line and not initialised, with kOverrun bytes to spare. A large one is mapped, so it grows without
// a copy, and its unused part takes no memory.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes) { reserve(bytes, 0); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  // Makes room for `bytes`, keeping the first `used`.
  void reserve(std::size_t bytes, std::size_t used);
  // Returns the memory past `used` to the system, where it can.
  void trim(std::size_t used) noexcept;

  template <class T = char>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
  }

  void* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace sszsl
