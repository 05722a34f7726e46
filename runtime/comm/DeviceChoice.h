// Which GPU a communicator has, and which of its calls are for that GPU.

#ifndef CCC_RUNTIME_COMM_DEVICECHOICE_H
#define CCC_RUNTIME_COMM_DEVICECHOICE_H

#include "runtime/base/Settings.h"
#include "runtime/device/Device.h"

#include <array>
#include <memory>
#include <string_view>

namespace ccc {

struct DeviceChoice {
  /// Null for none. An error is kept so that all ranks can be told.
  Result<std::shared_ptr<Device>> device;
  /// The user asked for it, or for none. Creation fails without it.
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
/// A send or a receive has only the first.
using NamedBuffers = std::array<NamedBuffer, 2>;

/// Where a call runs.
struct Route {
  /// Open if nothing in the call says: it then goes where others went.
  enum Kind : uint8_t { Host, Gpu, Open };

  Kind kind = Open;
  bool touchesBytes = false;
  /// From each buffer's address to the one that kernels must use.
  std::array<Address, 2> shifts{};

  Route orElse(Kind other) const {
    return {kind == Open ? other : kind, touchesBytes, shifts};
  }
};

/// An error if the call is for `device`, which cannot use one of the buffers.
Result<Route> findRoute(Device &device, std::string_view function,
                        const NamedBuffers &buffers, Stream stream);

/// For a stream on a communicator that has no GPU.
Error streamGiven(std::string_view function, Stream stream);

/// Keeps device memory from the host's movers, on a rank that had no GPU yet
/// when its peers had theirs.
class LateGpuCheck {
public:
  Status check(std::string_view function, const NamedBuffers &buffers);

private:
  std::shared_ptr<Device> device;
  /// Pointers that were seen before there was a device. Looking for one is
  /// slow.
  std::array<const void *, 61> harmless{};
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_DEVICECHOICE_H
