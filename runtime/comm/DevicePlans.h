// As PlanCache, for calls on a GPU: from a signature to tables that are
// selected, proven, connected and uploaded. One thread at a time may use it.

#ifndef CCC_RUNTIME_COMM_DEVICEPLANS_H
#define CCC_RUNTIME_COMM_DEVICEPLANS_H

#include "runtime/comm/PlanCache.h"
#include "runtime/gpu/DeviceForwarder.h"
#include "runtime/gpu/Launcher.h"
#include "runtime/gpu/Tables.h"

#include <array>
#include <map>

namespace ccc {

class KernelWatch;

struct DevicePlan : Selection {
  Table table;
  /// For KernelWatch::tagOf.
  uint32_t program = 0;
  /// Whether a rank may lend its chunks: out of place, and in place.
  std::array<bool, 2> mayLend{};
  /// If there is one, `table` is only the last pass.
  std::optional<DeviceForwarder> forwarder;
};

class DevicePlans {
public:
  DevicePlans(PlanCache &hostPlans, Fabric &fabric, Tables &tables,
              KernelWatch &watch);

  /// As PlanCache::find. `registered` says that every rank can lend something.
  Result<const DevicePlan *> find(const Signature &signature, bool registered);
  /// For Queue::Entry::general. An error is the same on all ranks.
  Result<NeededKernel> kernelFor(const DevicePlan &plan,
                                 const Signature &signature) const;

private:
  Result<std::optional<Crossing>> findCrossing(const Candidate &candidate,
                                               const Shape &shape,
                                               std::span<const Plan> channels,
                                               uint32_t depth);
  Result<Table> bindTable(const Candidate &candidate, const Shape &shape,
                          std::span<const Plan> channels, uint32_t depth,
                          std::optional<uint32_t> sliceBytes = {});
  Result<DeviceForwarder> bindForwarder(const Candidate &candidate,
                                        const Shape &shape,
                                        const ForwardingPasses &passes,
                                        uint32_t depth);
  const Outline &outlineOf(const Candidate &candidate, const Shape &shape);
  Result<DevicePlan> bind(const model::Choice &choice, const Shape &shape);
  Function findStraightKernel(const Candidate &candidate, const Shape &shape,
                              const Table &table) const;

  PlanCache &hostPlans;
  const Settings &settings;
  Fabric &fabric;
  Tables &tables;
  KernelWatch &watch;
  model::Selector selector;
  std::map<std::pair<const Candidate *, Shape>, Outline> outlines;
  /// By choice and root.
  std::map<std::pair<model::Choice, uint32_t>, DevicePlan> plans;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_DEVICEPLANS_H
