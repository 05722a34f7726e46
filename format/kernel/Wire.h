// What kernels put on a link, and what they tell the host when a call fails.
//
// A link's headers and payloads lie in the receiver's memory and its credit in
// the sender's, so both ends poll what is near and write what is far. All of it
// starts as zeros.
//
// Message n, counting from 0, uses slot n mod `slots`, and may be written once
// the credit, the number of messages consumed, exceeds n - `slots`. Its chunks
// lie `chunkStride` apart in the slot, each as a sequence of 16-byte packs:
//
//  - simple: the packs as they are. The header is released after them.
//  - ll:     each 4 bytes are followed by a 4-byte flag. A line has the first
//            halves of four packs, and then their second halves.
//  - ll128:  each 7 packs are followed by one that holds a 64-bit flag.
//  - direct: as simple, but a header may instead give the address, in the
//            receiver's address space, of the sender's own copy. A simple end
//            understands that, so the two ends need not agree on which it is.

#ifndef CCC_FORMAT_KERNEL_WIRE_H
#define CCC_FORMAT_KERNEL_WIRE_H

#include "format/Rows.h"

#include <cstdint>

namespace ccc::kernel {

/// As the device that runs the kernel sees it.
using Address = uint64_t;

inline constexpr uint32_t kPackBytes = 16;
inline constexpr uint32_t kLineBytes = 128;
inline constexpr uint32_t kPacksInLine = 7;

/// Eight-byte words, each with 4 bytes of content below a flag: the call's
/// number, the hash of its arguments, then the halves of the block's length and
/// of a lent address.
inline constexpr uint32_t kHeaderBytes = 64;

/// A 32-bit flag is the low 31 bits of its message's number, below a set bit.
/// So that none is still there when it comes round again, the receiver zeroes
/// each `ll` slot once in this many messages.
inline constexpr uint64_t kCleaningPeriod = uint64_t{1} << 20;

/// `width` is Plan::width.
constexpr uint32_t chunkStride(uint32_t slotBytes, uint32_t width) {
  return slotBytes / width / kLineBytes * kLineBytes;
}

/// The longest slice that fits; a multiple of kPackBytes.
constexpr uint32_t longestSlice(Protocol protocol, uint32_t slotBytes,
                                uint32_t width) {
  uint32_t stride = chunkStride(slotBytes, width);
  if (protocol == Protocol::LL128)
    return stride / kLineBytes * kPacksInLine * kPackBytes;
  return protocol == Protocol::LL ? stride / 2 : stride;
}

/// One end of a link.
struct Link {
  /// `slots` headers, aligned to kHeaderBytes.
  Address headers = 0;
  /// `slots` times `slotBytes`, both it and they aligned to kLineBytes.
  Address payloads = 0;
  /// Of a uint64_t.
  Address credit = 0;
  /// Of a uint64_t in this device's memory: the messages that this end has
  /// moved.
  Address count = 0;
  /// Added to a message's number to make its flags, so that a test can start
  /// them just below the wrap. Equal at both ends.
  uint64_t flagOffset = 0;
  uint32_t slotBytes = 0;
  /// A power of two.
  uint32_t slots = 0;
  /// A Protocol.
  uint32_t protocol = 0;
  uint32_t peer = 0;
};
static_assert(sizeof(Link) == 56);

/// `kWrongLength` is of a forwarded block; see Forwarding.h.
enum FaultKind : uint32_t { kNoFault, kMismatch, kTimeout, kWrongLength };

/// In pinned host memory, one for each communicator.
struct Mailbox {
  /// The host stores 1 to end every wait.
  uint32_t abort = 0;
  /// A FaultKind, released after the fields below. Only a communicator's first
  /// fault is reported.
  uint32_t fault = kNoFault;
  /// Call::tag.
  uint32_t tag = 0;
  /// The link that was waited for. `direction` is a Direction.
  uint32_t peer = 0;
  uint32_t direction = 0;
  /// A SiteId, or kNone from a straight-line kernel.
  uint32_t site = 0;
  /// This rank's call, counting its track's from 1.
  uint32_t call = 0;
  uint32_t argumentHash = 0;
  uint64_t blockBytes = 0;
  /// For a mismatch, what the peer's header says; for a wrong length, only
  /// that.
  uint32_t peerCall = 0;
  uint32_t peerArgumentHash = 0;
  uint64_t peerBlockBytes = 0;
  /// Again and again, a long wait stores one more than the rank it waits for.
  uint32_t awaited = 0;
  uint32_t unused = 0;
  /// It stores a WaitPlace too, unless its kernel is older than this field.
  uint64_t waitPlace = 0;
};
static_assert(sizeof(Mailbox) == 72);

/// In one word, so that those of several warps do not mix.
struct WaitPlace {
  static constexpr unsigned kDirectionShift = 16, kSiteShift = 17,
                            kTagShift = 32;
  /// A later site, or none, is stored as 0, which is the schedule's own.
  static constexpr uint32_t kLastSite = (1U << (kTagShift - kSiteShift)) - 1;

  uint32_t peer() const { return static_cast<uint16_t>(bits); }
  uint32_t direction() const { return bits >> kDirectionShift & 1; }
  uint32_t site() const { return bits >> kSiteShift & kLastSite; }
  uint32_t tag() const { return bits >> kTagShift; }

  uint64_t bits = 0;
};

} // namespace ccc::kernel

#endif // CCC_FORMAT_KERNEL_WIRE_H
