// How the ranks of one machine find each other.
//
// Each tries to listen on the socket that the unique id names. The one that
// succeeds is the host: it creates the shared memory, and the others connect
// just long enough to be handed it. From then on the board has everything, so
// each rank knows exactly who has come, whatever the order, and keeps one
// descriptor. Once the job has started, the host is a rank like any other.

#ifndef CCC_RUNTIME_BOOTSTRAP_RENDEZVOUS_H
#define CCC_RUNTIME_BOOTSTRAP_RENDEZVOUS_H

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Member.h"

#include <memory>

namespace ccc {

/// Returns once every rank has joined. The request's rank must be in range.
Result<std::unique_ptr<Member>> meet(const JoinRequest &request);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_RENDEZVOUS_H
