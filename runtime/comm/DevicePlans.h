// As PlanCache, for calls on a GPU: from a signature to tables that are
// selected, proven, connected and uploaded. One thread at a time may use it.

#ifndef CCC_RUNTIME_COMM_DEVICEPLANS_H
#define CCC_RUNTIME_COMM_DEVICEPLANS_H

#include "runtime/comm/PlanCache.h"
#include "runtime/gpu/DeviceForwarder.h"
#include "runtime/gpu/Tables.h"

#include <array>
#include <map>
#include <tuple>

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
              KernelWatch &watch)
      : hostPlans(hostPlans), settings(hostPlans.settings()), fabric(fabric),
        tables(tables), watch(watch) {}

  /// As PlanCache::find. `registered` says that every rank can lend something.
  Result<const DevicePlan *> find(const Signature &signature, bool registered);
  /// For Queue::Entry::general. An error is the same on all ranks.
  Result<Function> kernelFor(const DevicePlan &plan, Operator op) const;

private:
  Shape shapeOf(const Candidate &candidate, uint32_t root,
                const Tuning &tuning = {}) const;
  Result<std::optional<Crossing>> findCrossing(const Candidate &candidate,
                                               const Shape &shape,
                                               std::span<const Plan> channels,
                                               uint32_t depth);
  Result<Table> bindTable(const Candidate &candidate, const Shape &shape,
                          std::span<const Plan> channels, uint32_t depth);
  Result<DeviceForwarder> bindForwarder(const Candidate &candidate,
                                        const Shape &shape,
                                        const ForwardingPasses &passes,
                                        uint32_t depth);
  const Outline &outlineOf(const Candidate &candidate, uint32_t root);
  Tuning tune(const Outline &outline, const Signature &signature,
              bool registered) const;
  Status checkLimits(const Outline &outline, const Tuning &tuning) const;
  Result<DevicePlan> bind(const Candidate &candidate, uint32_t root,
                          const Tuning &tuning);
  Function findStraightKernel(const Candidate &candidate, const Shape &shape,
                              const Table &table) const;

  PlanCache &hostPlans;
  const Settings &settings;
  Fabric &fabric;
  Tables &tables;
  KernelWatch &watch;
  /// Both are keyed by candidate and root.
  std::map<std::pair<const Candidate *, uint32_t>, Outline> outlines;
  std::map<std::tuple<const Candidate *, uint32_t, Tuning>, DevicePlan> plans;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_DEVICEPLANS_H
