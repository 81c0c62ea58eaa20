#include "store/format.hpp"

#include <algorithm>
#include <cstring>

#include "core/threads.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Index files are little-endian.");

namespace sszsl {
namespace {

using std::size_t;
using std::uint64_t;

constexpr char kMagic[8] = {'S', 'S', 'Z', 'S', 'L', 'I', 'X', '\n'};
constexpr uint64_t kVersion = 1;
constexpr size_t kAlignment = 64;

struct Header {
  char magic[8];
  uint64_t version, dimensions, rows, next_id, until_refit, prefix_width, mixed, attachment_bytes;
  double eta;
  uint64_t reserved[5];
  uint64_t checksum;  // of the header, with this field zero
};
static_assert(sizeof(Header) == 128);

uint64_t checksum_of(Header header) {
  header.checksum = 0;
  return checksum(reinterpret_cast<const char*>(&header), sizeof header);
}

template <class T>
std::string_view bytes_of(const T* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

// Passes sections on to a sink, and ends with the checksums of their pages.
class BodyWriter {
 public:
  explicit BodyWriter(const Sink& sink) : sink_(sink) {}

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, kFlushBytes - waiting_.size());
      waiting_ += piece;
      bytes.remove_prefix(piece.size());
      if (waiting_.size() == kFlushBytes) flush();
    }
  }
  void end_section() { write(std::string(round_up(waiting_.size(), kAlignment) - waiting_.size(), 0)); }
  void section(std::string_view bytes) {
    write(bytes);
    end_section();
  }
  void finish() {
    section(std::string(kOverrun, 0));
    flush();
    sink_(bytes_of(checksums_.data(), checksums_.size()));
  }

 private:
  static constexpr size_t kFlushBytes = 8 * kPageBytes;

  void flush() {
    for (size_t at = 0; at < waiting_.size(); at += kPageBytes) {
      checksums_.push_back(checksum(&waiting_[at], std::min(kPageBytes, waiting_.size() - at)));
    }
    sink_(waiting_);
    waiting_.clear();
  }

  const Sink& sink_;
  std::string waiting_;
  std::vector<uint64_t> checksums_;
};

Header read_header(const Image& image) {
  const std::string_view bytes = image.bytes();
  if (bytes.empty()) image.refuse("is empty, so it is not an sszsl index.");
  if (bytes.substr(0, 8) != std::string_view(kMagic, std::min<size_t>(8, bytes.size())))
    image.refuse("is not an sszsl index.");
  if (bytes.size() < sizeof(Header)) image.refuse("is truncated: it ends within its header.");
  Header h;
  std::memcpy(&h, bytes.data(), sizeof h);
  if (h.version > kVersion) {
    image.refuse("has format version " + std::to_string(h.version) + ", which is newer than this release reads (" +
                 std::to_string(kVersion) + "). Upgrade sszsl.");
  }
  const bool possible = h.version && h.dimensions && h.dimensions <= kMaxDimensions && h.rows <= kMaxRows &&
                        h.next_id <= uint64_t{1} << 63 && h.prefix_width <= Coder::kLongestPrefix &&
                        h.prefix_width % Coder::kPrefixStep == 0 && h.attachment_bytes < uint64_t{1} << 60 &&
                        h.eta >= 0 && h.eta <= 1;
  if (h.checksum != checksum_of(h) || !possible) image.refuse("is corrupt: its header is damaged.");
  return h;
}

}  // namespace

void write_index(const Store& store, std::string_view attachment, const Sink& sink) {
  const Coder& coder = store.coder;
  Header header{{},
                kVersion,
                store.dimensions,
                store.live,
                store.next_id,
                store.until_refit,
                coder.width(kPrefix),
                coder.mixed,
                attachment.size(),
                store.eta,
                {},
                0};
  std::memcpy(header.magic, kMagic, sizeof kMagic);
  header.checksum = checksum_of(header);
  sink(bytes_of(&header, 1));

  BodyWriter body(sink);
  body.section(bytes_of(coder.mean.data(), coder.mean.size()));
  body.section(bytes_of(coder.axes.data(), coder.axes.size()));
  body.section(attachment);
  for (const Column* column : const_cast<Store&>(store).columns()) {
    for (size_t first = 0, last = 0; first < store.rows; first = last + 1) {
      for (last = first; last < store.rows && !store.removed[last];) ++last;
      store.verify(*column, first, last - first);
      body.write({column->at(first), (last - first) * column->stride});
    }
    body.end_section();
  }
  body.finish();
}

Store read_index(std::unique_ptr<Image> image, bool map, std::string* attachment) {
  const Header header = read_header(*image);
  Store store(header.dimensions, header.eta);
  store.codes[kPrefix] = Codes(header.prefix_width);
  store.coder.axes.resize(header.prefix_width * header.dimensions);
  store.coder.mixed = header.mixed;
  store.rows = store.live = header.rows;
  store.next_id = header.next_id;
  store.until_refit = header.until_refit;

  std::vector<size_t> sizes{store.coder.mean.size() * 4, store.coder.axes.size() * 4, header.attachment_bytes};
  for (const Column* column : store.columns()) sizes.push_back(store.rows * column->stride);
  size_t body_size = kOverrun;
  for (const size_t size : sizes) body_size += round_up(size, kAlignment);
  const size_t pages = divide_up(body_size, kPageBytes), expected = sizeof header + body_size + 8 * pages;
  if (const size_t size = image->bytes().size(); size != expected) {
    image->refuse((size < expected ? "is truncated: it has " : "is corrupt: it has ") + std::to_string(size) +
                  " bytes, and should have " + std::to_string(expected) + ".");
  }
  const char* at = image->bytes().data() + sizeof header;
  std::vector<uint64_t> checksums(pages);
  std::memcpy(checksums.data(), at + body_size, 8 * pages);
  image->expect({at, body_size}, std::move(checksums));

  auto size = sizes.begin();
  const auto next = [&] { return std::exchange(at, at + round_up(*size++, kAlignment)); };
  for (auto* values : {&store.coder.mean, &store.coder.axes}) {
    image->copy(next(), values->size() * 4, reinterpret_cast<char*>(values->data()));
  }
  const char* attached = next();
  if (attachment) {
    attachment->resize(header.attachment_bytes);
    image->copy(attached, attachment->size(), attachment->data());
  }
  for (Column* column : store.columns()) {
    column->mapped = next();
    if (column->stride <= 8) image->verify(column->mapped, store.rows * column->stride);
  }
  image->verify(at, kOverrun);
  store.removed.resize(store.rows);
  store.image = std::move(image);
  if (!map) store.own();
  store.id_map.extend(store.ids.at<std::int64_t>(0), store.rows);
  return store;
}

}  // namespace sszsl
