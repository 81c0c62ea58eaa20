#include "store/image.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "core/threads.hpp"
#include "store/files.hpp"

namespace sszsl {

std::uint64_t checksum(const char* bytes, std::size_t size) {
  const auto absorb = [](std::uint64_t state, std::uint64_t word) {
    const std::uint64_t mixed = (state ^ word) * 0x9e3779b97f4a7c15;
    return mixed << 29 | mixed >> 35;
  };
  std::uint64_t lanes[8] = {1, 2, 3, 4, 5, 6, 7, 8}, result = size;
  for (std::size_t at = 0; at < size; at += sizeof lanes) {
    for (std::size_t i = 0; i < 8; ++i) {
      std::uint64_t word;
      std::memcpy(&word, bytes + at + 8 * i, 8);
      lanes[i] = absorb(lanes[i], word);
    }
  }
  for (const std::uint64_t lane : lanes) result = absorb(result, lane);
  return result;
}

std::unique_ptr<Image> Image::of_file(const std::string& path) {
  auto image = std::make_unique<Image>(std::string_view(), path);
  image->bytes_ = map_file(path);
  image->mapped_ = !image->bytes_.empty();
  return image;
}

Image::~Image() {
  if (mapped_) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void Image::refuse(const std::string& reason) const { throw FormatError(name_ + " " + reason); }

void Image::expect(std::string_view body, std::vector<std::uint64_t> checksums) {
  body_ = body;
  checksums_ = std::move(checksums);
  sound_ = std::vector<std::atomic<bool>>(checksums_.size());
}

void Image::verify_page(std::size_t page) const {
  const std::string_view bytes = body_.substr(page * kPageBytes, kPageBytes);
  if (checksum(bytes.data(), bytes.size()) != checksums_[page]) {
    refuse("is corrupt: a checksum does not match. Restore it from a copy, or build it again.");
  }
  sound_[page].store(true, std::memory_order_relaxed);
}

void Image::copy(const char* first, std::size_t size, char* to) const {
  constexpr std::size_t kPiece = 4 << 20;
  Team(0, static_cast<double>(size) / 8).run(divide_up(size, kPiece), [&](std::size_t task, unsigned) {
    const std::size_t begin = task * kPiece, end = std::min(begin + kPiece, size);
    for (std::size_t at = begin; at < end; at += kPageBytes) {
      verify(first + at, std::min(kPageBytes, end - at));
      std::memcpy(to + at, first + at, std::min(kPageBytes, end - at));
    }
    const std::size_t page = static_cast<std::size_t>(first + begin - bytes_.data()) / kPageBytes * kPageBytes;
    if (mapped_) madvise(const_cast<char*>(bytes_.data()) + page, end - begin, MADV_DONTNEED);
  });
}

}  // namespace sszsl
