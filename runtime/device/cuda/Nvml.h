// What NVIDIA's management library knows about the path between two GPUs.
// Unlike the driver, it also sees those that CUDA_VISIBLE_DEVICES hides.

#ifndef CCC_RUNTIME_DEVICE_CUDA_NVML_H
#define CCC_RUNTIME_DEVICE_CUDA_NVML_H

#include "runtime/device/Device.h"
#include "runtime/device/Library.h"

namespace ccc::device {

struct NvmlPath {
  bool readsAndWrites = false;
  bool hasNvlink = false;
  bool sameCapability = false;
};

/// The ids are UUIDs in hexadecimal. All is false without NVML, and for MIG
/// instances. A test `driver` stands in for NVML too.
NvmlPath askNvml(const Library &driver, const DeviceId &from,
                 const DeviceId &to);

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_CUDA_NVML_H
