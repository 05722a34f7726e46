// How the ranks of a job find each other.
//
// Each tries to listen on the abstract socket that the unique id and its node's
// name give. The one that succeeds is the node's host: it creates the shared
// memory, and the others connect just long enough to be handed it. So a node is
// exactly the ranks that can share memory, however their containers are set up.
//
// If all ranks come to one host, that is all. Otherwise the hosts meet at the
// root (Registrar.h), and then every rank opens its mesh (Mesh.h). Once the job
// has started, a host is a rank like any other.

#ifndef CCC_RUNTIME_BOOTSTRAP_RENDEZVOUS_H
#define CCC_RUNTIME_BOOTSTRAP_RENDEZVOUS_H

#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Member.h"

#include <memory>

namespace ccc {

/// Returns once every rank has joined. The request's rank must be in range.
Result<std::unique_ptr<Member>> rendezvous(const JoinRequest &request);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_RENDEZVOUS_H
