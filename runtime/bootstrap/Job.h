// One rank's membership of a job: who the others are, the memory that they
// share, and whether all are still well.
//
// The rank's own thread calls everything. `failed`, `failure`, `fail` and
// `abort` may be called from any thread.

#ifndef CCC_RUNTIME_BOOTSTRAP_JOB_H
#define CCC_RUNTIME_BOOTSTRAP_JOB_H

#include "runtime/base/Backoff.h"
#include "runtime/base/Doorbell.h"
#include "runtime/base/Error.h"
#include "runtime/bootstrap/Pinboard.h"
#include "runtime/bootstrap/UniqueId.h"
#include "runtime/bootstrap/WaitNotes.h"
#include "runtime/socket/Socket.h"

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace ccc {

/// Something that affects the wire, so all ranks must have the same value.
struct Agreement {
  std::string name;
  std::string value;
};

struct JoinRequest {
  cccUniqueId id;
  uint32_t ranks = 1;
  uint32_t rank = 0;
  std::vector<Agreement> agreements;
  std::chrono::nanoseconds timeout;
  IdleHook onIdle;
  // As in NetworkSettings.
  bool sharedMemory = true;
  std::string node;
  std::string interfaces;
  /// If not empty, the rank comes only to tell the others why it cannot join.
  std::string refusal;
  /// Aborts the join, for the ranks that have come too.
  std::stop_token stop;
  /// Whether ranks outside this job are known to compete for its cores.
  bool oversubscribed = false;
};

/// Names a region of shared memory. Its first word says who uses it.
using RegionKey = std::array<uint64_t, 3>;
enum RegionUse : uint64_t {
  kLinkRegion = 1,
  kCallBoardRegion,
  kProofRegion,
  kExchangeRegion,
  kDeviceRegion,
  kDeviceLinkRegion,
  kPinboardRegion,
  kViewRegion,
  kFanOutRegion
};

class Member;
class Mesh;
class Segment;

class Job {
public:
  /// Returns once every rank has joined.
  static Result<std::unique_ptr<Job>> join(const JoinRequest &request);
  /// Leaves in good order: peers that wait for nothing more from this rank go
  /// on unharmed.
  ~Job();
  Job(const Job &) = delete;
  Job &operator=(const Job &) = delete;

  const cccUniqueId &id() const { return ownId; }
  uint32_t rank() const { return ownRank; }
  uint32_t ranks() const { return rankCount; }
  /// Ranks of one node share memory. Nodes are numbered by their first ranks.
  uint32_t nodes() const { return nodeCount; }
  const std::vector<uint32_t> &nodeOf() const { return nodeTable; }
  bool isLocal(uint32_t rank) const {
    return nodeTable[rank] == nodeTable[ownRank];
  }
  /// The ranks of this node have a seat each, numbered from 0 in no particular
  /// order, by which to size and index shared memory.
  uint32_t seats() const { return seatCount; }
  /// `seats()` for a rank on another node.
  uint32_t seatOf(uint32_t rank) const { return seatTable[rank]; }
  /// The longest chain of messages along the tree in start-up; 0 on one node.
  uint32_t startRounds() const;
  /// "rank 3 (host n17, pid 4411)".
  std::string describe(uint32_t rank) const;
  /// Whether this rank competes with other ranks for the cores it may run on.
  bool oversubscribed() const { return competesForCores; }

  /// Page-aligned memory, zero at first, that is the same for every rank of
  /// this node that passes this key. It needs no other rank to act, and lives
  /// as long as the Job. Touching it cannot raise SIGBUS. All ranks must ask
  /// for the same size.
  Result<std::span<std::byte>> attach(const RegionKey &key, size_t bytes);
  /// Keeps all such memory mapped, also once the Job is gone.
  std::shared_ptr<Segment> segment() const;
  /// Ringing that of a rank on another node does nothing.
  Doorbell &doorbell(uint32_t rank) {
    return isLocal(rank) ? doorbells[seatOf(rank)] : *deadBell;
  }
  /// For one wait of this rank.
  Backoff makeBackoff(Sleeper *sleeper = nullptr) {
    return {*ownBell, competesForCores, onIdle, sleeper};
  }
  void setIdleHook(IdleHook hook) { onIdle = hook; }

  /// A new connection to a rank on another node, once both have asked for it
  /// with this key; the higher rank may get its end sooner. Until then,
  /// nothing: ask again, at the latest when the doorbell rings. It never
  /// blocks, any thread may call it, and a key serves once for each peer. It
  /// fails if the job has, or if the peer has left and there is no connection;
  /// the error does not say who was connecting to whom. A forked child's copy
  /// of the socket is not connected.
  Result<std::optional<Socket>> meet(uint32_t peer, uint64_t key);

  /// Whether this is a forked child's copy, which must change nothing.
  bool isInherited() const;

  bool failed() const {
    // Relaxed: `failure` acquires the message.
    return failureFlag->load(std::memory_order_relaxed) != 0;
  }
  /// The job's first error, with the same code and text on every rank, unless
  /// nodes failed independently in the same instant. Call it only when
  /// `failed`.
  Error failure() const;
  /// Breaks the job on every rank and rings every doorbell. Returns the job's
  /// first error, which may be an earlier one.
  Error fail(const Error &error);
  /// As `fail`, because the application wants it.
  Error abort();
  /// Whether `rank` has destroyed its Job, or its process has ended through
  /// exit(). If so, all that it wrote to shared
  /// memory before is visible, but what it sent on a connection may still be on
  /// its way.
  bool hasLeft(uint32_t rank) const;
  /// Whether `rank` is known to have ended in any other way.
  bool hasDied(uint32_t rank) const;
  /// Whether `rank` is on this node, and its process does not run.
  bool isStopped(uint32_t rank) const;
  /// Has the service thread call `watch` ten times a second. It must not block.
  /// Null removes that of `watcher`.
  void setWatch(const void *watcher, std::function<void()> watch);
  Result<Pinboard> openPinboard(PinboardName name, size_t longestPost) const;

  // For checkups, which the service thread answers.
  WaitNotes &waitNotes() const;
  /// Null removes it, and the notes with it.
  void setCallLister(std::function<std::vector<checkup::Call>()> lister);

  /// The control plane between nodes; null if there is only one.
  Mesh *mesh() const;
  /// At each inquiry on the mesh, the service thread publishes what `reporter`
  /// returns. So does exit(), with `isFinal`. It must not block. Null removes
  /// it.
  void setReporter(uint64_t topic,
                   std::function<std::string(bool isFinal)> reporter);

private:
  Job(std::unique_ptr<Member> joined, const JoinRequest &request);

  std::unique_ptr<Member> member;
  // Copies of what every call needs.
  const std::atomic<uint32_t> *failureFlag;
  Doorbell *doorbells;
  Doorbell *ownBell;
  uint32_t ownRank;
  uint32_t rankCount;
  uint32_t nodeCount = 1;
  uint32_t seatCount;
  std::vector<uint32_t> nodeTable;
  std::vector<uint32_t> seatTable;
  std::unique_ptr<Doorbell> deadBell = std::make_unique<Doorbell>();
  bool competesForCores = false;
  IdleHook onIdle;
  cccUniqueId ownId;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_JOB_H
