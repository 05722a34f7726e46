// All that one rank's kernels touch, and when it may be freed.
//
// It outlives its communicator for as long as a launch is unfinished or a graph
// could be replayed, and its arena until every peer has stopped writing to it.
// Freeing may wait for the whole GPU. So only threads that create or end a
// communicator free anything, and not on a GPU where another rank of the
// process could have a kernel that waits for them.

#ifndef CCC_RUNTIME_GPU_HOLDINGS_H
#define CCC_RUNTIME_GPU_HOLDINGS_H

#include "runtime/device/Device.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ccc {

class Segment;

/// A rank's state in the job's shared memory.
struct Ledger {
  /// A closed rank runs no more kernels, and has let go of its peers' memory.
  enum Stage : uint32_t { kOpen, kClosed };

  std::atomic<uint32_t> stage;
  /// How much of its arena, and of its host arena, is in use.
  std::atomic<uint64_t> deviceBytes;
  std::atomic<uint64_t> hostBytes;
};

struct Holdings {
  /// Keeps the ledgers and the pinned pages mapped.
  std::shared_ptr<Segment> segment;
  /// Only those of `neighbours` are used.
  std::span<Ledger> ledgers;
  uint32_t rank = 0;
  /// The job's ranks on this node, and those of them in this process.
  std::vector<uint32_t> neighbours;
  std::vector<uint32_t> housemates;
  /// The process has another of the job's ranks, whatever its node; and one
  /// with the same GPU.
  bool sharesProcess = false;
  bool sharesDevice = false;

  std::shared_ptr<Device> device;
  DeviceMemory arena;
  /// Modules, pinned pages and peers' memory.
  std::vector<Owned> others;
  /// The event after the last launch that was not captured.
  Owned launched;
  /// Whether it has been recorded, and not been seen to happen for good.
  bool mayRun = false;
  /// How many graphs hold this.
  std::atomic<uint32_t> graphs{0};

  /// Also true if the device has failed, since nothing runs then.
  bool launchesHaveEnded() const;
  /// For a graph to keep. Any thread may drop it.
  Owned holdForGraph();
};

/// Once its housemates are known, and before it launches anything.
void noteLive(const Holdings &holdings);
/// Frees `holdings` now or in a later call of this or the next. It gives peers
/// that are ending too a moment to let go.
void retire(std::unique_ptr<Holdings> holdings);
/// For a thread that is about to allocate on `device`.
void freeRetired(const Device &device);

} // namespace ccc

#endif // CCC_RUNTIME_GPU_HOLDINGS_H
