// The CUDA back end. A call runs on the caller's stream, and has finished when it returns.
#pragma once

#include "sszsl/sszsl.hpp"

namespace sszsl::gpu {

struct Error : std::runtime_error {
  Error(const std::string& message, bool memory) : std::runtime_error(message), out_of_memory(memory) {}
  bool out_of_memory;
};

struct Place {
  int device;
  std::uintptr_t stream;
};

// Throws where there is no driver.
std::vector<std::string> device_names();

// Device memory. Freeing it waits for the device, so its readers on any stream are safe.
std::shared_ptr<void> allocate(std::size_t bytes, int device);
void copy_to_host(void* to, const void* from, std::size_t bytes, int device);

enum class Number { kFloat16, kBfloat16, kFloat32, kFloat64 };

// The caller's matrix. One on the host is float32 with no gaps.
struct Input {
  const void* data;
  std::size_t rows, columns;
  bool on_device = false;
  Number number = Number::kFloat32;
  std::ptrdiff_t row_step = 0, column_step = 0;  // in values
};

// Returns a.rows x b.rows floats.
std::shared_ptr<void> ec_distance(const Input& a, const Input& b, double eta, Place place);

struct Found {
  std::size_t columns;
  std::shared_ptr<void> distances, ids;
};

// Searches an index on a device. The index stays on the host, where it is edited and saved, and each search first
// brings the device's copy up to date. Searches take turns.
class Searcher {
 public:
  Searcher(const Index& index, int device);
  ~Searcher();

  Found search(const Input& queries, std::size_t k, const SearchOptions& options, std::uintptr_t stream);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sszsl::gpu
