#include "runtime/engine/Transfers.h"

#include "runtime/transport/LinkTable.h"

namespace ccc {

static BoundOperand addPlace(BoundPlan &plan, Buffer buffer, uint32_t block) {
  plan.places.push_back({buffer, block});
  return {nullptr, 0, static_cast<uint32_t>(plan.places.size() - 1)};
}

/// Adds a lane that moves `source` to `destination`, after lane `earlier`.
static uint32_t addLane(BoundPlan &plan, uint32_t transfer, BoundOperand source,
                        BoundOperand destination, uint32_t earlier) {
  auto lane = static_cast<uint32_t>(plan.lanes.size());
  BoundRow row;
  row.operands = {static_cast<uint32_t>(plan.operands.size()), 2};
  row.sourceCount = 1;
  row.shape = {source.link ? destination.places : source.places, 1};
  row.writesOutput = !destination.link;
  row.transfer = transfer;
  plan.operands.push_back(source);
  plan.operands.push_back(destination);
  plan.rows.push_back(row);

  Range waits{static_cast<uint32_t>(plan.waits.size()), earlier != kNone};
  if (earlier != kNone)
    plan.waits.push_back({earlier, BoundPlan::kWholeLane});
  plan.steps.push_back({{lane, 1}, waits});
  plan.lanes.push_back({{lane, 1}});
  return lane;
}

Status TransferRows::addSelfCopies(std::span<const Transfer> transfers,
                                   uint32_t rank, BoundPlan &plan) {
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
    if (transfers[send].bytes != transfers[receive].bytes)
      return makeError(cccInvalidUsage, "rank ", rank, " sends itself ",
                       counted(transfers[send].bytes, "byte"), " but receives ",
                       transfers[receive].bytes);
    if (transfers[send].argumentHash != transfers[receive].argumentHash)
      return makeError(cccInvalidUsage, "rank ", rank,
                       " sends itself one type but receives another");
    BoundOperand source = addPlace(plan, Buffer::Input, send);
    earlier = addLane(plan, send, source,
                      addPlace(plan, Buffer::Output, receive), earlier);
    send = find(send + 1, Direction::Send);
    receive = find(receive + 1, Direction::Receive);
  }
  if (send < transfers.size() || receive < transfers.size())
    return makeError(cccInvalidUsage, "rank ", rank,
                     send < transfers.size()
                         ? " sends to itself without a receive"
                         : " receives from itself without a send",
                     " in the same group");
  return {};
}

Status TransferRows::build(std::span<const Transfer> transfers,
                           LinkTable &links, BoundPlan &plan) {
  plan.clear();
  plan.grid = {.longestSlice = SharedLink::capacity(Protocol::Simple)};
  blocks.clear();
  for (const Transfer &transfer : transfers)
    blocks.push_back(
        {reinterpret_cast<uintptr_t>(transfer.data), transfer.bytes});
  if (Status copies = addSelfCopies(transfers, links.rank(), plan); !copies)
    return copies;

  latestLane.assign(size_t{2} * links.ranks(), kNone);
  for (uint32_t i = 0; i < transfers.size(); ++i) {
    const Transfer &transfer = transfers[i];
    if (transfer.peer == links.rank())
      continue;
    Result<SharedLink *> link = links.connect(
        {transfer.peer, kTransferPort, Protocol::Simple, transfer.direction},
        /*channel=*/0, /*depth=*/1);
    if (!link)
      return tl::unexpected(link.error());
    bool sends = transfer.direction == Direction::Send;
    uint32_t &latest = latestLane[size_t{2} * transfer.peer + sends];
    latest = sends ? addLane(plan, i, addPlace(plan, Buffer::Input, i), {*link},
                             latest)
                   : addLane(plan, i, {*link},
                             addPlace(plan, Buffer::Output, i), latest);
  }

  stamps.resize(transfers.size());
  for (const BoundRow &row : plan.rows)
    for (const BoundOperand &operand : row.operands.of(plan.operands))
      if (operand.link)
        stamps[row.transfer] = {operand.link->nextTransfer(),
                                transfers[row.transfer].argumentHash};
  return {};
}

} // namespace ccc
