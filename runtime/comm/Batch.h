// The host calls that one group makes on one communicator.

#ifndef CCC_RUNTIME_COMM_BATCH_H
#define CCC_RUNTIME_COMM_BATCH_H

#include "runtime/comm/Communicator.h"
#include "runtime/engine/Matcher.h"

#include <optional>
#include <vector>

namespace ccc {

struct HeldCall {
  PreparedCall call;
  CallBuffers buffers;
  /// For an uneven collective, an index into Batch::extents.
  std::optional<size_t> firstExtent;
  /// With a GPU: its place among the group's collectives, from 1.
  size_t position = 0;
};

/// From when it is posted until it ends or is dropped, nothing else changes it.
struct Batch {
  std::vector<HeldCall> calls;
  std::vector<BlockExtent> extents;
  std::vector<Transfer> transfers;
  std::vector<TaggedMessage> tagged;

  /// If its calls are on the board already, how many came before them.
  std::optional<uint64_t> earlierCalls;
  /// If set, it waits for this event of that device.
  Event event = nullptr;
  std::shared_ptr<Device> eventDevice;

  // The backlog's.
  Backlog *backlog = nullptr;
  Batch *next = nullptr;
  /// Its messages, and one each for the next two.
  size_t unfinished = 0;
  bool isHeldBack = false;
  bool hasCallsLeft = false;

  bool empty() const {
    return calls.empty() && transfers.empty() && tagged.empty();
  }
  /// Keeps the capacity.
  void clear() {
    calls.clear();
    extents.clear();
    transfers.clear();
    tagged.clear();
    earlierCalls.reset();
    event = nullptr;
    eventDevice.reset();
    unfinished = 0;
  }
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_BATCH_H
