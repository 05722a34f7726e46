#include "runtime/network/Line.h"

#include "runtime/bootstrap/Job.h"

namespace ccc::net {

Line::Line(Job &job, Transport &transport, uint32_t peer, uint64_t key,
           Path path)
    : job(&job), transport(&transport), peerRank(peer), key(key), path(path) {
  this->path.leads = job.rank() < peer;
  // So that a plan's lines connect side by side.
  tryToConnect();
}

void Line::disconnect() {
  if (connection && (job->failed() || job->hasLeft(peerRank)))
    connection->abandon();
  connection.reset();
}

Connection *Line::tryToConnect() {
  if (setUpError)
    return nullptr;
  Result<std::optional<Socket>> socket = job->meet(peerRank, key);
  if (!socket)
    setUpError = socket.error();
  if (!socket || !*socket)
    return nullptr;
  if (auto made = transport->connect(std::move(**socket), path))
    connection = std::move(*made);
  else
    setUpError = made.error();
  return connection.get();
}

bool Line::windDown() {
  return !connection || job->failed() || job->hasLeft(peerRank) ||
         connection->windDown();
}

void Line::close() {
  disconnect();
  setUpError = Error{cccInvalidUsage, "an earlier call failed"};
}

Error Line::failure() const {
  const Error &cause = setUpError ? *setUpError : *connection->failure();
  return {cause.code, concat(job->describe(job->rank()),
                             setUpError ? " cannot connect to "
                                        : " lost its connection to ",
                             job->describe(peerRank), ": ", cause.message)};
}

bool Line::isAtEnd() const {
  return hasFailed() ||
         (!(connection && connection->reportsEnd()) && job->hasLeft(peerRank));
}

pollfd Line::awaited(bool toSend, bool toReceive) {
  // A failed connection would always be ready.
  if (!connection || hasFailed())
    return {-1, 0, 0};
  return connection->awaited(toSend, toReceive);
}

} // namespace ccc::net
