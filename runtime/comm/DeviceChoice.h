// Which GPU a communicator has, and which of its calls are for that GPU.

#ifndef CCC_RUNTIME_COMM_DEVICECHOICE_H
#define CCC_RUNTIME_COMM_DEVICECHOICE_H

#include "runtime/base/Settings.h"
#include "runtime/device/Device.h"

#include <initializer_list>
#include <memory>
#include <string_view>

namespace ccc {

struct DeviceChoice {
  /// Null for none. An error is kept so that all ranks can be told.
  Result<std::shared_ptr<Device>> device;
  /// The user asked for it, so creation fails without it.
  bool named = false;
};

/// Call it on the application's thread, whose current device it may take.
DeviceChoice chooseDevice(const Settings &settings);
/// That device of the driver that the settings name, or else of the one that
/// the thread uses, or else of the first that this machine has.
DeviceChoice chooseDevice(const Settings &settings, int ordinal);

struct NamedBuffer {
  std::string_view name;
  const void *pointer = nullptr;
  /// Whether the call touches it. The others only count if it touches none.
  bool used = false;
};

/// An error if it is, and `device` cannot use one of the buffers.
Result<bool> isDeviceCall(Device &device, std::string_view function,
                          std::initializer_list<NamedBuffer> buffers,
                          Stream stream);

} // namespace ccc

#endif // CCC_RUNTIME_COMM_DEVICECHOICE_H
