// What one of the bench's ranks has on its GPU: a stream, two buffers, and the
// events that time it. Make and drop it only while no kernel is running.

#ifndef CCC_TOOLS_CCC_BENCH_GPUSIDE_H
#define CCC_TOOLS_CCC_BENCH_GPUSIDE_H

#include "runtime/device/Device.h"
#include "tools/ccc/bench/Workload.h"

#include <functional>

namespace ccc::bench {

class GpuSide {
public:
  using Action = std::function<Status()>;

  /// With `replays`, calls are captured in a graph, and that is what runs.
  static Result<GpuSide> make(std::shared_ptr<Device> device, size_t bytes,
                              bool replays);

  Device &device() const { return *gpu; }
  Target target(bool inPlace) const;

  // In these, `call` puts one call on the stream, and `meet` waits for the
  // other ranks' threads.

  /// Copies the workloads' buffers here, runs one call, and copies back.
  Status runOnce(std::span<const Workload> batch, const Action &call,
                 const Action &meet);
  /// Seconds for `calls` calls in a row.
  Result<double> time(uint64_t calls, const Action &call, const Action &meet);

private:
  /// Captures if need be. The result puts `calls` calls on the stream.
  Result<Action> prepare(uint64_t calls, const Action &call);

  std::shared_ptr<Device> gpu;
  DeviceMemory input, output;
  Owned stream, start, stop;
  bool replays = false;
};

} // namespace ccc::bench

#endif // CCC_TOOLS_CCC_BENCH_GPUSIDE_H
