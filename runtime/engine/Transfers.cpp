#include "runtime/engine/Transfers.h"

#include "runtime/network/Network.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ccc {

Result<Transfers::Track> Transfers::makeTrack(const Transfer &transfer) {
  constexpr uint32_t kChannel = 0, kDepth = 1;
  if (links.isLocal(transfer.peer))
    return links
        .connect({transfer.peer, kTransferPort, Protocol::Simple,
                  transfer.direction},
                 kChannel, kDepth)
        .map([](SharedLink *link) { return Track{.local = link}; });
  net::Network &network = *links.network();
  plan.pool = &network.pool();
  return plan.pool->provide(0).map([&] {
    return Track{.remote = &network.connect(transfer.peer, kChannel,
                                            kTransferPort, 0, kDepth)};
  });
}

void Transfers::addRow(const Transfer &transfer, const Track &track) {
  uint32_t row = sizeOf(plan.rows);
  bool sends = transfer.direction == Direction::Send;
  bool lends = sends && track.remote;
  plan.rows.push_back(
      {.links = {sizeOf(plan.linkOperands), track.local != nullptr},
       .receives = !sends && track.local,
       .remotes = {sizeOf(plan.remoteOperands), track.remote != nullptr},
       .remoteReceives = !sends && track.remote,
       .lent = lends ? 0 : kNone,
       .account = transfer.peer,
       .locals = {row, 1},
       .sourceCount = 1,
       .destinationCount = !lends,
       .shape = {row, 1},
       .transfer = row,
       .writesOutput = !sends});
  // The source has position 0, and the destination 1.
  plan.localOperands.push_back({!sends, row});
  plan.places.push_back({sends ? Buffer::Input : Buffer::Output, row});
  if (track.local)
    plan.linkOperands.push_back({track.local, sends});
  else
    plan.remoteOperands.push_back({track.remote, sends});
  tracks.push_back(track);
  rowOf[keyOf(transfer)] = row;
}

Status Transfers::connect(std::span<const Transfer> transfers) {
  if (rowOf.empty()) {
    rowOf.assign(size_t{2} * links.ranks(), kNone);
    plan.grid = {.longestSlice = links.capacity(Protocol::Simple)};
    // Sends wait where they lie, so the pool sets them no limit.
    plan.sendLimits.assign(links.ranks(), UINT32_MAX / 2);
  }
  for (const Transfer &transfer : transfers) {
    if (transfer.peer == links.rank() || rowOf[keyOf(transfer)] != kNone)
      continue;
    Result<Track> track = makeTrack(transfer);
    if (!track)
      return tl::unexpected(track.error());
    addRow(transfer, *track);
  }
  if (blocks.size() == tracks.size())
    return {};
  blocks.resize(tracks.size());
  stamps.resize(tracks.size());
  busy.reserve(tracks.size());
  runner.prepare(links);
  runner.start({.inputBlocks = blocks.data(),
                .outputBlocks = blocks.data(),
                .movers = &movers,
                .transferStamps = stamps.data()});
  return {};
}

void Transfers::post(std::span<Transfer> transfers, size_t &unfinished) {
  // Rows that can only copy are quicker.
  if (links.sharedBuffers().hasOwn())
    runner.loans().allow();
  auto ownReceive = transfers.begin();
  for (Transfer &transfer : transfers) {
    if (transfer.peer != links.rank()) {
      uint32_t row = rowOf[keyOf(transfer)];
      Track &track = tracks[row];
      if (track.isIdle())
        busy.push_back(row);
      transfer.unfinished = &unfinished;
      ++unfinished;
      track.queued.push(transfer);
      if (track.queued.front() == &transfer)
        startFirst(row);
    } else if (transfer.direction == Direction::Send) {
      ownReceive =
          std::find_if(ownReceive, transfers.end(), [&](const Transfer &other) {
            return other.peer == transfer.peer &&
                   other.direction == Direction::Receive;
          });
      if (std::byte *to = ownReceive++->data; transfer.bytes != 0)
        std::memmove(to, transfer.data, transfer.bytes);
    }
  }
}

void Transfers::startFirst(uint32_t row) {
  Track &track = tracks[row];
  const Transfer &transfer = *track.queued.front();
  blocks[row] = {reinterpret_cast<uintptr_t>(transfer.data), transfer.bytes};
  stamps[row] = {track.local ? track.local->nextTransfer()
                             : track.remote->nextTransfer(transfer.direction),
                 transfer.argumentHash};
  track.tile = 0;
  track.tiles = runner.countTiles({&plan.rows[row], 1});
}

/// Moves one message at most, so that tracks take turns.
Outcome Transfers::advanceTrack(uint32_t row) {
  Track &track = tracks[row];
  Outcome outcome = track.queued.empty()
                        ? Outcome::NotReady
                        : runner.tryRow(row, {0, 0, track.tile});
  if (outcome == Outcome::Mismatch)
    return outcome;
  track.messages += outcome == Outcome::Ran;
  const BoundRow &bound = plan.rows[row];
  if (outcome == Outcome::Ran && ++track.tile == track.tiles) {
    track.queued.front()->lastMessage =
        track.local ? runner.loans().lastUnread(bound.links.first)
                    : track.messages;
    track.leaving.push(track.queued.pop());
    if (!track.queued.empty())
      startFirst(row);
  }
  auto hasLeft = [&](uint64_t message) {
    if (track.local)
      return track.local->hasDrained(message);
    return bound.lent == kNone ||
           message + runner.remotes().unsent(bound.account) <= track.messages;
  };
  while (!track.leaving.empty() &&
         hasLeft(track.leaving.front()->lastMessage)) {
    --*std::exchange(track.leaving.pop().unfinished, nullptr);
    outcome = Outcome::Ran;
  }
  return outcome;
}

Progress Transfers::advance() {
  // The bound lets the caller notice an abort, or that what it awaits is done.
  constexpr int kMostRounds = 16;
  int round = 0;
  for (; round < kMostRounds && !isIdle(); ++round) {
    bool ran = !runner.remotes().isIdle() && runner.remotes().advance();
    for (uint32_t row : busy) {
      Outcome outcome = advanceTrack(row);
      if (outcome == Outcome::Mismatch)
        return Progress::Mismatch;
      ran |= outcome == Outcome::Ran;
    }
    if (!ran)
      break;
    std::erase_if(busy, [&](uint32_t row) { return tracks[row].isIdle(); });
  }
  return round == 0 ? Progress::Blocked : Progress::Advanced;
}

void Transfers::addObstacles(std::span<const Transfer> transfers,
                             std::vector<Obstacle> &out) const {
  for (const Transfer &transfer : transfers) {
    bool isLastOnTrack =
        transfer.unfinished &&
        (!transfer.next || transfer.next->unfinished != transfer.unfinished);
    if (!isLastOnTrack)
      continue;
    const net::NetLink *remote = tracks[rowOf[keyOf(transfer)]].remote;
    out.push_back({transfer.peer, transfer.direction, 0,
                   remote ? &remote->line() : nullptr});
  }
}

void Transfers::abandon() {
  runner.remotes().abandon();
  for (uint32_t row : busy)
    tracks[row].queued = tracks[row].leaving = {};
  busy.clear();
}

} // namespace ccc
