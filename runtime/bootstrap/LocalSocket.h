// Messages between processes of one machine, over abstract Unix sockets: they
// leave no file behind. No call blocks or raises SIGPIPE, and every descriptor
// is closed on exec.

#ifndef CCC_RUNTIME_BOOTSTRAP_LOCALSOCKET_H
#define CCC_RUNTIME_BOOTSTRAP_LOCALSOCKET_H

#include "runtime/base/Error.h"
#include "runtime/base/FileDescriptor.h"
#include "runtime/base/System.h"

#include <poll.h>
#include <sys/socket.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ccc {

inline constexpr size_t kMessageBytes = 1 << 16;

struct Received {
  enum Kind : uint8_t { Message, NothingYet, Closed };
  Kind kind = NothingYet;
  std::string bytes;
  /// Empty too if this process had no free descriptor for it.
  FileDescriptor attachment;
};

class Connection {
public:
  /// Nothing if nobody is listening under `name` just now.
  static Result<std::optional<Connection>> open(std::string_view name);
  explicit Connection(FileDescriptor socket) : socket(std::move(socket)) {}

  int descriptor() const { return socket.get(); }
  /// Its user is -1 if the system does not say.
  ucred peer() const;
  bool peerIsSameUser() const;
  /// Returns whether the peer was there to take it. `bytes` is not empty.
  bool send(std::string_view bytes, int attachment = -1);
  Received receive();
  /// Tells the peer at once, even if a forked child has a copy of the socket.
  void hangUp();

private:
  FileDescriptor socket;
};

class Listener {
public:
  /// Nothing if `name` is taken.
  static Result<std::optional<Listener>> open(std::string_view name);

  int descriptor() const { return socket.get(); }
  /// Nothing if no client is waiting.
  Result<std::optional<Connection>> accept();
  /// Frees the name.
  void close();

private:
  explicit Listener(FileDescriptor socket) : socket(std::move(socket)) {}

  FileDescriptor socket;
};

/// Waits for one of `events`, for a signal, or until `deadline`.
void waitForEvents(std::span<pollfd> events, Clock::time_point deadline);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_LOCALSOCKET_H
