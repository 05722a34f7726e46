// Sharing a value among one user's processes on one machine.

#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/launch/Stores.h"
#include "runtime/launch/Wire.h"

#include <functional>

namespace ccc {

static Status serve(Listener &listener, const Sharing &sharing) {
  for (uint32_t waiting = sharing.ranks - 1; waiting > 0;) {
    if (!Wire{listener.descriptor(), sharing.deadline}.await(POLLIN))
      return makeError(cccTimeout, counted(waiting, "rank"),
                       " did not ask for it within CCC_TIMEOUT");
    Result<std::optional<Connection>> accepted = listener.accept();
    if (!accepted)
      return tl::unexpected(accepted.error());
    std::optional<Connection> &client = *accepted;
    if (client && client->peerIsSameUser() && client->send(sharing.value))
      --waiting;
  }
  return {};
}

static Result<std::string> offer(const std::string &name,
                                 const Sharing &sharing) {
  Result<std::optional<Listener>> opened = Listener::open(name);
  if (!opened)
    return tl::unexpected(opened.error());
  std::optional<Listener> &listener = *opened;
  if (!listener)
    return makeError(cccSystemError, "another process has the socket @", name);
  Status served = serve(*listener, sharing);
  listener->close();
  return served.map([&] { return sharing.value; });
}

static Result<std::string> fetch(const std::string &name,
                                 Clock::time_point deadline) {
  Retry retry(deadline);
  do {
    Result<std::optional<Connection>> opened = Connection::open(name);
    if (!opened)
      return tl::unexpected(opened.error());
    std::optional<Connection> &server = *opened;
    if (!server)
      continue;
    if (!server->peerIsSameUser())
      return makeError(cccSystemError, "another user has the socket @", name);
    if (Wire{server->descriptor(), deadline}.await(POLLIN))
      if (Received got = server->receive(); got.kind == Received::Message)
        return got.bytes;
  } while (retry.pause());
  return makeError(cccTimeout, "rank 0 did not offer it within CCC_TIMEOUT");
}

Result<std::string> shareOnMachine(const Sharing &sharing,
                                   std::string_view jobName) {
  // A socket's name is short, and a job's need not be.
  std::string name = concat(sharing.key, '-', geteuid(), '-',
                            std::hash<std::string_view>()(jobName));
  return sharing.rank == 0 ? offer(name, sharing)
                           : fetch(name, sharing.deadline);
}

} // namespace ccc
