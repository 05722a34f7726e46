// The work of the first rank to arrive: it checks each later one's greeting,
// hands it the shared memory, and starts the job when all have taken their
// seat.

#ifndef CCC_RUNTIME_BOOTSTRAP_RECEPTION_H
#define CCC_RUNTIME_BOOTSTRAP_RECEPTION_H

#include "runtime/base/System.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Member.h"

namespace ccc {

/// Returns when the job has started or failed, or at `deadline`. After a
/// failure it stays for a while, to tell the ranks that are still to come. The
/// listener is closed before the job starts, so that its id can be used again.
void receiveRanks(Listener listener, Member &host, const Greeting &greeting,
                  Clock::time_point deadline);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_RECEPTION_H
