// Goes through the messages that one call has on one link, and gives their
// lengths. It must agree with the general kernel on both. It is pure, and a
// copy stays where it was made.

#ifndef CCC_RUNTIME_GPU_PROXY_CURSOR_H
#define CCC_RUNTIME_GPU_PROXY_CURSOR_H

#include "runtime/gpu/proxy/Orders.h"

#include <cstdint>

namespace ccc::proxy {

class Cursor {
public:
  Cursor() = default;
  /// At the first message. All three must outlive it.
  Cursor(const Orders &orders, const Call &call, const Route &route);

  const Route &route() const { return *path; }
  bool isAtEnd() const { return tile == call->tiles; }
  void advance();
  /// Of the whole call.
  uint64_t countMessages() const;

  // Of the message that it is at.
  uint32_t argumentHash() const { return call->argumentHash; }
  uint64_t blockBytes() const;
  uint32_t chunks() const { return message().extents.count; }
  uint32_t chunkBytes(uint32_t chunk) const;
  /// Of all its chunks.
  uint32_t bytes() const;

private:
  const ProxyMessage &message() const { return path->link->messages[index]; }
  Chunk extentOf(uint32_t chunk) const {
    return path->plan->extents[message().extents.first + chunk];
  }
  bool isUneven() const { return call->blocks.count != 0; }
  const Geometry &geometryOf(Chunk chunk) const;
  bool exists() const;
  /// Moves on to a message that exists, or to the end.
  void settle();

  const Orders *orders = nullptr;
  const Call *call = nullptr;
  const Route *path = nullptr;
  uint64_t tile = 0;
  uint32_t index = 0;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_CURSOR_H
