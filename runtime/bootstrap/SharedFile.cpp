#include "runtime/bootstrap/SharedFile.h"

#include "runtime/base/System.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ccc {

Result<SharedFile> SharedFile::create() {
  FileDescriptor file(memfd_create("ccc", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return makeSystemError("cannot create shared memory");
  return SharedFile(std::move(file));
}

Status SharedFile::checkRoom(uint64_t bytes) {
  if (bytes / pageBytes() >= static_cast<size_t>(sysconf(_SC_PHYS_PAGES)))
    return makeError(cccSystemError, "cannot allocate ", bytes,
                     " bytes of shared memory: the machine has less");
  return {};
}

Status SharedFile::commit(uint64_t offset, uint64_t bytes) const {
  // Growing a file past this limit raises SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur)
    return makeError(cccSystemError, "shared memory must grow to ",
                     offset + bytes, " bytes, but the file size limit is ",
                     limit.rlim_cur, " (see ulimit -f)");

  // An interrupted fallocate undoes its work, so under a profiler's timer a
  // large one might never finish.
  SignalBlock block;
  if (retryInterrupted([&] {
        return fallocate(file.get(), 0, static_cast<off_t>(offset),
                         static_cast<off_t>(bytes));
      }) != 0)
    return makeSystemError("cannot allocate ", bytes,
                           " bytes of shared memory");
  return {};
}

} // namespace ccc
