// The work of a rank's proxy thread: it takes orders, and drives the relays
// that they need. With none it sleeps until it gets some.
//
// Sends and receives start at once. A collective's payloads lie where the last
// one's did, so unless the two have the same plan it starts only when that
// one's have all left or been read.

#ifndef CCC_RUNTIME_GPU_PROXY_PROXY_H
#define CCC_RUNTIME_GPU_PROXY_PROXY_H

#include "runtime/gpu/proxy/Inbox.h"
#include "runtime/gpu/proxy/Relay.h"

#include <chrono>
#include <map>
#include <tuple>
#include <vector>

namespace ccc::proxy {

class Proxy {
public:
  /// `timeout` bounds a flush that makes no progress. Other waits are the
  /// kernels' to time, since they may not have begun.
  Proxy(const Setting &setting, Inbox &inbox, std::chrono::nanoseconds timeout);
  Proxy(const Proxy &) = delete;

  /// Returns when the inbox is closed or the job has failed, and closes it. The
  /// connections stay, so that peers learn the cause before they see them end.
  void run() noexcept;

private:
  Status serve();
  Status collect();
  void recycle();
  void start(Orders &orders, const Call &call);
  bool startCollectives();
  Result<bool> advance();
  const Relay *findDebtor() const;
  Status checkWaits(Clock::time_point now);
  void sleep(std::chrono::nanoseconds waited);

  const Setting setting;
  Inbox &inbox;
  std::chrono::nanoseconds timeout;
  /// Made while there is memory for it.
  const Error outOfMemory;
  Inbox::News news;
  uint64_t flushed = 0;
  Clock::time_point lastEvent, lastCheck;

  /// By peer, channel and port.
  std::map<std::tuple<uint32_t, uint32_t, uint16_t>, Relay> relays;
  /// Those that are not idle.
  std::vector<Relay *> busy;
  std::vector<pollfd> events;

  /// Orders whose calls have all started, and those with a collective to come.
  Inbox::Batch started, waiting;
  /// Of the first that is waiting.
  size_t nextCall = 0;
  /// How many `started` had after the last `recycle`.
  size_t survivors = 0;
  /// Those of the last collective that has started.
  const Routes *tenant = nullptr;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_PROXY_H
