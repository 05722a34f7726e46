#include "runtime/base/Mapping.h"

#include "runtime/base/System.h"

#include <sys/mman.h>
#include <unistd.h>

namespace ccc {

size_t pageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

uint64_t roundUpToPages(uint64_t bytes) {
  uint64_t page = pageBytes();
  return (bytes + page - 1) / page * page;
}

/// An address that is free for now, and lies in its huge page as `offset` does.
/// It is only a hint, so another thread may take it.
static void *findHugePlace(uint64_t offset, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  void *room = mmap(nullptr, bytes + kHugePage, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    return nullptr;
  munmap(room, bytes + kHugePage);
  return static_cast<std::byte *>(room) +
         (offset - reinterpret_cast<uintptr_t>(room)) % kHugePage;
}

Result<Mapping> Mapping::ofFile(int descriptor, uint64_t offset, size_t bytes,
                                Faults faults) {
  // MADV_COLLAPSE, from Linux 6.1 on. Unlike MADV_HUGEPAGE, it needs no
  // setting.
  constexpr int kCollapse = 25;
  bool isHuge = faults == Faults::NowAndHuge;
  int flags = MAP_SHARED | (faults == Faults::OnFirstTouch ? 0 : MAP_POPULATE);
  void *address = mmap(isHuge ? findHugePlace(offset, bytes) : nullptr, bytes,
                       PROT_READ | PROT_WRITE, flags, descriptor,
                       static_cast<off_t>(offset));
  if (address == MAP_FAILED)
    return makeSystemError("cannot map ", bytes, " bytes of shared memory");
  if (isHuge)
    madvise(address, bytes, kCollapse);
  return Mapping({static_cast<std::byte *>(address), bytes});
}

Result<Mapping> Mapping::anonymous(size_t bytes) {
  void *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    return makeSystemError("cannot map ", bytes, " bytes");
  return Mapping({static_cast<std::byte *>(address), bytes});
}

Mapping::~Mapping() {
  if (!memory.empty())
    munmap(memory.data(), memory.size());
}

} // namespace ccc
