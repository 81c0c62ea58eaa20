// The bytes of a saved index, and their checksums.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sszsl {

constexpr std::size_t kPageBytes = 64 << 10;  // each has a checksum

// `size` is a multiple of 64. A change within any one 8-byte word always changes the result.
std::uint64_t checksum(const char* bytes, std::size_t size);

// A mapped file, or the caller's bytes. A page is checked once, when it is first needed.
class Image {
 public:
  static std::unique_ptr<Image> of_file(const std::string& path);
  Image(std::string_view bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {}
  Image(const Image&) = delete;
  ~Image();

  std::string_view bytes() const { return bytes_; }
  [[noreturn]] void refuse(const std::string& reason) const;

  void expect(std::string_view body, std::vector<std::uint64_t> checksums);
  // Throws unless this part of the body is sound.
  void verify(const char* first, std::size_t size) const {
    const auto offset = static_cast<std::size_t>(first - body_.data());
    for (std::size_t page = offset / kPageBytes; size && page * kPageBytes < offset + size; ++page) {
      if (!sound_[page].load(std::memory_order_relaxed)) verify_page(page);
    }
  }
  // Checks and copies a part of the body, without keeping it resident.
  void copy(const char* first, std::size_t size, char* to) const;

 private:
  void verify_page(std::size_t page) const;

  std::string_view bytes_, body_;
  std::string name_;
  bool mapped_ = false;
  std::vector<std::uint64_t> checksums_;
  mutable std::vector<std::atomic<bool>> sound_;
};

}  // namespace sszsl
