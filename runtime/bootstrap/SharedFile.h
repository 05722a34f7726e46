// A sparse, anonymous file, such as the one that holds a node's shared memory.
// It goes away with the last process that has it open or mapped.

#ifndef CCC_RUNTIME_BOOTSTRAP_SHAREDFILE_H
#define CCC_RUNTIME_BOOTSTRAP_SHAREDFILE_H

#include "runtime/base/Error.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/base/Mapping.h"

#include <cstdint>

namespace ccc {

class SharedFile {
public:
  static Result<SharedFile> create();
  /// Refuses more than the machine has, which the kernel would try to commit
  /// and end in its out-of-memory killer.
  static Status checkRoom(uint64_t bytes);
  explicit SharedFile(FileDescriptor file) : file(std::move(file)) {}

  int descriptor() const { return file.get(); }

  /// Backs these bytes with memory, so that touching them cannot raise SIGBUS.
  /// Any process may do so at any time: what they hold does not change.
  Status commit(uint64_t offset, uint64_t bytes) const;
  Result<Mapping> map(uint64_t offset, size_t bytes,
                      Mapping::Faults faults) const {
    return Mapping::ofFile(file.get(), offset, bytes, faults);
  }

private:
  FileDescriptor file;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_SHAREDFILE_H
