// Queues the first two passes of a plan that forwards; see format/Forwarding.h.
// They are calls of the same launch, and the kernel itself hands the lengths
// from one to the next, so the host waits for nothing and a graph learns them
// anew in each replay.

#ifndef CCC_RUNTIME_GPU_DEVICEFORWARDER_H
#define CCC_RUNTIME_GPU_DEVICEFORWARDER_H

#include "format/Forwarding.h"
#include "runtime/engine/Invocation.h"
#include "runtime/gpu/Launcher.h"

#include <span>

namespace ccc {

class DeviceForwarder {
public:
  /// The tables are those of the two passes. After an error the caller breaks
  /// the job.
  static Result<DeviceForwarder> create(const ForwardingPasses &passes,
                                        Table lengthPass, Table dataPass,
                                        const Fabric &fabric, Gateway *gateway);

  /// `last` is the entry of the third pass, which the caller adds next.
  /// `blocks` are the input's, then the output's. This must outlive the queue's
  /// launch.
  void enqueue(Queue &queue, Endpoint &endpoint, Stream stream,
               const Queue::Entry &last,
               std::span<const BlockExtent> blocks) const;

private:
  /// The first has no lanes.
  Table filling, lengthPass, dataPass;
  uint64_t longestForwarded = 0;
  kernel::Forwarding forwarding;
  std::span<uint64_t> notice;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_DEVICEFORWARDER_H
