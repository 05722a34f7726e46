#include "runtime/comm/HostMemory.h"

#include "runtime/base/Spelling.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/comm/Arguments.h"
#include "runtime/comm/Boundary.h"

#include <sys/stat.h>

#include <map>
#include <mutex>

namespace ccc {
namespace {

using SharedAllocation = std::shared_ptr<const HostAllocation>;

class HostAllocations {
public:
  void add(SharedAllocation allocation) {
    auto address = reinterpret_cast<uintptr_t>(allocation->memory.data());
    std::lock_guard lock(mutex);
    byAddress[address].allocation = std::move(allocation);
  }

  /// Returns it, so that it is unmapped outside the lock.
  Result<SharedAllocation> remove(void *start) {
    auto address = reinterpret_cast<uintptr_t>(start);
    auto refuse = [start](cccResult_t code, std::string_view why) {
      return makeError(code, "cccHostFree: buff is ", hexadecimal(start),
                       ", which ", why);
    };
    std::lock_guard lock(mutex);
    Entry *entry = holding(address);
    if (!entry)
      return refuse(cccInvalidArgument,
                    "cccHostAlloc did not return, or is already freed");
    if (entry->allocation->memory.data() != start)
      return refuse(cccInvalidArgument,
                    concat("is not the start of the allocation at ",
                           hexadecimal(entry->allocation->memory.data())));
    if (!entry->pin.expired())
      return refuse(cccInvalidUsage,
                    "is still registered; deregister it, or destroy its "
                    "communicator, first");
    return std::move(byAddress.extract(address).mapped().allocation);
  }

  SharedAllocation find(uintptr_t address) {
    std::lock_guard lock(mutex);
    Entry *entry = holding(address);
    return entry ? entry->allocation : nullptr;
  }

  SharedAllocation pin(uintptr_t address) {
    std::lock_guard lock(mutex);
    Entry *entry = holding(address);
    if (!entry)
      return nullptr;
    std::shared_ptr<SharedAllocation> pin = entry->pin.lock();
    if (!pin)
      entry->pin = pin = std::make_shared<SharedAllocation>(entry->allocation);
    return {pin, pin->get()};
  }

private:
  struct Entry {
    SharedAllocation allocation;
    /// One more owner of it, which its registrations share.
    std::weak_ptr<SharedAllocation> pin;
  };

  Entry *holding(uintptr_t address) {
    auto after = byAddress.upper_bound(address);
    if (after == byAddress.begin())
      return nullptr;
    auto &[start, entry] = *std::prev(after);
    return address - start < entry.allocation->memory.size() ? &entry : nullptr;
  }

  std::mutex mutex;
  std::map<uintptr_t, Entry> byAddress;
};

Result<SharedAllocation> makeHostAllocation(size_t bytes) {
  Result<SharedFile> file =
      SharedFile::checkRoom(bytes).and_then(SharedFile::create);
  if (!file)
    return tl::unexpected(file.error());
  Result<FileIdentity> identity = FileIdentity::of(*file);
  if (!identity)
    return tl::unexpected(identity.error());
  uint64_t length = roundUpToPages(bytes);
  return file->commit(0, length)
      .and_then(
          [&] { return file->map(0, length, Mapping::Faults::NowAndHuge); })
      .map([&](Mapping mapping) {
        std::span<std::byte> memory = mapping.bytes().first(bytes);
        return std::make_shared<const HostAllocation>(HostAllocation{
            std::move(*file), *identity, std::move(mapping), memory});
      });
}

} // namespace

Result<FileIdentity> FileIdentity::of(const SharedFile &file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0)
    return makeSystemError("cannot examine shared memory");
  return FileIdentity{status.st_dev, status.st_ino};
}

SharedAllocation findHostAllocation(uintptr_t address) {
  return perProcess<HostAllocations>().find(address);
}

SharedAllocation pinHostAllocation(uintptr_t address) {
  return perProcess<HostAllocations>().pin(address);
}

} // namespace ccc

using namespace ccc;

cccResult_t cccHostAlloc(void **buff, size_t size) {
  return atBoundary([&]() -> Status {
    if (!buff)
      return tl::unexpected(nullArgument("cccHostAlloc", "buff"));
    *buff = nullptr;
    if (size == 0)
      return {};
    Result<SharedAllocation> made = makeHostAllocation(size);
    if (!made)
      return makeError(made.error().code,
                       "cccHostAlloc: ", made.error().message);
    perProcess<HostAllocations>().add(*made);
    *buff = (*made)->memory.data();
    return {};
  });
}

cccResult_t cccHostFree(void *buff) {
  return atBoundary([buff]() -> Status {
    if (!buff)
      return {};
    return perProcess<HostAllocations>().remove(buff).map(
        [](const SharedAllocation &) {});
  });
}
