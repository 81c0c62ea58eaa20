// An index's rows on a device.
#pragma once

#include "cuda/runtime.cuh"
#include "store/store.hpp"

namespace sszsl::gpu {

struct DeviceRows {
  size_t dimensions, width;
  double eta;
  bool mixed;
  const float* mean;
  const float* vectors;
  const double* exact_squares;
  const std::int64_t* ids;
  Norm<const float*> norm;
  const std::uint8_t* codes;
  Rounded<const float*> rounded;
};

class Mirror {
 public:
  // Uploads what has changed. If that fails, the next call takes it up again.
  DeviceRows update(const Store& store, const Queue& queue);
  // The rows that are not removed, or null if none is.
  const uint32_t* live_rows(const Store& store, const Queue& queue);

 private:
  Reusable<char> columns_[9];
  Reusable<float> mean_;
  Reusable<uint32_t> live_rows_;
  std::uint64_t layout_ = 0;
  size_t rows_ = 0, capacity_ = 0;
  std::pair<size_t, size_t> listed_{};  // the counts of rows and of live rows that `live_rows_` reflects
};

}  // namespace sszsl::gpu
