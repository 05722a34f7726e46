// One end of a reliable connection, as the device sees it: the queue pairs,
// their completions and the mailboxes. Errors do not name the device.

#ifndef CCC_RUNTIME_NETWORK_VERBS_QUEUES_H
#define CCC_RUNTIME_NETWORK_VERBS_QUEUES_H

#include "runtime/base/Mapping.h"
#include "runtime/network/verbs/Wire.h"

namespace ccc::net::verbs {

/// What the settings say about packets.
struct Traffic {
  uint8_t trafficClass = 0;
  uint8_t serviceLevel = 0;
  uint8_t ackTimeout = 0;
};

class Queues {
public:
  struct Arrival {
    Signal signal;
    uint32_t bytes = 0;
  };
  static constexpr size_t kBatch = 16;
  struct Harvest {
    std::array<Arrival, kBatch> arrivals;
    size_t count = 0;
    /// Whether there may be further completions.
    bool isPartial = false;
  };

  /// `rail` outlives the result. Only with `flushes` may `flush` be called.
  static Result<std::unique_ptr<Queues>> create(const Rail &rail,
                                                Traffic traffic, bool flushes);
  Queues(const Rail &rail, Traffic traffic) : rail(rail), traffic(traffic) {}
  ~Queues() { rail.adapter->remove(alarm); }

  Introduction introduction() const;
  /// False if the peer's address is not resolved yet, and it is worth retrying.
  Result<bool> join(const Introduction &peer);

  const Mailbox &inbox() const { return mailboxes()[0]; }
  Mailbox &outbox() { return mailboxes()[1]; }

  /// Whether any one of the three calls below may be made.
  bool hasRoom() const { return issued - retired + 2 <= kSendDepth; }
  /// Copies a part of the outbox to the same place in the peer's inbox.
  Status mirror(const void *part, uint32_t bytes, Signal signal);
  /// These two are done once `retiredWork` reaches what `issuedWork` is next.
  Status write(ibv_sge source, const Target &target, Signal signal);
  /// Without a signal, only the peer's device sees it.
  Status notify(std::optional<Signal> signal);
  uint64_t issuedWork() const { return issued; }
  uint64_t retiredWork() const { return retired; }

  /// Reads a byte of a GPU's memory. The read cannot pass the device's earlier
  /// writes to that GPU, whereas their completion, in host memory, can.
  Status flush(const Target &byte);
  uint64_t finishedFlushes() const { return flushes; }

  /// Takes completions. What arrived before a failure is still in `harvest`.
  Status poll(Harvest &harvest);
  /// A descriptor that any completion after this call makes readable.
  int arm();

private:
  static constexpr uint32_t kSendDepth = 64;
  /// For a record, a grant and a payload in each slot, and the rest for credits
  /// and the farewell. So a write always finds a receive.
  static constexpr uint32_t kReceiveDepth = 4 * kWindow;

  Mailbox *mailboxes() const {
    return reinterpret_cast<Mailbox *>(memory.bytes().data());
  }
  Status allocate(bool flushes);
  Status open(ibv_qp *opened, int access) const;
  Result<bool> connect(ibv_qp *connected, const Introduction &peer);
  Status post(ibv_send_wr &first);
  Status postReceives(size_t count);
  Error explain(const ibv_wc &completion) const;

  const Rail &rail;
  Traffic traffic;
  Mapping memory;
  Owned<ibv_mr> keys;
  Owned<ibv_comp_channel> channel;
  Owned<ibv_cq> completions;
  Owned<ibv_qp> pair;
  /// Connected to itself, for flushes.
  Owned<ibv_qp> loop;
  Alarm alarm;

  Target peerInbox;
  uint32_t firstPacket = 0;
  uint32_t longestInline = 0;
  uint32_t unresolvedTries = 0;
  /// Counts of work requests on `pair`.
  uint64_t issued = 0;
  uint64_t lastSignalled = 0;
  uint64_t retired = 0;
  uint64_t flushes = 0;
};

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_QUEUES_H
