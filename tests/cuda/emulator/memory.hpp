#pragma once

namespace emulator {

// While one exists, its thread has the device to itself, and may touch device memory. At other times that faults.
struct DeviceAccess {
  DeviceAccess();
  ~DeviceAccess();
};

}  // namespace emulator
