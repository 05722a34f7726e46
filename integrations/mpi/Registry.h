// Finds the Communicator of an MPI_Comm, and owns them all. Each hangs on its
// MPI_Comm as an attribute, so it is freed with it. Any thread may call.

#ifndef CCC_INTEGRATIONS_MPI_REGISTRY_H
#define CCC_INTEGRATIONS_MPI_REGISTRY_H

#include "integrations/mpi/Communicator.h"

#include <atomic>
#include <cstdint>

namespace ccc::mpi {

namespace detail {
struct Lookup {
  MPI_Comm handle{};
  uint64_t generation = 0;
  Communicator *found = nullptr;
};
inline constinit thread_local Lookup lastLookup;
/// Advances when a communicator is freed, since MPI reuses handles.
inline constinit std::atomic<uint64_t> generation = 1;
Communicator *findUncached(MPI_Comm handle) noexcept;
} // namespace detail

/// Null if the MPI underneath is to run the call. The first use of a handle is
/// collective.
inline Communicator *findCommunicator(MPI_Comm handle) {
  const detail::Lookup &last = detail::lastLookup;
  // Relaxed: a thread can hold a reused handle only if the free that advanced
  // the generation happened before, through MPI's own synchronisation.
  if (handle == last.handle &&
      last.generation == detail::generation.load(std::memory_order_relaxed))
      [[likely]]
    return last.found;
  return detail::findUncached(handle);
}

/// Calls `free`. Collectives that the application's attribute callbacks run on
/// the handle meanwhile are forwarded: its Communicator may be gone already,
/// and a new one would outlive it.
int freeCommunicator(MPI_Comm *handle, int (*free)(MPI_Comm *));

void countForwardedCall();

/// Finalises MPI, frees the communicators that are left and, if CCC_LOG asks,
/// reports the counts of calls.
int finalize();

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_REGISTRY_H
