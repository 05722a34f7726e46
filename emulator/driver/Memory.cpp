// A process keeps all its device memory in one file, which others open through
// /proc. Locks on the file's bytes say what is exported and what is imported,
// because the kernel drops them when a process dies.

#include "emulator/driver/State.h"
#include "runtime/base/FileDescriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace ccc::emulator {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint64_t kAlignment = 256;
/// Touching a page costs more than anything else here, so new memory is garbage
/// only this far from its ends, and zeros further in are made by dropping
/// pages.
constexpr uint64_t kEdgeBytes = 64 << 10;
constexpr int kGarbage = 0xa5;

/// From an allocation's offset.
constexpr uint64_t kExportedByte = 0;
constexpr uint64_t kImportedByte = 1;

struct Exported {
  uint64_t magic = 0xccc01bc;
  int owner = 0;
  int file = 0;
  int board = 0;
  int unused = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

uint64_t roundUp(uint64_t bytes, uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

int ownFile() {
  static int file = memfd_create("ccc-emulated-device", MFD_CLOEXEC);
  return file;
}

void setLock(int file, uint64_t byte, short type) {
  struct flock lock{type, SEEK_SET, static_cast<off_t>(byte), 1};
  fcntl(file, F_OFD_SETLK, &lock);
}

bool isLockedByAnother(int file, uint64_t byte) {
  struct flock lock{F_WRLCK, SEEK_SET, static_cast<off_t>(byte), 1};
  return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/// Gives `allocation` an address, as close before a guard page as its alignment
/// allows. A negative file stands for private memory.
Status map(Allocation &allocation, int file) {
  uint64_t bytes = roundUp(allocation.bytes, kPage);
  void *pages = mmap(nullptr, bytes + kPage, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return Failure(Error::OutOfMemory);
  allocation.mapping = {pages,
                        [bytes](void *start) { munmap(start, bytes + kPage); }};
  int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  if (mmap(pages, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file,
           static_cast<off_t>(allocation.offset)) == MAP_FAILED)
    return Failure(Error::OutOfMemory);
  allocation.base =
      toNumber(pages) + bytes - roundUp(allocation.bytes, kAlignment);
  return {};
}

/// Offsets are never used again, so an old handle cannot name new memory.
Status mapDeviceMemory(Allocation &allocation) {
  static uint64_t fileBytes = 0;
  uint64_t bytes = roundUp(allocation.bytes, kPage);
  uint64_t offset = allocation.offset = fileBytes;
  fileBytes += bytes;
  if (ftruncate(ownFile(), static_cast<off_t>(fileBytes)) != 0)
    return Failure(Error::OutOfMemory);
  CCC_TRY(map(allocation, ownFile()));
  auto giveBack = [pages = allocation.mapping, offset, bytes](void *) {
    setLock(ownFile(), offset + kExportedByte, F_UNLCK);
    if (isLockedByAnother(ownFile(), offset + kImportedByte))
      ++state().counters.freedWhileImported;
    else
      madvise(pages.get(), bytes, MADV_REMOVE);
  };
  allocation.mapping = {nullptr, giveBack};
  return {};
}

/// Maps a shared mapping's pages a second time.
Status mapAlias(Allocation &allocation) {
  uint64_t bytes = allocation.bytes;
  void *alias =
      mremap(toPointer<void *>(allocation.base), 0, bytes, MREMAP_MAYMOVE);
  if (alias == MAP_FAILED)
    return brokenRule(Error::InvalidValue, "these pages cannot have an alias");
  allocation.mapping = {alias, [bytes](void *start) { munmap(start, bytes); }};
  allocation.shift = toNumber(alias) - allocation.base;
  return {};
}

Allocation describe(MemoryKind kind, Context &context, uint64_t bytes) {
  return {{kind, context.device, 0, bytes, state().nextNumber++}, &context};
}

Address add(const Allocation &allocation) {
  allocation.context->hasAllocated = true;
  state().allocations[allocation.base] = allocation;
  return allocation.base;
}

/// The last that overlaps these bytes, or null.
Allocation *findOverlap(Address address, uint64_t bytes) {
  auto next = state().allocations.lower_bound(address + bytes);
  if (next == state().allocations.begin())
    return nullptr;
  Allocation &found = std::prev(next)->second;
  return found.base + found.bytes > address ? &found : nullptr;
}

Result<Allocation *> findBase(MemoryKind kind, Address base) {
  Allocation *found = findOverlap(base, 1);
  if (found && found->base == base && found->kind == kind)
    return found;
  return brokenRule(kind == MemoryKind::Registered && !found
                        ? Error::NotRegistered
                        : Error::InvalidValue,
                    "no allocation of the right kind starts there");
}

bool isMapped(Address base, uint64_t bytes) {
  return msync(toPointer<void *>(base - base % kPage), bytes + base % kPage,
               MS_ASYNC) == 0;
}

/// Null for pageable memory.
Result<Allocation *> checkBounds(Address address, uint64_t bytes) {
  Allocation *found = findOverlap(address, 1);
  if (found ? bytes > found->base + found->bytes - address
            : findOverlap(address, bytes) || !isMapped(address, bytes))
    return brokenRule(Error::InvalidValue,
                      "the bytes are not all in one allocation");
  return found;
}

void setBytes(Address from, Address to, int value) {
  Seen seen;
  std::memset(toPointer<void *>(from), value, to - from);
}

} // namespace

Result<Address> allocate(MemoryKind kind, uint64_t bytes) {
  CCC_TAKE(context, contextForAllocation());
  if (bytes == 0)
    return brokenRule(Error::InvalidValue, "the size is 0");
  bool onDevice = kind == MemoryKind::Device;
  if (bytes > knobs().memory ||
      (onDevice && context->allocatedBytes + bytes > knobs().memory))
    return Failure(Error::OutOfMemory);
  Allocation allocation = describe(kind, *context, bytes);
  CCC_TRY(onDevice ? mapDeviceMemory(allocation) : map(allocation, -1));
  if (onDevice)
    context->allocatedBytes += bytes;
  uint64_t edge = std::min(bytes, kEdgeBytes);
  std::memset(toPointer<void *>(allocation.base), kGarbage, edge);
  std::memset(toPointer<void *>(allocation.base + bytes - edge), kGarbage,
              edge);
  return add(allocation);
}

Status registerHost(Address base, uint64_t bytes) {
  CCC_TAKE(context, contextForAllocation());
  if (bytes == 0 || !isMapped(base, bytes))
    return brokenRule(Error::InvalidValue, "the range is empty or not mapped");
  if (const Allocation *other = findOverlap(base, bytes)) {
    if (other->kind == MemoryKind::Registered)
      return Failure(Error::AlreadyRegistered);
    return brokenRule(Error::InvalidValue, "the driver allocated this memory");
  }
  Allocation allocation = describe(MemoryKind::Registered, *context, bytes);
  allocation.base = base;
  if (knobs().aliases)
    CCC_TRY(mapAlias(allocation));
  add(allocation);
  return {};
}

Result<IpcHandle> exportMemory(Address base) {
  CCC_TAKE(context, currentContext());
  CCC_TAKE(allocation, findBase(MemoryKind::Device, base));
  if (allocation->context != context)
    return brokenRule(Error::InvalidValue, "the memory is another context's");
  setLock(ownFile(), allocation->offset + kExportedByte, F_RDLCK);
  IpcHandle handle{};
  CCC_TAKE(board, boardOf(allocation->device));
  Exported exported{.owner = getpid(),
                    .file = ownFile(),
                    .board = board,
                    .offset = allocation->offset,
                    .bytes = allocation->bytes};
  std::memcpy(handle.data(), &exported, sizeof(exported));
  return handle;
}

Result<int> exportDmabuf(Address base, uint64_t bytes) {
  CCC_TAKE(allocation, findBase(MemoryKind::Device, base));
  if (!knobs().rdma || bytes > allocation->bytes || (base | bytes) % kPage != 0)
    return brokenRule(Error::InvalidValue,
                      "it takes whole pages of a device that offers RDMA");
  return memfd_create("ccc-emulated-dmabuf", MFD_CLOEXEC);
}

Result<Address> importMemory(const IpcHandle &handle, bool enablesPeerAccess) {
  CCC_TAKE(context, contextForAllocation());
  Exported exported;
  std::memcpy(&exported, handle.data(), sizeof(exported));
  if (exported.magic != Exported().magic)
    return brokenRule(Error::InvalidValue, "this is no handle");
  if (exported.owner == getpid())
    return brokenRule(Error::InvalidContext, "this process made the handle");
  int device = exported.board - static_cast<int>(knobs().firstDevice);
  bool isVisible = checkDevice(device).has_value();
  if (device != context->device) {
    if (!knobs().joins(context->device, device))
      return Failure(Error::PeerAccessUnsupported);
    if (!enablesPeerAccess && !(isVisible && context->peers[device]))
      return brokenRule(Error::InvalidValue, "peer access is not enabled");
  }
  for (auto &[base, open] : state().allocations)
    if (open.context == context && open.owner == exported.owner &&
        open.offset == exported.offset) {
      ++open.references;
      return base;
    }

  Allocation allocation =
      describe(MemoryKind::Imported, *context, exported.bytes);
  allocation.device = isVisible ? device : context->device;
  allocation.owner = exported.owner;
  allocation.offset = exported.offset;
  std::string path = "/proc/" + std::to_string(exported.owner) + "/fd/" +
                     std::to_string(exported.file);
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  // The mapping keeps this lock after the descriptor is closed.
  setLock(file.get(), exported.offset + kImportedByte, F_RDLCK);
  // Its owner has died, or freed it.
  if (!isLockedByAnother(file.get(), exported.offset + kExportedByte))
    return Failure(Error::InvalidHandle);
  CCC_TRY(map(allocation, file.get()));
  return add(allocation);
}

Status release(MemoryKind kind, Address base) {
  CCC_TRY(contextForUnsafeCall());
  if (kind == MemoryKind::Device &&
      rangeOf(base).value_or(Range()).kind == MemoryKind::Managed)
    kind = MemoryKind::Managed;
  CCC_TAKE(before, findBase(kind, base));
  CCC_TRY(waitForDevice(*before->context));
  CCC_TAKE(allocation, findBase(kind, base));
  if (--allocation->references != 0)
    return {};
  if (kind == MemoryKind::Device)
    allocation->context->allocatedBytes -= allocation->bytes;
  bool wasMapped = isMapped(base, allocation->bytes);
  state().allocations.erase(base);
  if (!wasMapped)
    return brokenRule(Error::InvalidValue, "it was unmapped while registered");
  return {};
}

bool hasEverAllocated(int device) {
  return state().contexts[device].hasAllocated;
}

std::optional<Range> rangeOf(Address address) {
  if (const Allocation *found = findOverlap(address, 1))
    return *found;
  return std::nullopt;
}

Result<Address> devicePointerOf(Address host, unsigned flags) {
  CCC_TRY(currentContext());
  if (flags != 0)
    return brokenRule(Error::InvalidValue, "the flags must be 0");
  std::optional<Range> range = rangeOf(host);
  if (!range || !range->isOnHost())
    return Failure(Error::InvalidValue);
  return host + range->shift;
}

Status copy(Address to, Address from, uint64_t bytes, Handle handle) {
  CCC_TAKE(stream, streamForWork(handle));
  if (bytes == 0)
    return {};
  CCC_TAKE(target, checkBounds(to, bytes));
  CCC_TAKE(source, checkBounds(from, bytes));
  if (to < from + bytes && from < to + bytes)
    return brokenRule(Error::InvalidValue, "the two ranges overlap");
  CCC_TRY(submit(*stream, [=](Engine &) {
    Seen seen;
    std::memcpy(toPointer<void *>(to), toPointer<void *>(from), bytes);
  }));
  // A copy of pageable memory may wait for its stream.
  if ((!target || !source) && !stream->capture) {
    ++stream->waits;
    ++state().counters.streamWaits;
    waitFor({stream->last});
  }
  return {};
}

Status fill(Address to, uint8_t value, uint64_t bytes, Handle handle) {
  CCC_TAKE(stream, streamForWork(handle));
  if (bytes == 0)
    return {};
  CCC_TAKE(target, checkBounds(to, bytes));
  if (!target)
    return brokenRule(Error::InvalidValue, "the memory is pageable");
  bool dropsPages = value == 0 && !target->isOnHost() && bytes > 4 * kEdgeBytes;
  return submit(*stream, [=](Engine &) {
    Address end = to + bytes;
    Address first = roundUp(to + kEdgeBytes, kPage);
    Address last = (end - kEdgeBytes) / kPage * kPage;
    if (dropsPages &&
        madvise(toPointer<void *>(first), last - first, MADV_REMOVE) == 0) {
      setBytes(to, first, 0);
      setBytes(last, end, 0);
    } else {
      setBytes(to, end, value);
    }
  });
}

} // namespace ccc::emulator
