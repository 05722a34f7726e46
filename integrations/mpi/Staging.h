// Hands buffers to libccc, which wants plain bytes that are aligned and do not
// overlap. Whether a buffer needs a packed copy is each rank's own affair: the
// others see the same bytes either way.

#ifndef CCC_INTEGRATIONS_MPI_STAGING_H
#define CCC_INTEGRATIONS_MPI_STAGING_H

#include "integrations/mpi/Buffer.h"
#include "integrations/mpi/Communicator.h"

#include <functional>

namespace ccc::mpi {

using Call = std::function<cccResult_t(void *in, void *out, cccComm_t)>;

/// Runs `call` on copies of the buffers that need packing, or of both if libccc
/// refuses that. While a buffer is packed, its table describes the copy.
int runStaged(Communicator &communicator, Buffer in, Buffer out,
              const Call &call);

/// Runs `call`, which is as a Call, and returns an MPI error code.
template <typename Callable>
[[gnu::always_inline]] inline int run(Communicator &communicator,
                                      const Buffer &in, const Buffer &out,
                                      const Callable &call) {
  if (!in.needsPacking && !out.needsPacking && communicator.handle())
      [[likely]] {
    // libccc checks alignment and overlap before it sends anything.
    cccResult_t result = call(in.address, out.address, communicator.handle());
    if (result != cccInvalidArgument) [[likely]]
      return communicator.conclude(result);
  }
  return runStaged(communicator, in, out, std::cref(call));
}

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_STAGING_H
