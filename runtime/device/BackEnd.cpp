#include "runtime/device/BackEnd.h"

#include "format/kernel/Launch.h"

namespace ccc::device {

Status checkOrdinal(std::string_view driver, int ordinal, int count) {
  if (ordinal >= 0 && ordinal < count)
    return {};
  return makeError(cccDeviceError, "there is no ", driver, ':', ordinal,
                   ": this process sees ", counted(count, "device"));
}

void completeInfo(DeviceInfo &info, const Library &library,
                  std::string_view driver, std::string_view model) {
  info.name = concat(driver, ':', info.ordinal, " (", model, ')');
  info.threads = kernel::kMostThreads;
  info.emulated = library.isTestDriver();
  if (!info.emulated)
    return;
  auto target =
      reinterpret_cast<const char *(*)()>(library.find("cccEmulatorTarget"));
  auto threads =
      reinterpret_cast<unsigned (*)()>(library.find("cccEmulatorThreads"));
  // It has no target of its own while it poses as hardware.
  if (const char *own = target()) {
    info.target = own;
    info.threads = threads();
    info.ticksPerSecond = 1'000'000'000;
  }
}

} // namespace ccc::device
