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

Result<Mapping> Mapping::ofFile(int descriptor, uint64_t offset, size_t bytes,
                                Faults faults) {
  int flags = MAP_SHARED | (faults == Faults::Now ? MAP_POPULATE : 0);
  void *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags,
                       descriptor, static_cast<off_t>(offset));
  if (address == MAP_FAILED)
    return makeSystemError("cannot map ", bytes, " bytes of shared memory");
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
