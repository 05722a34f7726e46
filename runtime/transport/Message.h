// What every message says about itself, on any transport.

#ifndef CCC_RUNTIME_TRANSPORT_MESSAGE_H
#define CCC_RUNTIME_TRANSPORT_MESSAGE_H

#include <cstdint>

namespace ccc {

/// The receiver takes no message whose stamp differs from its own.
struct Stamp {
  static constexpr unsigned kCallBits = 26;
  static constexpr uint32_t kCallMask = (1U << kCallBits) - 1;
  static constexpr uint32_t kMostOffered = UINT32_MAX >> kCallBits;

  /// In a collective on the host, the bits above the call's number are an offer
  /// (comm/Packer.h), which alone may differ. The receiver keeps the lower.
  uint32_t call = 0;
  /// A hash of the arguments that ranks must agree on.
  uint32_t arguments = 0;

  bool operator==(const Stamp &) const = default;
};

struct MessageHeader {
  /// Set in `blockBytes` of a message that holds a Loan in place of its
  /// payload. It then equals no expected header, so only a mismatch need look
  /// for it.
  static constexpr uint64_t kLent = uint64_t{1} << 63;

  Stamp stamp;
  /// The length of the whole block that the message is part of.
  uint64_t blockBytes = 0;

  bool isLent() const { return (blockBytes & kLent) != 0; }
  /// What a copy of the same payload would have had.
  MessageHeader copied() const { return {stamp, blockBytes & ~kLent}; }
  bool operator==(const MessageHeader &) const = default;
  bool equalsButForOffer(const MessageHeader &other) const {
    return ((stamp.call ^ other.stamp.call) & Stamp::kCallMask) == 0 &&
           stamp.arguments == other.stamp.arguments &&
           blockBytes == other.blockBytes;
  }
};

/// A place in one of the sender's registered buffers.
struct Loan {
  uint64_t registration = 0;
  uint64_t offset = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_MESSAGE_H
