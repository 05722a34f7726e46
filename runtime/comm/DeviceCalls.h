// The part of a communicator that has a GPU: it tells which calls are for it,
// checks them and queues them for a launch. One thread at a time may use it,
// but for `check`. A call that has run before allocates nothing.

#ifndef CCC_RUNTIME_COMM_DEVICECALLS_H
#define CCC_RUNTIME_COMM_DEVICECALLS_H

#include "runtime/comm/Arguments.h"
#include "runtime/comm/DeviceChoice.h"
#include "runtime/comm/DevicePlans.h"
#include "runtime/comm/ExtentChecker.h"
#include "runtime/comm/KernelWatch.h"
#include "runtime/gpu/Launcher.h"
#include "runtime/gpu/Registry.h"

#include <memory>
#include <optional>
#include <vector>

namespace ccc {
namespace net {
struct TransportChoice;
}

/// A communicator's calls between being checked and being launched.
struct DeviceWork {
  struct HeldTransfer {
    Transfer transfer;
    /// Nothing for one on the host.
    std::optional<Stream> stream;
  };

  /// These two have the host's calls too, to keep the order that all ranks see.
  std::vector<CallBoard::Entry> collectives;
  std::vector<HeldTransfer> transfers;
  Queue queue;
  /// That of the last collective, if it is for the GPU.
  const DevicePlan *lastPlan = nullptr;

  /// Keeps the capacity.
  void clear();
};

/// The buffers that a call touches. The others are null.
NamedBuffers nameBuffers(const BufferRules &rules, CallBuffers buffers);
NamedBuffers nameBuffers(const TransferArguments &arguments);

class DeviceCalls {
public:
  /// The ranks that have a GPU call it. An error in the result breaks the job.
  /// On one node there is no `transport`.
  static Result<std::unique_ptr<DeviceCalls>>
  create(const DeviceChoice &choice, Geography &geography, Job &job,
         CallBoard &board, PlanCache &hostPlans, const Diagnosis &diagnosis,
         const net::TransportChoice *transport);
  ~DeviceCalls();

  Device &device() const { return *gpu; }
  const std::shared_ptr<Device> &sharedDevice() const { return gpu; }
  /// Null if GPU calls are impossible.
  Registry *registry() const;
  /// Of the GPU's memory.
  uint64_t bytesSetAside() const;

  // These two check a call.
  Result<Route> route(const CallKey &key, CallBuffers buffers,
                      const CountTables *tables, Stream stream);
  Result<Route> route(const TransferArguments &arguments, Stream stream);
  /// For a lone call without a stream, whose arguments are known to be valid.
  /// If true, it needs no `route` and no `hold`.
  bool staysOnHost(const BufferRules &rules, CallBuffers buffers);
  /// That of the last call that touched bytes, or else Host.
  Route::Kind lastKind() const { return recentKind; }

  // These two add a call to `work`, also one that is for the host to run. Its
  // route is not open. They send nothing.
  Status hold(DeviceWork &work, const CallKey &key, CallBuffers buffers,
              const CountTables *tables, Stream stream, const Route &route);
  Status hold(DeviceWork &work, const TransferArguments &arguments,
              Stream stream, const Route &route);
  /// Queues the sends and receives, once all are known. It sends nothing.
  Status seal(DeviceWork &work);
  /// Tells the other ranks of its sends and receives and, if it launches
  /// anything, of all its collectives.
  void publish(const DeviceWork &work);

  /// Breaks the job if a GPU call has failed or cannot end, and ends this
  /// rank's kernels if the job is broken.
  void check();
  /// Also waits until what they sent to other nodes has left.
  void awaitLaunches() const;

private:
  struct Machinery;

  DeviceCalls(std::shared_ptr<Device> device, Job &job, CallBoard &board);

  Status setUp(Geography &geography, PlanCache &hostPlans,
               const Diagnosis &diagnosis,
               const net::TransportChoice *transport);
  Status checkJob();
  Status checkUsable(std::string_view function) const;
  Status enqueue(DeviceWork &work, const Signature &signature, uint32_t op,
                 CallBuffers buffers, Stream stream, const Route &route);
  Status stageInput(Queue &queue, Stream stream, uint64_t bytes,
                    Queue::Entry &entry);
  Status addFactor(Queue &queue, Stream stream, const Signature &signature,
                   const kernel::Factor &factor, Queue::Entry &entry);
  Status enqueueTransfer(Queue &queue, const DeviceWork::HeldTransfer &held,
                         const std::byte *input, std::byte *output);

  std::shared_ptr<Device> gpu;
  Job &job;
  CallBoard &board;
  ExtentChecker extentChecker;
  /// Of the uneven collective being checked.
  std::vector<BlockExtent> extents;
  std::vector<Transfer> selfTransfers;
  Route::Kind recentKind = Route::Host;
  std::unique_ptr<Machinery> machinery;
  /// Why there is no machinery.
  Error obstacle;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_DEVICECALLS_H
