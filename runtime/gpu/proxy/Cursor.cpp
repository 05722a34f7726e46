#include "runtime/gpu/proxy/Cursor.h"

namespace ccc::proxy {

Cursor::Cursor(const Orders &orders, const Call &call, const Route &route)
    : orders(&orders), call(&call), path(&route) {
  settle();
}

const Geometry &Cursor::geometryOf(Chunk chunk) const {
  if (!isUneven())
    return call->geometry;
  uint32_t first = chunk.buffer == Buffer::Input ? 0 : call->blocks.count / 2;
  return call->blocks.of(
      orders->blocks)[first + chunk.index / call->routes->grid.parts];
}

uint32_t Cursor::chunkBytes(uint32_t chunk) const {
  const Grid &grid = call->routes->grid;
  Chunk extent = extentOf(chunk);
  return geometryOf(extent)
      .window(extent.index % grid.parts, path->share,
              tile * grid.slices + message().slice)
      .bytes;
}

uint32_t Cursor::bytes() const {
  uint32_t total = 0;
  for (uint32_t chunk = 0; chunk < chunks(); ++chunk)
    total += chunkBytes(chunk);
  return total;
}

uint64_t Cursor::blockBytes() const {
  if (!isUneven())
    return call->geometry.blockBytes();
  uint64_t total = 0;
  for (uint32_t chunk = 0; chunk < chunks(); ++chunk)
    total += geometryOf(extentOf(chunk)).blockBytes();
  return total;
}

bool Cursor::exists() const {
  if (message().guard != kNone) {
    const Guard &guard = path->plan->guards[message().guard];
    if ((geometryOf(guard.chunk).blockBytes() > guard.bytes) != guard.above)
      return false;
  }
  return !isUneven() || (tile == 0 && message().slice == 0) || bytes() != 0;
}

void Cursor::settle() {
  uint32_t count = sizeOf(path->link->messages);
  for (; !isAtEnd(); ++tile, index = 0) {
    bool isWholeTile = index == 0;
    for (; index < count; ++index)
      if (exists())
        return;
    // No tile has a message that the one before it lacks.
    if (isWholeTile)
      break;
  }
  tile = call->tiles;
}

void Cursor::advance() {
  ++index;
  settle();
}

uint64_t Cursor::countMessages() const {
  uint64_t count = 0;
  // The tiles of an even call are all alike.
  uint64_t tiles = isUneven() ? call->tiles : 1;
  for (Cursor each(*orders, *call, *path); each.tile < tiles; each.advance())
    ++count;
  return isUneven() ? count : count * call->tiles;
}

} // namespace ccc::proxy
