// Turns the calls that a thread has queued into one launch for each GPU. Once
// it has made a launch as large, it allocates nothing.

#ifndef CCC_RUNTIME_GPU_LAUNCHER_H
#define CCC_RUNTIME_GPU_LAUNCHER_H

#include "format/kernel/Forwarding.h"
#include "runtime/catalog/LoadedOperator.h"
#include "runtime/gpu/Endpoint.h"
#include "runtime/gpu/Tables.h"

#include <optional>
#include <span>
#include <vector>

namespace ccc {

/// A general kernel that is sure to have all that some call needs.
struct NeededKernel {
  /// Null if any will do. Otherwise it has every built-in operator.
  Function function = nullptr;
  bool hasWireTypes = false;
  /// If set, it has wire types too, and the other operators of that bundle.
  const LoadedOperator *own = nullptr;

  /// A kernel can stand in for those with less.
  int reach() const { return own ? 3 : hasWireTypes ? 2 : function != nullptr; }
};

/// One rank's calls for one launch.
class Queue {
public:
  struct Entry {
    uint32_t track = kCollectiveTrack;
    const Table *table = nullptr;
    kernel::Call call;
    /// In `extents`: the input's, then the output's.
    Range extents;
    /// Its place in the queue.
    uint32_t order = 0;
    NeededKernel general;
    std::optional<kernel::Factor> factor;
    std::optional<kernel::Forwarding> forwarding;
    /// The host's view of Forwarding::notice.
    std::span<uint64_t> notice;
  };

  bool empty() const { return entries.empty(); }
  void add(Endpoint &rank, Stream stream, Entry entry);
  std::span<Entry> queued() { return entries; }
  /// The launch waits for what this has been given.
  Stream firstStream() const { return streams.front(); }
  /// The launch is ordered with this stream too.
  void addStream(Stream stream);
  /// Keeps the capacity.
  void clear();
  /// After Launcher::prepare.
  bool isCaptured() const { return capture.has_value(); }
  /// After its launch: whether that was of a straight-line kernel.
  bool ranStraight() const { return straight; }

  std::vector<kernel::Extent> extents;

private:
  friend class Launcher;

  void addOrder(const Entry &entry);

  Endpoint *endpoint = nullptr;
  std::vector<Entry> entries;
  proxy::Orders orders;
  /// All different.
  std::vector<Stream> streams;
  Capture capture;
  /// The first queue of its launch.
  Queue *leader = nullptr;
  bool straight = false;
};

class Launcher {
public:
  /// None is empty. Nothing is sent, so an error leaves the jobs sound.
  Status prepare(std::span<Queue *const> queues);
  /// After `prepare`. The caller breaks the jobs if it fails. Profilers show
  /// `name`.
  Status launch(std::span<Queue *const> queues, const char *name);

private:
  /// The calls of one track.
  struct Run {
    const Queue *queue;
    std::span<const Queue::Entry> entries;
    uint32_t blocks;
  };

  static Status findCapture(Queue &queue);
  /// Sets `batch` and `runs` to those of a leader's launch.
  void gather(std::span<Queue *const> queues, const Queue *leader);
  uint32_t countBlocks() const;
  Status checkResidency() const;
  Status checkOperators() const;
  Status readyBatch(Stream stream);
  Status launchBatch();
  Result<bool> launchStraight(Stream stream);
  Status launchGeneral(Stream stream);
  void encodeWork();

  std::vector<Queue *> batch;
  std::vector<Run> runs;
  std::vector<Stream> otherStreams;
  std::vector<std::byte> work;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_LAUNCHER_H
