// What one end of a connection remembers of the messages in flight each way.
// Messages are numbered from 0, and positions in the ring do not wrap.

#ifndef CCC_RUNTIME_NETWORK_VERBS_WINDOW_H
#define CCC_RUNTIME_NETWORK_VERBS_WINDOW_H

#include "runtime/network/verbs/Wire.h"

namespace ccc::net::verbs {

struct Outgoing {
  enum class State : uint8_t { Queued, Asked, Granted, Delivered };

  Envelope envelope;
  State state = State::Delivered;
  Target target;
  /// It is sent once this much work has retired.
  uint64_t work = 0;
};

struct Incoming {
  enum class State : uint8_t { Arrived, Accepted, Granted, Landed };

  Envelope envelope;
  State state = State::Landed;
  /// Where its record starts.
  uint64_t record = 0;
  Target target;
  bool needsFlush = false;
  /// It is whole once this many flushes have finished.
  uint64_t flush = 0;
};

struct SendWindow {
  Outgoing &operator[](uint64_t message) { return slots[message % kWindow]; }
  const Outgoing &operator[](uint64_t message) const {
    return slots[message % kWindow];
  }
  /// Whether the peer has room for another record, of this size.
  bool hasCreditFor(uint32_t bytes) const {
    uint64_t oldest = credit < posted ? records[credit % kWindow] : nextRecord;
    return posted - credit < kWindow &&
           nextRecord + bytes - oldest <= kRingBytes;
  }

  /// Each is at least as high as the next.
  uint64_t announced = 0, posted = 0, delivered = 0, sent = 0;
  /// How many the peer is known to have received.
  uint64_t credit = 0;
  std::array<Outgoing, kWindow> slots;
  /// Where the records from `credit` to `posted` start, and the next will.
  std::array<uint64_t, kWindow> records{};
  uint64_t nextRecord = 0;
};

struct ReceiveWindow {
  Incoming &operator[](uint64_t message) { return slots[message % kWindow]; }
  uint64_t recordOf(uint64_t message) const {
    return message < arrived ? slots[message % kWindow].record : nextRecord;
  }
  /// Whether half of the slots or of the ring are free without the peer
  /// knowing.
  bool owesCredit() const {
    return received - told >= kWindow / 2 ||
           recordOf(received) - toldRecord >= kRingBytes / 2;
  }

  /// Each is at least as high as the next.
  uint64_t arrived = 0, accepted = 0, granted = 0, received = 0, told = 0;
  std::array<Incoming, kWindow> slots;
  uint64_t nextRecord = 0;
  /// Where the record of message `told` starts.
  uint64_t toldRecord = 0;
  uint64_t flushes = 0;
};

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_WINDOW_H
