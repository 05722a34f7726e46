// The memory of cccHostAlloc. Each allocation is an anonymous file of its own,
// so a peer's mapping stays sound whatever becomes of the owner. Any thread may
// use all this.

#ifndef CCC_RUNTIME_COMM_HOSTMEMORY_H
#define CCC_RUNTIME_COMM_HOSTMEMORY_H

#include "runtime/bootstrap/SharedFile.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace ccc {

/// The same in every process that has the file.
struct FileIdentity {
  static Result<FileIdentity> of(const SharedFile &file);
  bool operator==(const FileIdentity &) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
};

/// It stays mapped, past cccHostFree, for as long as it has an owner.
struct HostAllocation {
  SharedFile file;
  FileIdentity identity;
  Mapping mapping;
  /// The bytes that were asked for.
  std::span<std::byte> memory;
};

/// The allocation that holds this byte, or null.
std::shared_ptr<const HostAllocation> findHostAllocation(uintptr_t address);
/// The same, and cccHostFree refuses it while a copy of the result lives.
std::shared_ptr<const HostAllocation> pinHostAllocation(uintptr_t address);

} // namespace ccc

#endif // CCC_RUNTIME_COMM_HOSTMEMORY_H
