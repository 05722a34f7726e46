#include "runtime/gpu/Tables.h"

#include "format/kernel/Tables.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/engine/BoundPlan.h"
#include "runtime/gpu/DeviceLinks.h"
#include "runtime/gpu/Gateway.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>

namespace ccc {
namespace {

uint32_t longestSlice(const Facts &facts, Protocol protocol, uint32_t width) {
  return kernel::longestSlice(protocol,
                              facts.slotsFor(protocol, width, 1).bytes, width);
}

/// One row, from the input or a link to the output or a link.
Plan planTransfer(std::optional<LinkEnd> link, uint32_t share,
                  uint32_t shares) {
  Plan plan{.width = 1, .shares = shares, .share = share};
  plan.runs = {{Buffer::Input, 0, 1}, {Buffer::Output, 0, 1}};
  plan.operands = {{.runs = {0, 1}}, {.runs = {1, 1}}};
  bool receives = link && link->direction == Direction::Receive;
  if (link) {
    plan.links = {*link};
    plan.operands[receives ? 0 : 1] = {.link = 0};
  }
  plan.rows = {{.sources = {0, 1},
                .destinations = {1, 1},
                .shape = {receives ? 1U : 0U, 1},
                .width = 1}};
  plan.lanes = {{.steps = {{.rows = {0, 1}}}}};
  return plan;
}

} // namespace

kernel::Cut Table::cutOf(uint64_t blockBytes) const {
  Geometry geometry(grid, blockBytes);
  return {blockBytes, geometry.partBytes(), geometry.shareBytes(),
          geometry.sliceBytes()};
}

kernel::Call Table::callFor(uint64_t blockBytes) const {
  return {.lanes = lanes,
          .cut = cutOf(blockBytes),
          .tiles = Geometry(grid, blockBytes).tileCount(),
          .laneCount = laneCount};
}

Result<ConnectedPlan> Tables::connectPlan(const Plan &plan, uint32_t channel,
                                          const Wiring &wiring) {
  Outline outline;
  outline.include(plan);
  if (Status status = checkKernelLimits(outline); !status)
    return tl::unexpected(status.error());
  ConnectedPlan connected{&plan};
  for (const LinkEnd &end : plan.links) {
    Result<kernel::Link> link =
        fabric.job().isLocal(end.peer)
            ? connect(fabric, end, channel,
                      fabric.facts().slotsFor(end.protocol, plan.width,
                                              wiring.depth))
            : gateway->connect(*wiring.routes, plan, channel, end,
                               wiring.slots);
    if (!link)
      return tl::unexpected(link.error());
    link->flagOffset = flagOffset;
    connected.links.push_back(*link);
  }
  return connected;
}

Status Tables::assignScratch(std::span<ConnectedPlan> channels,
                             uint64_t longestSlice) {
  uint64_t bytes = 0;
  for (ConnectedPlan &channel : channels) {
    channel.scratch = bytes;
    bytes += channel.plan->scratchExtents.size() * channel.plan->slices *
             longestSlice;
  }
  if (bytes > scratchBytes) {
    Result<Address> larger = fabric.take(bytes);
    if (!larger)
      return tl::unexpected(larger.error());
    scratch = *larger;
    scratchBytes = bytes;
  }
  for (ConnectedPlan &channel : channels)
    channel.scratch += scratch;
  return {};
}

Result<Table> Tables::upload(std::span<ConnectedPlan> channels,
                             const Grid &grid) {
  auto encode = [&](Address base) {
    return encodeTables(channels, grid.longestSlice, base);
  };
  return assignScratch(channels, grid.longestSlice)
      .and_then([&] { return fabric.take(encode(0).bytes.size()); })
      .and_then([&](Address base) {
        EncodedTables encoded = encode(base);
        Status uploaded = encoded.bytes.empty()
                              ? Status()
                              : fabric.device().upload(base, encoded.bytes);
        return uploaded.map([&] {
          return Table{.lanes = encoded.lanes,
                       .laneCount = encoded.laneCount,
                       .grid = grid,
                       .links = channels.front().links};
        });
      });
}

Result<Table> Tables::bind(std::span<const Plan> channels, uint32_t depth,
                           std::optional<Crossing> crossing,
                           std::optional<uint32_t> sliceBytes) {
  const Plan &first = channels.front();
  Grid grid{first.parts, first.shares, first.slices,
            std::min(fabric.facts().longestSlice(first.fit, first.width),
                     sliceBytes.value_or(UINT32_MAX))};
  Wiring wiring{depth};
  if (crossing) {
    uint32_t room = kernel::chunkStride(crossing->slots.bytes, first.width);
    grid.longestSlice = crossing->isCollective
                            ? std::min<uint64_t>(grid.longestSlice, room)
                            : room;
    wiring.slots = crossing->slots;
    wiring.routes =
        &gateway->addRoutes({.grid = grid,
                             .plans = std::move(crossing->plans),
                             .sharesPayloads = crossing->isCollective});
  }
  auto capacityOf = [&](Protocol protocol) {
    return std::min<uint64_t>(
        longestSlice(fabric.facts(), protocol, first.width), grid.longestSlice);
  };

  std::vector<ConnectedPlan> connected;
  for (const Plan &plan : channels) {
    auto channel = checkMessagesFit(plan, first, capacityOf).and_then([&] {
      return connectPlan(plan, sizeOf(connected), wiring);
    });
    if (!channel)
      return tl::unexpected(channel.error());
    connected.push_back(std::move(*channel));
  }
  Result<Table> table = upload(connected, grid);
  if (table && wiring.routes && !wiring.routes->routes.empty())
    table->routes = wiring.routes;
  return table;
}

Result<const Table *> Tables::forTransfer(uint32_t peer, Direction direction,
                                          uint64_t bytes) {
  Job &job = fabric.job();
  const Facts &facts = fabric.facts();
  uint32_t channels = job.isLocal(peer)
                          ? facts.channelsForTransfer(bytes)
                          : facts.channelsForRemoteTransfer(bytes);
  std::tuple key(peer, direction, channels);
  if (auto found = transfers.find(key); found != transfers.end())
    return &found->second;
  const Result<BundleKernels> &kernels = fabric.copyKernels();
  if (!kernels)
    return tl::unexpected(kernels.error());

  // One protocol for all lengths, so that the first channel sees a mismatch.
  std::optional<LinkEnd> link;
  if (peer != job.rank())
    link = {peer, kTransferPort, Protocol::Simple, direction};
  std::vector<Plan> plans(channels);
  for (uint32_t channel = 0; channel < channels; ++channel)
    plans[channel] = planTransfer(link, channel, channels);
  std::optional<Crossing> crossing;
  if (!job.isLocal(peer))
    crossing = {std::vector(channels, networkEndsOf(plans.front(), job.nodeOf(),
                                                    job.rank())),
                facts.slotsForRemoteTransfer()};
  Result<Table> table = bind(plans, /*depth=*/1, std::move(crossing));
  if (!table)
    return tl::unexpected(job.fail(table.error()));
  table->general = kernels->general;
  return &(transfers[key] = std::move(*table));
}

} // namespace ccc
