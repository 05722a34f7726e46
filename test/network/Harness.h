// Both ends of a connection, driven in turns by the test's one thread.

#ifndef CCC_TEST_NETWORK_HARNESS_H
#define CCC_TEST_NETWORK_HARNESS_H

#include "runtime/base/Mapping.h"
#include "runtime/base/System.h"
#include "runtime/network/Transport.h"

#include <gmock/gmock.h>

#include <deque>
#include <functional>
#include <stdexcept>
#include <vector>

namespace ccc::test {

using Sizes = std::vector<uint32_t>;
using Opener = std::function<Result<std::unique_ptr<net::Transport>>()>;

template <typename T>
T must(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  return std::move(*result);
}

/// Calls `step` until it returns true. Throws if that takes a minute.
void until(const std::function<bool()> &step);
/// Calls `step` often enough for all that can happen to happen, as a rule.
void forAWhile(const std::function<void()> &step);
/// The two ends of a TCP connection on loopback.
std::pair<Socket, Socket> connectedSockets();

/// Enrolled memory, with a place for each payload and guards between them.
class Arena {
public:
  Arena(net::Transport &transport, Sizes sizes, bool onDevice = false);

  size_t count() const { return sizes.size(); }
  net::Envelope envelope(size_t index) const;
  net::Payload payload(size_t index) const;
  /// Writes the bytes of message `index`, which depend on nothing else.
  void fill(size_t index);
  void spoil(size_t index);
  /// Whether the first `whole` messages are right, and all else is untouched.
  testing::AssertionResult holds(size_t whole) const;

private:
  Sizes sizes;
  std::vector<size_t> offsets;
  Mapping memory;
  std::unique_ptr<net::Region> region;
};

/// Sends an arena's messages. It spoils each as soon as the contract allows.
struct Sender {
  /// Returns whether all are sent. Throws if the connection has failed.
  bool step();

  net::Connection &connection;
  Arena &arena;
  /// Whether to give a region only where the connection needs one.
  bool sparesRegions = false;
  size_t announced = 0;
  size_t delivered = 0;
  size_t sent = 0;
};

struct Receiver {
  /// Returns whether all are received. Throws if the connection has failed
  /// before that.
  bool step();

  net::Connection &connection;
  Arena &arena;
  bool sparesRegions = false;
  size_t accepted = 0;
};

struct End {
  Arena &arena(Sizes sizes, bool onDevice = false) {
    return arenas.emplace_back(*transport, std::move(sizes), onDevice);
  }
  Arena &filledArena(Sizes sizes, bool onDevice = false);
  /// Drives the connection, and takes nothing.
  void idle() const { connection->peek(); }

  std::unique_ptr<net::Transport> transport;
  std::deque<Arena> arenas;
  std::unique_ptr<net::Connection> connection;
};

struct Pair {
  ~Pair();
  void connect(net::Path path = {}, std::optional<uint32_t> farRail = {});
  /// One way on a connection that has carried nothing that way, and checks it.
  static void carry(End &from, End &to, const Sizes &sizes,
                    bool onDevice = false);
  /// Asks for a message until the connection fails, and says why.
  static std::string awaitFailure(End &end);

  End near;
  End far;
};

} // namespace ccc::test

#endif // CCC_TEST_NETWORK_HARNESS_H
