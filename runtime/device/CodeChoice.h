// Which of a bundle's code objects a GPU can run.

#ifndef CCC_RUNTIME_DEVICE_CODECHOICE_H
#define CCC_RUNTIME_DEVICE_CODECHOICE_H

#include "runtime/device/Device.h"

namespace ccc::device {

/// The best first; never empty. For NVIDIA these are the cubins of the device's
/// major version and then the PTX, each from the newest that is no newer than
/// the device. Any other target must match exactly.
Result<std::vector<const CodeObject *>>
rankCodeObjects(std::span<const CodeObject> objects, const DeviceInfo &device);

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_CODECHOICE_H
