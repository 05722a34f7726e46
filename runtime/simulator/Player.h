// Plays a script, event by event. A row starts when its worker is free, its
// messages have arrived and its links have room. A message queues on every wire
// of its route, and ranks queue for hardware threads if there are too few.

#ifndef CCC_RUNTIME_SIMULATOR_PLAYER_H
#define CCC_RUNTIME_SIMULATOR_PLAYER_H

#include "runtime/simulator/Script.h"
#include "runtime/simulator/Span.h"

namespace ccc::simulator {

struct Staging {
  Protocol protocol = Protocol::Simple;
  uint64_t tiles = 1;
  /// The bytes of each slice of a tile, for one chunk.
  std::vector<double> sliceBytes;
  /// The messages that a link holds.
  uint32_t slots = 1;
  /// As in Conditions.
  double burstBytes = 0;
  bool keepsSpans = false;
};

struct Performance {
  double seconds = 0;
  /// For each resource of the map, how long it carried data.
  std::vector<double> busy;
  std::vector<Span> spans;
};

/// Nothing if the rows deadlock.
std::optional<Performance>
play(const Script &script, const model::Target &target, const Staging &staging);

} // namespace ccc::simulator

#endif // CCC_RUNTIME_SIMULATOR_PLAYER_H
