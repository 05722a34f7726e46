// The work of the first rank to arrive on a node: it checks each later one's
// greeting and hands it the shared memory. If all ranks of the job take a seat
// here, it starts the job. If the root finds the rest elsewhere, it has the
// node begin to link.

#ifndef CCC_RUNTIME_BOOTSTRAP_RECEPTION_H
#define CCC_RUNTIME_BOOTSTRAP_RECEPTION_H

#include "runtime/base/System.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Pacer.h"
#include "runtime/bootstrap/Uplink.h"

namespace ccc {

/// When the node should give up. Of several nodes, the root does so first,
/// since it knows who is missing.
Clock::time_point deadlineOf(const Pacer &pacer, const Board &board);

/// Returns when the node has stopped gathering, or at its deadline. After a
/// failure it stays for a while, to tell the ranks that are still to come. The
/// listener is closed before the job starts, so that its id can be used again.
/// A rank that is a node by itself has none.
void receiveRanks(std::optional<Listener> listener, Member &host,
                  const Greeting &greeting, Uplink &uplink, Pacer &pacer);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_RECEPTION_H
