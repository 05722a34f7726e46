// A rank's plans on its GPU: connected, encoded and uploaded. They never change
// and last as long as the arena. One thread at a time may use this.

#ifndef CCC_RUNTIME_GPU_TABLES_H
#define CCC_RUNTIME_GPU_TABLES_H

#include "format/kernel/Launch.h"
#include "runtime/engine/Geometry.h"
#include "runtime/gpu/Encoder.h"
#include "runtime/gpu/Fabric.h"
#include "runtime/gpu/proxy/Orders.h"

#include <map>
#include <span>
#include <tuple>
#include <vector>

namespace ccc {

class Gateway;

struct Table {
  Address lanes = 0;
  uint32_t laneCount = 0;
  Grid grid;
  /// Those of the first channel.
  std::vector<kernel::Link> links;
  /// Null if this rank has no network links in it.
  const proxy::Routes *routes = nullptr;

  /// Kernels that can run it. Not every general kernel reduces.
  Function general = nullptr;
  bool reduces = false;
  Function straight = nullptr;

  kernel::Cut cutOf(uint64_t blockBytes) const;
  /// With these lengths, and none of the buffers.
  kernel::Call callFor(uint64_t blockBytes) const;
};

/// What a plan needs besides its rows, if some rank's crosses the network.
struct Crossing {
  /// This rank's, for each channel.
  std::vector<ProxyPlan> plans;
  /// Equal on all ranks. They may shorten the slices.
  Slots slots;
  bool isCollective = false;
};

class Tables {
public:
  /// On one node there is no `gateway`.
  Tables(Fabric &fabric, Gateway *gateway, uint64_t flagOffset)
      : fabric(fabric), gateway(gateway), flagOffset(flagOffset) {}

  Gateway *gatewayInUse() const { return gateway; }

  /// Has no kernels yet. After an error the caller breaks the job.
  Result<Table> bind(std::span<const Plan> channels, uint32_t depth,
                     std::optional<Crossing> crossing,
                     std::optional<uint32_t> sliceBytes = {});
  /// Sends the input or receives the output or, if `peer` is this rank, copies
  /// the one to the other. Allocates nothing the second time. An error breaks
  /// the job unless every rank would get it.
  Result<const Table *> forTransfer(uint32_t peer, Direction direction,
                                    uint64_t bytes);

private:
  struct Wiring {
    uint32_t depth = 1;
    /// These two are for network links.
    proxy::Routes *routes = nullptr;
    Slots slots;
  };

  Result<ConnectedPlan> connectPlan(const Plan &plan, uint32_t channel,
                                    const Wiring &wiring);
  Result<Table> upload(std::span<ConnectedPlan> channels, const Grid &grid);
  Status assignScratch(std::span<ConnectedPlan> channels,
                       uint64_t longestSlice);

  Fabric &fabric;
  Gateway *gateway;
  uint64_t flagOffset;
  /// Collectives run one after another, so all shapes that fit share it.
  Address scratch = 0;
  uint64_t scratchBytes = 0;
  /// By peer, direction and channels.
  std::map<std::tuple<uint32_t, Direction, uint32_t>, Table> transfers;
};

} // namespace ccc

#endif // CCC_RUNTIME_GPU_TABLES_H
