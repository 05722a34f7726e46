// What Device::open needs from a vendor's back end, and what the two share in
// opening a device.

#ifndef CCC_RUNTIME_DEVICE_BACKEND_H
#define CCC_RUNTIME_DEVICE_BACKEND_H

#include "runtime/bootstrap/PerProcess.h"
#include "runtime/device/Device.h"
#include "runtime/device/Library.h"

#include <mutex>

namespace ccc::device {

using DeviceResult = Result<std::shared_ptr<Device>>;

/// With no ordinal: the thread's current device, or else the first.
DeviceResult openCuda(const Library &library, std::optional<int> ordinal);
DeviceResult openHip(const Library &library, std::optional<int> ordinal);
/// Whether the application has a device on this thread. Neither starts the
/// driver.
bool isCudaInUse(const Library &library);
bool isHipInUse(const Library &library);

Status checkOrdinal(std::string_view driver, int ordinal, int count);

/// Sets `name` and `threads`, and what a test driver says of itself.
void completeInfo(DeviceInfo &info, const Library &library,
                  std::string_view driver, std::string_view model);

/// The devices of one back end that are in use. Ranks on one GPU share one, and
/// so its private stream and its imports.
template <typename Concrete>
class OpenDevices {
public:
  static std::vector<std::shared_ptr<Concrete>> all() {
    auto &self = perProcess<OpenDevices>();
    std::lock_guard lock(self.mutex);
    return self.live();
  }

  template <typename Context>
  static DeviceResult open(std::unique_ptr<Context> context, DeviceInfo info) {
    auto &self = perProcess<OpenDevices>();
    // Outside the lock: dropping the last of one may wait for its GPU.
    std::vector<std::shared_ptr<Concrete>> others;
    std::lock_guard lock(self.mutex);
    others = self.live();
    for (const auto &other : others)
      if (other->context().isSameAs(*context) && other->info() == info)
        return other;
    auto made = std::make_shared<Concrete>(std::move(context), std::move(info));
    return made->start().map([&]() -> std::shared_ptr<Device> {
      self.devices.push_back(made);
      return made;
    });
  }

private:
  std::vector<std::shared_ptr<Concrete>> live() {
    std::erase_if(devices, [](const auto &device) { return device.expired(); });
    std::vector<std::shared_ptr<Concrete>> found;
    for (const auto &device : devices)
      if (auto held = device.lock())
        found.push_back(std::move(held));
    return found;
  }

  std::mutex mutex;
  std::vector<std::weak_ptr<Concrete>> devices;
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_BACKEND_H
