// A communicator's sends and receives on the host.
//
// Each peer and direction has a track: one row, made on first use, and a queue
// of the transfers that take turns to run it, each as the one block of an
// uneven invocation. Tracks never wait for each other, so the two ends need not
// group their calls alike.

#ifndef CCC_RUNTIME_ENGINE_TRANSFERS_H
#define CCC_RUNTIME_ENGINE_TRANSFERS_H

#include "format/Rows.h"
#include "runtime/base/Error.h"
#include "runtime/base/Fifo.h"
#include "runtime/engine/Execution.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ccc {

/// One send or receive.
struct Transfer {
  Direction direction = Direction::Send;
  uint32_t peer = 0;
  std::byte *data = nullptr;
  uint64_t bytes = 0;
  /// Must be equal at both ends.
  uint32_t argumentHash = 0;

  /// From when it is posted until it ends, the count that its end lowers.
  size_t *unfinished = nullptr;
  Transfer *next = nullptr;
  /// Its track's last message that may still be read from its memory.
  uint64_t lastMessage = 0;
};

class Transfers {
public:
  Transfers(LinkTable &links, const MoverSet &movers)
      : links(links), movers(movers) {}
  Transfers(const Transfers &) = delete;

  /// Makes their tracks. Allocates nothing the second time.
  Status connect(std::span<const Transfer> transfers);
  /// Queues connected transfers, and counts them in `unfinished` until they
  /// end. Those with this rank itself must pair up, and are copied at once.
  void post(std::span<Transfer> transfers, size_t &unfinished);
  bool isIdle() const { return busy.empty(); }
  /// As Execution::advance, but never Progress::Done.
  Progress advance();

  /// After Progress::Mismatch.
  const Mismatch &mismatch() const { return runner.mismatch(); }
  /// After Progress::Blocked: what those of one `post` wait for.
  void addObstacles(std::span<const Transfer> transfers,
                    std::vector<Obstacle> &out) const;
  /// Forgets all that are posted, and the network lets go of their memory.
  void abandon();

private:
  struct Track {
    /// One of the two is set.
    SharedLink *local = nullptr;
    net::NetLink *remote = nullptr;
    /// The first is running.
    Fifo<Transfer> queued;
    /// These have run, and the network or the peer may still read them.
    Fifo<Transfer> leaving;
    uint64_t tile = 0;
    uint64_t tiles = 0;
    uint64_t messages = 0;

    bool isIdle() const { return queued.empty() && leaving.empty(); }
  };

  static size_t keyOf(const Transfer &transfer) {
    return size_t{2} * transfer.peer + static_cast<size_t>(transfer.direction);
  }
  Result<Track> makeTrack(const Transfer &transfer);
  void addRow(const Transfer &transfer, const Track &track);
  void startFirst(uint32_t row);
  Outcome advanceTrack(uint32_t row);

  LinkTable &links;
  const MoverSet &movers;
  BoundPlan plan;
  RowRunner runner{plan};
  /// By `keyOf`, a row or kNone.
  std::vector<uint32_t> rowOf;
  // These three are parallel to the rows. The blocks' offsets are addresses.
  std::vector<Track> tracks;
  std::vector<BlockExtent> blocks;
  std::vector<Stamp> stamps;
  /// The rows whose tracks are not idle.
  std::vector<uint32_t> busy;
};

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_TRANSFERS_H
