// What every message says about itself, on any transport.

#ifndef CCC_RUNTIME_TRANSPORT_MESSAGE_H
#define CCC_RUNTIME_TRANSPORT_MESSAGE_H

#include <cstdint>

namespace ccc {

/// The receiver takes no message whose stamp differs from its own.
struct Stamp {
  uint32_t call = 0;
  /// A hash of the arguments that ranks must agree on.
  uint32_t arguments = 0;

  bool operator==(const Stamp &) const = default;
};

struct MessageHeader {
  Stamp stamp;
  /// The length of the whole block that the message is part of.
  uint64_t blockBytes = 0;

  bool operator==(const MessageHeader &) const = default;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_MESSAGE_H
