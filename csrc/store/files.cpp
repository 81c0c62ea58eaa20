#include "store/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <stdexcept>

namespace sszsl {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, int code = errno) {
  throw fs::filesystem_error("index file", path, std::error_code(code, std::generic_category()));
}

struct Descriptor {
  int number;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

void check_name(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw std::invalid_argument("The path holds a null character.");
}

void check_regular(const std::string& path, const struct stat& status) {
  if (!S_ISREG(status.st_mode)) fail(path, S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
}

}  // namespace

std::string_view map_file(const std::string& path) {
  check_name(path);
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status;
  if (file.number < 0 || fstat(file.number, &status)) fail(path);
  check_regular(path, status);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* bytes = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0) : nullptr;
  if (bytes == MAP_FAILED) fail(path);
  return {static_cast<const char*>(bytes), size};
}

void replace_file(const std::string& path, const std::function<void(const Sink&)>& write) {
  check_name(path);
  struct stat old;
  const bool exists = !stat(path.c_str(), &old);
  if (exists) check_regular(path, old);
  const fs::path target = fs::weakly_canonical(fs::absolute(path)), folder = target.parent_path();
  std::random_device random;
  const fs::path partial = folder / (".sszsl-" + std::to_string(random()) + std::to_string(random()) + ".partial");

  const Descriptor file{open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666)};
  if (file.number < 0) fail(path);
  try {
    write([&](std::string_view bytes) {
      while (!bytes.empty()) {
        const ssize_t written = ::write(file.number, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail(path);
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
      }
    });
    if (exists) {  // Neither is possible for every user or on every file system.
      [[maybe_unused]] const int same_owner = fchown(file.number, old.st_uid, old.st_gid);
      fchmod(file.number, old.st_mode & 0777);
    }
    if (fsync(file.number) || rename(partial.c_str(), target.c_str())) fail(path);
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
  fsync(Descriptor{open(folder.c_str(), O_RDONLY | O_CLOEXEC)}.number);  // makes the new name durable, where it can
}

}  // namespace sszsl
