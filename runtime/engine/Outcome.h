// What trying a row can show.

#ifndef CCC_RUNTIME_ENGINE_OUTCOME_H
#define CCC_RUNTIME_ENGINE_OUTCOME_H

#include "format/Rows.h"
#include "runtime/transport/Message.h"

#include <cstdint>

namespace ccc {

namespace net {
class Line;
}

enum class Outcome : uint8_t { Ran, NotReady, Mismatch };

struct Mismatch {
  uint32_t peer = 0;
  Stamp sent, expected;
  /// The length of the whole block that the message is part of.
  uint64_t sentBytes = 0, expectedBytes = 0;
};

/// A link that a row is waiting on.
struct Obstacle {
  uint32_t peer = 0;
  Direction direction = Direction::Receive;
  SiteId site = 0;
  /// Null unless the calling thread drives it to another node.
  const net::Line *line = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_OUTCOME_H
