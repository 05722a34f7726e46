#include "runtime/model/Estimate.h"

#include <algorithm>

namespace ccc::model {
namespace {

void raise(Estimate &most, double seconds, Limit limit) {
  if (seconds > most.seconds)
    most = {seconds, limit};
}

class Estimator {
public:
  Estimator(const Target &target, const Profile &profile, const WireLoad &wires,
            Protocol protocol, const Grid &grid, const Load &load)
      : target(target), profile(profile), wires(wires), grid(grid),
        tiles(double(Geometry(grid, load.blockBytes).tileCount())),
        slice(double(load.blockBytes) / grid.parts / grid.shares / grid.slices /
              tiles),
        prices(target.costs, protocol, slice,
               load.bufferBytes * target.crowding()),
        copies(target.map.onDevice() ? 1 : grid.shares),
        slots(target.slots(protocol)) {}

  /// Slices follow each other through the rows as through a pipeline.
  Estimate run() const {
    double whole = 0, loop = 0, loopSteps = 1;
    for (const CriticalPath &path : profile.paths) {
      whole = std::max(whole, along(path.whole));
      if (double seconds = along(path.loop); seconds > loop) {
        loop = seconds;
        loopSteps = std::max(path.loop.steps + 1, 1.0);
      }
    }
    Estimate pass = slowestResource();
    double filling = std::max(whole - std::max(loop, pass.seconds), 0.0);
    Estimate steady{tiles * grid.slices * pass.seconds, pass.limit};
    raise(steady, tiles * loop + (grid.slices - 1) * pass.seconds / loopSteps,
          loop > 2 * pass.seconds ? Limit::Latency : pass.limit);
    const Costs &costs = target.costs;
    double start = costs.call + costs.channel * grid.shares;
    double seconds = start + filling + steady.seconds;
    double work = target.map.onDevice() ? 0
                                        : tiles * grid.slices * copies *
                                              prices.work(profile.mean);
    return {seconds,
            2 * steady.seconds > seconds ? steady.limit : Limit::Latency, work};
  }

private:
  double onWire(Reach reach, double secondsAByte) const {
    return secondsAByte * slice * prices.link(reach).inflation;
  }

  double along(const Effort &path) const {
    // A rank that lacks a thread must wait for another to give way.
    double turn = (target.crowding() - 1) * target.costs.yield;
    double seconds = copies * prices.overhead(path);
    for (Reach reach : {kWithin, kBetween})
      seconds += path.hops[reach] * (prices.link(reach).latency + turn);
    auto crossing = [&](Reach reach) {
      return onWire(reach,
                    std::max(path.wireChunks[reach] * wires.chunk[reach],
                             path.hopChunks[reach] * wires.loneChunk[reach]));
    };
    // Within a node, the copy is what crosses the wire.
    return seconds + crossing(kBetween) +
           std::max(copies * prices.copying(path), crossing(kWithin));
  }

  /// For one slice of all the rows.
  Estimate slowestResource() const {
    Estimate most;
    for (const Effort &effort : profile.busiest)
      raise(most, copies * prices.work(effort),
            prices.copying(effort) > prices.overhead(effort) ? Limit::Copying
                                                             : Limit::Latency);
    if (target.crowding() > 1)
      raise(most,
            target.crowding() *
                (copies * prices.work(profile.mean) +
                 profile.waits * target.costs.yield / grid.slices),
            Limit::Cores);
    raise(most, onWire(kWithin, wires.pass[kWithin]), Limit::Links);
    raise(most, onWire(kBetween, wires.pass[kBetween]), Limit::Network);
    const Effort &proxied = profile.mostNetworked;
    raise(most,
          grid.shares *
              (proxied.messages[kBetween] * target.costs.proxyMessage +
               proxied.linkChunks[kBetween] * slice * target.costs.proxyByte),
          Limit::Proxy);
    // A slot is free again only after a round trip.
    for (Reach reach : {kWithin, kBetween})
      raise(most,
            profile.onOneLink[reach] * 2 * prices.link(reach).latency / slots,
            Limit::Latency);
    return most;
  }

  const Target &target;
  const Profile &profile;
  const WireLoad &wires;
  const Grid &grid;
  double tiles;
  /// In bytes, on average.
  double slice;
  Prices prices;
  /// On the host, one thread does the work of all channels.
  double copies;
  uint32_t slots;
};

} // namespace

Load Load::of(Collective collective, uint32_t ranks, uint64_t blockBytes) {
  const CollectiveTraits &traits = traitsOf(collective);
  return {blockBytes, double(blockBytes) * (blockCount(traits.input, ranks) +
                                            blockCount(traits.output, ranks))};
}

Estimate estimate(const Target &target, const Profile &profile,
                  const WireLoad &wires, Protocol protocol, const Grid &grid,
                  const Load &load) {
  return Estimator(target, profile, wires, protocol, grid, load).run();
}

} // namespace ccc::model
