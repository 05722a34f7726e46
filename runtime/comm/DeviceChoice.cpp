#include "runtime/comm/DeviceChoice.h"

#include "runtime/base/Spelling.h"
#include "runtime/gpu/Fabric.h"

#include <algorithm>
#include <utility>

namespace ccc {

DeviceChoice chooseDevice(const Settings &settings) {
  if (settings.device.empty())
    return {Device::current()};
  if (settings.device == kHostDevice)
    return {nullptr, true};
  return {Device::open(settings.device), true};
}

DeviceChoice chooseDevice(const Settings &settings, int ordinal) {
  auto open = [ordinal](std::string_view driver) {
    return Device::open(concat(driver, ':', ordinal));
  };
  if (settings.device == kHostDevice)
    return {nullptr, true};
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

Result<Route> findRoute(Device &device, std::string_view function,
                        const NamedBuffers &buffers, Stream stream) {
  Route route{.touchesBytes = std::ranges::any_of(buffers, &NamedBuffer::used)};
  const NamedBuffer *onDevice = nullptr, *pageable = nullptr;
  const void *classified = nullptr;
  PointerInfo where;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const NamedBuffer &buffer = buffers[i];
    if (!buffer.pointer || (route.touchesBytes && !buffer.used))
      continue;
    route.kind = Route::Host;
    if (std::exchange(classified, buffer.pointer) != buffer.pointer)
      where = device.classify(buffer.pointer);
    if (where.kind == MemoryKind::Device)
      onDevice = &buffer;
    if (where.kind == MemoryKind::PinnedHost)
      route.shifts[i] = where.alias - reinterpret_cast<Address>(buffer.pointer);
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
    return route;
  route.kind = Route::Gpu;
  if (!pageable)
    return route;
  return makeError(cccInvalidArgument, function, ": ", pageable->name, " is ",
                   hexadecimal(pageable->pointer),
                   ", pageable host memory, but ",
                   onDevice ? concat(onDevice->name, " is device memory")
                            : concat("stream is ", hexadecimal(stream),
                                     ", and such buffers take NULL"));
}

Error streamGiven(std::string_view function, Stream stream) {
  return {cccInvalidArgument,
          concat(function, ": stream is ", hexadecimal(stream),
                 ", but this rank has no GPU (", kHowToGetAGpu,
                 "), and host buffers take NULL")};
}

Status LateGpuCheck::check(std::string_view function,
                           const NamedBuffers &buffers) {
  for (const auto &[name, pointer, used] : buffers) {
    if (!used)
      continue;
    const void *&seen =
        harmless[reinterpret_cast<Address>(pointer) % harmless.size()];
    if (!device && std::exchange(seen, pointer) != pointer)
      device = Device::current();
    if (device && device->classify(pointer).kind == MemoryKind::Device)
      return makeError(
          cccInvalidUsage, function, ": ", name, " is ", hexadecimal(pointer),
          ", device memory, but this rank has no GPU (", kHowToGetAGpu, ")");
  }
  return {};
}

} // namespace ccc
