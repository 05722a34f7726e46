// A connection to one rank, from the moment that it is asked for. One thread at
// a time may use it. The job and the transport must outlive it.

#ifndef CCC_RUNTIME_NETWORK_LINE_H
#define CCC_RUNTIME_NETWORK_LINE_H

#include "runtime/network/Transport.h"

#include <chrono>
#include <functional>
#include <thread>

namespace ccc {
class Job;
}

namespace ccc::net {

/// Gives Path::rail for a peer and a channel.
using RailFinder = std::function<uint32_t(uint32_t peer, uint32_t channel)>;

class Line {
public:
  /// The peer makes one with the same key. `path.leads` is not read.
  Line(Job &job, Transport &transport, uint32_t peer, uint64_t key, Path path);
  Line(Line &&) = default;
  /// It waits for what has been sent, unless the job has failed or the peer has
  /// left.
  ~Line() { disconnect(); }

  uint32_t peer() const { return peerRank; }
  /// Null until both ends have asked and, after `close`, for ever. Keep asking.
  Connection *get() { return connection ? connection.get() : tryToConnect(); }
  /// As Connection::windDown. True also if nobody is left to read.
  bool windDown();
  /// Afterwards no memory that it was given is touched.
  void close();

  bool hasFailed() const {
    return setUpError || (connection && connection->failure());
  }
  /// If it has. It names both ranks and the device.
  Error failure() const;
  /// Whether nothing more can come: the line has failed, or the peer has left
  /// and all that it sent is here. The job's own error, which says more, may
  /// take kTimeToLearnCause to follow.
  bool isAtEnd() const;
  /// As Connection::awaited.
  pollfd awaited(bool toSend, bool toReceive);

private:
  Connection *tryToConnect();
  void disconnect();

  Job *job;
  Transport *transport;
  uint32_t peerRank;
  uint64_t key;
  Path path;
  std::unique_ptr<Connection> connection;
  std::optional<Error> setUpError;
};

/// Waits until late peers can still get what was sent. `users` is a map whose
/// values have Line's `windDown`.
template <typename Map>
void windDownAll(Map &users, std::chrono::nanoseconds timeout) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point start = Clock::now();;) {
    bool isDone = true;
    for (auto &[key, user] : users)
      isDone &= user.windDown();
    if (isDone || Clock::now() - start >= timeout)
      return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

inline constexpr std::chrono::milliseconds kTimeToLearnCause{500};

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_LINE_H
