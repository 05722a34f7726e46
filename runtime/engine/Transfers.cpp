#include "runtime/engine/Transfers.h"

#include "runtime/network/Network.h"
#include "runtime/transport/LinkTable.h"

namespace ccc {

namespace {
/// One end of a transfer's row: a link, or a transfer's own block.
struct End {
  SharedLink *link = nullptr;
  net::NetLink *remote = nullptr;
  uint32_t block = 0;
};
} // namespace

static void addOperand(BoundPlan &plan, BoundRow &row, uint32_t position,
                       End end) {
  if (end.link) {
    plan.linkOperands.push_back({end.link, position});
    ++row.links.count;
    return;
  }
  if (end.remote) {
    plan.remoteOperands.push_back({end.remote, position});
    ++row.remotes.count;
    return;
  }
  row.shape = {static_cast<uint32_t>(plan.places.size()), 1};
  plan.localOperands.push_back({position, row.shape.first});
  plan.places.push_back(
      {position == 0 ? Buffer::Input : Buffer::Output, end.block});
  ++row.locals.count;
}

/// Adds a lane that moves `source` to `destination`, after lane `earlier`.
static uint32_t addLane(BoundPlan &plan, uint32_t transfer, End source,
                        End destination, uint32_t earlier) {
  auto lane = static_cast<uint32_t>(plan.lanes.size());
  BoundRow row{.links = {static_cast<uint32_t>(plan.linkOperands.size())},
               .receives = source.link != nullptr,
               .remotes = {sizeOf(plan.remoteOperands)},
               .remoteReceives = source.remote != nullptr,
               .lent = destination.remote ? 0 : kNone,
               .locals = {static_cast<uint32_t>(plan.localOperands.size())},
               .sourceCount = 1,
               .destinationCount = !destination.remote,
               .transfer = transfer,
               .writesOutput = !destination.link && !destination.remote};
  addOperand(plan, row, 0, source);
  addOperand(plan, row, 1, destination);
  plan.rows.push_back(row);

  if (earlier == kNone)
    plan.firstLanes.push_back(lane);
  else
    plan.lanes[earlier].next = lane;
  plan.steps.push_back({{lane, 1}});
  plan.lanes.push_back({{lane, 1}});
  return lane;
}

static void addSelfCopies(std::span<const Transfer> transfers, uint32_t rank,
                          BoundPlan &plan) {
  auto find = [&](uint32_t from, Direction direction) {
    while (from < transfers.size() && (transfers[from].peer != rank ||
                                       transfers[from].direction != direction))
      ++from;
    return from;
  };
  uint32_t send = find(0, Direction::Send);
  uint32_t receive = find(0, Direction::Receive);
  uint32_t earlier = kNone;
  while (send < transfers.size() && receive < transfers.size()) {
    earlier = addLane(plan, send, {.block = send}, {.block = receive}, earlier);
    send = find(send + 1, Direction::Send);
    receive = find(receive + 1, Direction::Receive);
  }
}

static Result<End> connect(const Transfer &transfer, LinkTable &links,
                           BoundPlan &plan) {
  constexpr uint32_t kChannel = 0, kDepth = 1;
  if (links.isLocal(transfer.peer))
    return links
        .connect({transfer.peer, kTransferPort, Protocol::Simple,
                  transfer.direction},
                 kChannel, kDepth)
        .map([](SharedLink *link) { return End{.link = link}; });
  net::Network &network = *links.network();
  plan.pool = &network.pool();
  return plan.pool->provide(0).map([&] {
    return End{.remote = &network.connect(transfer.peer, kChannel,
                                          kTransferPort, 0, kDepth)};
  });
}

Status TransferRows::build(std::span<const Transfer> transfers,
                           LinkTable &links, BoundPlan &plan) {
  plan.clear();
  plan.grid = {.longestSlice = links.capacity(Protocol::Simple)};
  // Sends wait where they lie, so the pool sets them no limit.
  plan.sendLimits.push_back(UINT32_MAX / 2);
  blocks.clear();
  for (const Transfer &transfer : transfers)
    blocks.push_back(
        {reinterpret_cast<uintptr_t>(transfer.data), transfer.bytes});
  addSelfCopies(transfers, links.rank(), plan);

  latestLane.assign(size_t{2} * links.ranks(), kNone);
  for (uint32_t i = 0; i < transfers.size(); ++i) {
    const Transfer &transfer = transfers[i];
    if (transfer.peer == links.rank())
      continue;
    Result<End> far = connect(transfer, links, plan);
    if (!far)
      return tl::unexpected(far.error());
    bool sends = transfer.direction == Direction::Send;
    uint32_t &latest = latestLane[size_t{2} * transfer.peer + sends];
    End near{.block = i};
    latest = addLane(plan, i, sends ? near : *far, sends ? *far : near, latest);
  }

  stamps.resize(transfers.size());
  for (const BoundRow &row : plan.rows) {
    const Transfer &transfer = transfers[row.transfer];
    for (const LinkOperand &operand : row.links.of(plan.linkOperands))
      stamps[row.transfer] = {operand.link->nextTransfer(),
                              transfer.argumentHash};
    for (const RemoteOperand &operand : row.remotes.of(plan.remoteOperands))
      stamps[row.transfer] = {operand.link->nextTransfer(transfer.direction),
                              transfer.argumentHash};
  }
  return {};
}

} // namespace ccc
