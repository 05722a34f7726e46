// What lasts from one of a rank's launches to the next: its tracks, the order
// among its launches, and memory for their work. One thread at a time may use
// it.
//
// Launches run in the order in which they were made, whatever their streams,
// and so do those of one capture. Nothing here orders a graph's replays.

#ifndef CCC_RUNTIME_GPU_ENDPOINT_H
#define CCC_RUNTIME_GPU_ENDPOINT_H

#include "format/kernel/Launch.h"
#include "runtime/gpu/Fabric.h"
#include "runtime/gpu/proxy/Orders.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace ccc {
namespace proxy {
class Inbox;
}

/// The id of the capture that a stream is in, if any.
using Capture = std::optional<uint64_t>;

inline constexpr uint32_t kCollectiveTrack = 0;
constexpr uint32_t trackOf(uint32_t peer, Direction direction) {
  return 1 + 2 * peer + static_cast<uint32_t>(direction);
}

class Endpoint {
public:
  /// On one node there is no `inbox`.
  static Result<std::unique_ptr<Endpoint>>
  create(Fabric &fabric, const Settings &settings,
         std::shared_ptr<proxy::Inbox> inbox);
  /// Ends the kernels that still run, and makes replays return at once.
  ~Endpoint();

  Fabric &fabric() const { return owner; }
  /// With no blocks and no calls.
  kernel::Track track(uint32_t number) const;

  /// Both go around each launch. The second returns an event that follows it.
  Status beforeLaunch(Stream stream, Capture capture);
  Result<Event> afterLaunch(Stream stream, Capture capture);
  /// Between `beforeLaunch` and the launch. The proxy gets the orders after
  /// those of all that runs earlier, and again in each replay.
  Status armProxy(const proxy::Orders &orders, Stream stream, Capture capture);
  /// Makes `stream` wait for what `other` has been given so far.
  Status join(Stream stream, Stream other);
  /// Uploads the work of the next launch, and keeps it until that has ended or
  /// its graph is gone.
  Result<Address> placeWork(std::span<const std::byte> work, Stream stream,
                            Capture capture);

  /// Waits for the launches that were not captured. Once the job has failed it
  /// waits only a moment: they may be stuck behind the application's work.
  bool awaitLaunches() const;

private:
  struct WorkBuffer {
    Address address = 0;
    uint64_t bytes = 0;
    /// Follows the last launch that used it, unless that was captured.
    Owned used;
    /// Until `used` has been seen to happen.
    bool mayBeRead = false;
    std::shared_ptr<std::atomic<bool>> inGraph;
  };

  explicit Endpoint(Fabric &fabric) : owner(fabric), device(fabric.device()) {}

  Result<WorkBuffer *> findWorkBuffer(uint64_t bytes, Capture capture);
  Status keepWithGraph(Stream stream, const Owned &resource);

  Fabric &owner;
  Device &device;
  std::shared_ptr<proxy::Inbox> inbox;
  Address stopped = 0;
  Address states = 0;
  uint64_t timeoutTicks = 0;

  Capture lastCapture;
  Stream lastCapturedStream = nullptr;
  /// Follows the last launch of `lastCapture`.
  Owned captured;
  Owned joining;
  std::vector<WorkBuffer> workBuffers;
  /// The event of the buffer that the next launch uses, if it is not captured.
  Event workInUse = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_ENDPOINT_H
