// The functions of ccc.h that ask about GPUs and their memory, and allocate it.

#include "runtime/base/Spelling.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/comm/Boundary.h"
#include "runtime/comm/Handle.h"

#include <bit>
#include <map>
#include <mutex>

using namespace ccc;

namespace {

struct DeviceAllocations {
  std::mutex mutex;
  std::map<void *, Owned> byAddress;
};

/// Null for none.
Result<std::shared_ptr<Device>> findNextDevice() {
  return readSettings().and_then(
      [](const Settings &settings) { return chooseDevice(settings).device; });
}

void copyName(std::string_view name, std::span<char> room) {
  room[name.copy(room.data(), room.size() - 1)] = '\0';
}

cccMemoryKind_t toPublicKind(MemoryKind kind) {
  switch (kind) {
  case MemoryKind::PinnedHost:
    return cccMemoryPinned;
  case MemoryKind::Device:
    return cccMemoryDevice;
  case MemoryKind::Managed:
    return cccMemoryManaged;
  case MemoryKind::Host:
    break;
  }
  return cccMemoryPageable;
}

} // namespace

cccResult_t cccGetDeviceInfo(cccDeviceInfo_t *info) {
  std::string_view function = __func__;
  return atBoundary([&]() -> Status {
    if (!info)
      return tl::unexpected(nullArgument(function, "info"));
    return checkSize(function, "info", info->size, sizeof *info, sizeof *info)
        .and_then(findNextDevice)
        .map([&](const std::shared_ptr<Device> &device) {
          std::string_view name = device ? device->info().name : kHostDevice;
          // The model follows the blank.
          copyName(name.substr(0, name.find(' ')), info->name);
          copyName(device ? device->info().target : "", info->target);
        });
  });
}

cccResult_t cccDeviceAlloc(void **buff, size_t size) {
  std::string_view function = __func__;
  return atBoundary([&]() -> Status {
    if (!buff)
      return tl::unexpected(nullArgument(function, "buff"));
    *buff = nullptr;
    if (size == 0)
      return {};
    Result<std::shared_ptr<Device>> device = findNextDevice();
    if (!device)
      return tl::unexpected(device.error());
    if (!*device)
      return makeError(cccInvalidUsage, function, ": this thread has no GPU");
    return (*device)
        ->allocate(size, Device::Use::Ordinary)
        .map([&](const DeviceMemory &memory) {
          auto &allocations = perProcess<DeviceAllocations>();
          auto *start = std::bit_cast<void *>(memory.address);
          std::lock_guard lock(allocations.mutex);
          allocations.byAddress[start] = memory.owner;
          *buff = start;
        });
  });
}

cccResult_t cccDeviceFree(void *buff) {
  return atBoundary([buff]() -> Status {
    auto &allocations = perProcess<DeviceAllocations>();
    std::unique_lock lock(allocations.mutex);
    auto entry = allocations.byAddress.extract(buff);
    // Freeing may wait for the GPU.
    lock.unlock();
    if (entry || !buff)
      return {};
    return invalidArgument(
        "cccDeviceFree", "buff is ", hexadecimal(buff),
        ", which cccDeviceAlloc did not return, or is already freed");
  });
}

cccResult_t cccCommGetDeviceMemory(cccComm_t comm, size_t *bytes) {
  std::string_view function = __func__;
  return atBoundary([&]() -> Status {
    if (!comm || !bytes)
      return tl::unexpected(nullArgument(function, comm ? "bytes" : "comm"));
    cccComm::Visit visit(*comm);
    if (!visit.get())
      return tl::unexpected(visit.refusal());
    const DeviceCalls *gpu = visit.get()->gpu();
    *bytes = gpu ? gpu->bytesSetAside() : 0;
    return {};
  });
}

cccResult_t cccCommGetMemoryKind(cccComm_t comm, const void *buff,
                                 cccMemoryKind_t *kind) {
  std::string_view function = __func__;
  return atBoundary([&]() -> Status {
    if (!comm || !kind)
      return tl::unexpected(nullArgument(function, comm ? "kind" : "comm"));
    cccComm::Visit visit(*comm);
    if (!visit.get())
      return tl::unexpected(visit.refusal());
    DeviceCalls *gpu = visit.get()->gpu();
    std::shared_ptr<Device> current = gpu ? nullptr : Device::current();
    Device *device = gpu ? &gpu->device() : current.get();
    *kind =
        toPublicKind(device ? device->classify(buff).kind : MemoryKind::Host);
    return {};
  });
}
