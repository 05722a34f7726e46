// What every network offers: connections that carry messages both ways, each
// way in order.
//
// A message is announced by its envelope, and its payload moves only once the
// receiver has accepted it. So the receiver checks the envelope before any of
// its memory is written, and neither end needs a buffer for a message until
// both are ready. A transport may move short payloads ahead, in memory of its
// own.
//
// No call waits for the peer's user. Setting up may wait for the system, as on
// RoCE, where the kernel resolves the next hop. Once a connection carries
// messages, none of its calls blocks or allocates. One thread at a time may use
// a transport and its connections. They must be destroyed, and its regions too,
// before it is.

#ifndef CCC_RUNTIME_NETWORK_TRANSPORT_H
#define CCC_RUNTIME_NETWORK_TRANSPORT_H

#include "runtime/base/Error.h"
#include "runtime/socket/Socket.h"
#include "runtime/transport/Message.h"

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ccc::net {

/// No payload is longer. A connection fails on an envelope that says otherwise.
inline constexpr uint32_t kLongestPayload = 8U << 20;

struct Envelope {
  MessageHeader header;
  /// The payload's length.
  uint32_t bytes = 0;
  /// The user's own. It arrives unchanged.
  uint32_t note = 0;

  bool operator==(const Envelope &) const = default;
};
static_assert(sizeof(Envelope) == 24);

/// Memory that a transport's devices may read and write, while this lives.
class Region {
public:
  virtual ~Region() = default;
};

/// Where a payload lies, or is to go. Its envelope gives the length.
struct Payload {
  std::byte *data = nullptr;
  /// May be null for host memory, if Connection::takesAnyMemory.
  const Region *region = nullptr;
};

/// It makes progress, also in setting itself up, only within these calls. A
/// user that waits for something keeps calling the function that says whether
/// it has happened, and that is enough for it to happen.
class Connection {
public:
  /// Waits, for a second at most, for what has been sent to leave. In a forked
  /// child it changes nothing that the parent or the peer can see.
  virtual ~Connection() = default;
  /// Before it is destroyed: drops what arrives, and says whether all that has
  /// been `sent` would reach the peer without this end, however late it reads.
  virtual bool windDown() { return true; }
  /// Nobody needs what has been sent, so the destructor is not to wait.
  void abandon() { abandoned = true; }

  /// Whether a payload of this length needs no region, at this end.
  virtual bool takesAnyMemory(uint32_t bytes) const = 0;

  /// False if there is no room for it yet. There may be room for only one that
  /// has not been delivered.
  virtual bool announce(const Envelope &envelope) = 0;
  /// Whether the oldest message that is announced and not delivered may be. If
  /// so, and it needs a region, it will be `sent` whatever the peer's user goes
  /// on to do, so long as it keeps asking for `received`.
  virtual bool isGranted() = 0;
  /// For a message that is granted. Until this returns true the connection
  /// holds no pointer to the payload, and the next call may give the same bytes
  /// elsewhere. Afterwards it may read them until the message is `sent`.
  virtual bool deliver(Payload payload) = 0;
  /// How many messages, from the first, need nothing more from this end. One
  /// that needs no region counts as soon as it is delivered, unless the
  /// connection must be driven for it to leave; its bytes are not read again.
  virtual uint64_t sent() = 0;

  /// The oldest message that has not been accepted, or null. It may stay hidden
  /// until all accepted ones are received.
  virtual const Envelope *peek() = 0;
  /// Accepts what `peek` returned. The memory may be written until the message
  /// is `received`, or the connection is destroyed.
  virtual void accept(Payload payload) = 0;
  /// How many messages, from the first, are whole. In a GPU's memory, its
  /// kernels can then read them.
  virtual uint64_t received() = 0;

  /// Why it no longer makes progress, once a call above has found out: a clause
  /// that names the device, such as "eth0: Connection reset by peer". A peer's
  /// end is reported only after all that it sent.
  virtual const std::optional<Error> &failure() const = 0;
  /// Whether a peer that has destroyed its end is sure to show as a `failure`.
  /// If not, all that it sent is here by the time that it has.
  virtual bool reportsEnd() const = 0;
  /// What to sleep on when the calls above have just found nothing to do. With
  /// a negative descriptor the user must poll.
  virtual pollfd awaited(bool toSend, bool toReceive) = 0;

protected:
  bool abandoned = false;
};

struct Path {
  /// This end's device. Numbers go round those that the transport has.
  uint32_t rail = 0;
  /// Payloads may lie in a GPU's memory, so the processor must not touch them.
  /// It is the same at both ends.
  bool onDevice = false;
  /// True at exactly one end.
  bool leads = false;
};

struct DeviceMemoryRange {
  uint64_t address = 0;
  uint64_t bytes = 0;
  /// A dmabuf of just this range, which stays the caller's; or -1.
  int dmabuf = -1;
};

/// How a transport can reach a GPU's memory.
struct GpuDirect {
  bool byDmabuf = false;
  bool byAddress = false;
};

struct Nic {
  std::string name;
  /// As in topo::Part. Empty if it is not known.
  std::string busId;
  /// 0 if it is not known.
  double bytesPerSecond = 0;
};

class Transport {
public:
  virtual ~Transport() = default;

  /// For the log: "verbs on mlx5_0:1 (RoCE v2, 200 Gbit/s, MTU 4096)".
  virtual std::string describe() const = 0;
  /// How many devices it has; at least 1.
  virtual uint32_t rails() const = 0;
  /// One for each rail.
  virtual std::vector<Nic> nics() const = 0;

  /// Does now what this thread's first connections would ask of a GPU's driver,
  /// which could wait for a kernel that waits for them.
  virtual Status warmUp() { return {}; }
  /// The peer does the same with the other end of `socket`, at any time.
  virtual Result<std::unique_ptr<Connection>> connect(Socket socket,
                                                      const Path &path) = 0;

  /// For host memory of ccc's own, which outlives the result.
  virtual Result<std::unique_ptr<Region>>
  enrol(std::span<std::byte> memory) = 0;
  virtual GpuDirect gpuDirect() const { return {}; }
  /// Only in a way that `gpuDirect` offers. It may still fail, and if so here
  /// rather than in a connection.
  virtual Result<std::unique_ptr<Region>>
  enrol(const DeviceMemoryRange & /*memory*/) {
    return makeError(cccInvalidUsage, describe(), " cannot reach GPU memory");
  }

  /// The application has registered, or deregistered, this host memory. Calls
  /// may nest and overlap. Memory that cannot be adopted is merely not found.
  virtual void adopt(std::span<std::byte> /*memory*/) {}
  virtual void disown(std::span<std::byte> /*memory*/) {}
  /// A region that holds all of this adopted memory as it is mapped now, or
  /// null. It is valid until the next `adopt` or `disown`.
  virtual const Region *find(std::span<const std::byte> /*memory*/) {
    return nullptr;
  }
};

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_TRANSPORT_H
