// What the two ends of a connection write to each other.
//
// Every write carries an immediate, and its reader learns of it from the
// completion, never by watching memory: adaptive routing and relaxed PCIe
// ordering may place a write's bytes in any order, but all before that.
//
// A message has a slot, its number modulo kWindow. The sender writes a record
// into the receiver's ring: the envelope and, if it is short, the payload.
// For a longer one the receiver writes a grant into the slot at the sender, who
// then writes the payload where it says. Every immediate tells how many
// messages its writer has received, which frees their slots and records.

#ifndef CCC_RUNTIME_NETWORK_VERBS_WIRE_H
#define CCC_RUNTIME_NETWORK_VERBS_WIRE_H

#include "runtime/network/Transport.h"
#include "runtime/network/verbs/Rail.h"

namespace ccc::net::verbs {

inline constexpr uint32_t kWindow = 16;
inline constexpr uint32_t kLongestShortPayload = 4096;
inline constexpr uint32_t kRingBytes = 16384;

/// What a record takes up in the ring, if `payload` bytes go with it.
constexpr uint32_t recordBytes(uint32_t payload) {
  constexpr uint32_t kLine = 64;
  return (sizeof(Envelope) + payload + kLine - 1) / kLine * kLine;
}
// A receiver may keep quiet about anything less than half of the ring.
static_assert(recordBytes(kLongestShortPayload) <= kRingBytes / 2);

/// Memory as the peer's device names it.
struct Target {
  uint64_t address = 0;
  uint32_t key = 0;
  uint32_t unused = 0;
};

/// Each end has one that the peer writes, and one to write the peer's from.
struct Mailbox {
  /// A record that starts near the end runs on past it, rather than wrap.
  std::array<std::byte, kRingBytes + recordBytes(kLongestShortPayload)> ring;
  std::array<Target, kWindow> grants;
};

/// The immediate.
struct Signal {
  enum class Kind : uint8_t { Record, Grant, Payload, Credit, Farewell };

  Kind kind = Kind::Credit;
  uint8_t slot = 0;
  /// The low bits of the count of messages received.
  uint16_t credit = 0;
};
static_assert(sizeof(Signal) == sizeof(uint32_t));

/// What each end sends over the socket. One more byte follows, once its queue
/// pair can receive.
struct Introduction {
  static constexpr uint32_t kMagic = 0x31627663; // "cvb1"

  uint32_t magic = kMagic;
  PortAddress port;
  uint32_t pair = 0;
  uint32_t firstPacket = 0;
  Target mailbox;
};
static_assert(std::has_unique_object_representations_v<Introduction>);

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_WIRE_H
