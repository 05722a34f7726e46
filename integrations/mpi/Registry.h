// Finds the Communicator of an MPI_Comm, and owns them all. An attribute on the
// MPI_Comm frees each with it. Any thread may call.

#ifndef CCC_INTEGRATIONS_MPI_REGISTRY_H
#define CCC_INTEGRATIONS_MPI_REGISTRY_H

#include "integrations/mpi/Communicator.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

namespace ccc::mpi {

namespace detail {
/// Belongs to the first handle that wants it, until that is freed. No thread
/// may use a handle while another frees it, so readers need no lock.
struct Shortcut {
  std::atomic<MPI_Comm> handle;
  std::atomic<Communicator *> found;
};
inline constinit std::array<Shortcut, 256> shortcuts{};

inline Shortcut &shortcutOf(MPI_Comm handle) {
  return shortcuts[std::hash<MPI_Comm>()(handle) * 0x9E3779B97F4A7C15 >> 56];
}

Communicator *findUncached(MPI_Comm handle) noexcept;
} // namespace detail

/// Null if the MPI underneath is to run the call. The first use of a handle is
/// collective.
inline Communicator *findCommunicator(MPI_Comm handle) {
  const detail::Shortcut &shortcut = detail::shortcutOf(handle);
  // Acquire pairs with the release in findUncached, and orders the next load.
  if (shortcut.handle.load(std::memory_order_acquire) == handle) [[likely]]
    return shortcut.found.load(std::memory_order_relaxed);
  return detail::findUncached(handle);
}

/// The same, and null if `root` is out of range.
inline Communicator *findRooted(MPI_Comm handle, int root) {
  Communicator *found = findCommunicator(handle);
  return found && found->hasRank(root) ? found : nullptr;
}

/// Calls `free`. Collectives that the application's attribute callbacks run on
/// the handle meanwhile are forwarded: its Communicator is gone, and a new one
/// would outlive it.
int freeCommunicator(MPI_Comm *handle, int (*free)(MPI_Comm *));

/// Finalises MPI, frees the communicators that are left, and reports.
int finalize();

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_REGISTRY_H
