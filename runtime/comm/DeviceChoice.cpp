#include "runtime/comm/DeviceChoice.h"

#include "runtime/base/Spelling.h"

#include <algorithm>

namespace ccc {

DeviceChoice chooseDevice(const Settings &settings) {
  if (settings.device.empty())
    return {Device::current()};
  if (settings.device == kHostDevice)
    return {};
  return {Device::open(settings.device), true};
}

DeviceChoice chooseDevice(const Settings &settings, int ordinal) {
  auto open = [ordinal](std::string_view driver) {
    return Device::open(concat(driver, ':', ordinal));
  };
  if (settings.device == kHostDevice)
    return {};
  if (!settings.device.empty())
    return {open(settings.device.substr(0, settings.device.find(':'))), true};
  if (std::shared_ptr<Device> current = Device::current())
    return {current->sibling(ordinal), true};
  auto cuda = open("cuda");
  if (cuda)
    return {cuda, true};
  return {open("hip").map_error([&](const Error &error) {
            return Error{error.code,
                         concat(cuda.error().message, "; ", error.message)};
          }),
          true};
}

Result<bool> isDeviceCall(Device &device, std::string_view function,
                          std::initializer_list<NamedBuffer> buffers,
                          Stream stream) {
  bool touchesAny = std::ranges::any_of(buffers, &NamedBuffer::used);
  const NamedBuffer *onDevice = nullptr, *pageable = nullptr;
  for (const NamedBuffer &buffer : buffers) {
    if (!buffer.pointer || (touchesAny && !buffer.used))
      continue;
    PointerInfo where = device.classify(buffer.pointer);
    if (where.kind == MemoryKind::Device || where.kind == MemoryKind::Managed)
      onDevice = &buffer;
    if (buffer.used && where.kind == MemoryKind::Host)
      pageable = &buffer;
    if (buffer.used && where.kind == MemoryKind::Device &&
        where.ordinal != device.info().ordinal)
      return makeError(cccInvalidArgument, function, ": ", buffer.name, " is ",
                       hexadecimal(buffer.pointer), ", memory of GPU ",
                       where.ordinal, ", but the communicator is on ",
                       device.info().name);
  }
  if (!stream && !onDevice)
    return false;
  if (!pageable)
    return true;
  return makeError(cccInvalidArgument, function, ": ", pageable->name, " is ",
                   hexadecimal(pageable->pointer),
                   ", pageable host memory, but ",
                   onDevice ? concat(onDevice->name, " is device memory")
                            : concat("stream is ", hexadecimal(stream),
                                     ", and such buffers take NULL"));
}

} // namespace ccc
