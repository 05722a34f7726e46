#include "runtime/engine/Execution.h"

#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define CCC_UNDER_TSAN
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __tsan_read_range(void *address, size_t bytes);
extern "C" void __tsan_write_range(void *address, size_t bytes);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
#endif
#endif

namespace ccc {

/// Movers are not instrumented, so ThreadSanitizer is told what they touch.
static void announce([[maybe_unused]] std::span<std::byte *const> sources,
                     [[maybe_unused]] std::span<std::byte *const> destinations,
                     [[maybe_unused]] uint64_t bytes) {
#ifdef CCC_UNDER_TSAN
  for (std::byte *source : sources)
    __tsan_read_range(source, bytes);
  for (std::byte *destination : destinations)
    __tsan_write_range(destination, bytes);
#endif
}

/// The output length from which the ranks' inputs and outputs together no
/// longer fit the last cache, so that keeping the output there is a waste.
static uint64_t streamingThreshold(uint32_t ranks) {
  static const long kLastCache = sysconf(_SC_LEVEL3_CACHE_SIZE);
  constexpr uint64_t kLeast = 4 << 20, kMost = 16 << 20;
  // A virtual machine reports a cache that it shares with other guests.
  return std::clamp(static_cast<uint64_t>(std::max(kLastCache, 0L)) / 2 / ranks,
                    kLeast, kMost);
}

Result<std::unique_ptr<Execution>>
Execution::bind(std::span<const Plan> channels, uint32_t depth,
                LinkTable &links) {
  Result<BoundPlan> bound = BoundPlan::bind(channels, depth, links);
  if (!bound)
    return tl::unexpected(bound.error());
  auto execution = std::make_unique<Execution>();
  execution->plan = std::move(*bound);
  execution->streamingBytes = streamingThreshold(links.ranks());
  execution->allocateWorkspace();
  return execution;
}

void Execution::allocateWorkspace() {
  size_t widest = 0, mostOperands = 0, mostStaged = 0;
  for (const BoundRow &row : plan.rows) {
    widest = std::max<size_t>(widest, row.shape.count);
    mostOperands = std::max<size_t>(mostOperands, row.operands.count);
    for (const BoundOperand &operand : row.operands.of(plan.operands))
      if (operand.link && operand.link->end().protocol == Protocol::LL)
        mostStaged = std::max<size_t>(mostStaged, row.operands.count);
  }
  windows.resize(widest);
  addresses.resize(mostOperands);
  staging.resize(mostStaged * SharedLink::kStagingBytes / sizeof(Line));
  cursors.resize(plan.lanes.size());
  rowMarks.resize(plan.rows.size());
  if (plan.scratchChunks > 0)
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    scratch = std::make_unique_for_overwrite<Line[]>(
        1 + plan.grid.longestSlice * plan.grid.slices * plan.scratchChunks /
                sizeof(Line));
  geometry = Geometry(plan.grid, 0);
}

void Execution::start(const Invocation &invocation) {
  call = invocation;
  if (call.blockBytes != geometry.blockBytes())
    geometry = Geometry(plan.grid, call.blockBytes);
  lanesLeft = static_cast<uint32_t>(cursors.size());
  for (uint32_t lane = 0; lane < lanesLeft; ++lane)
    cursors[lane] = {.tiles = isUneven() ? countTiles(plan.lanes[lane])
                                         : geometry.tileCount()};
}

Status Execution::startTransfers(std::span<const Transfer> transfers,
                                 const MoverSet &movers, LinkTable &links) {
  if (Status built = transferRows.build(transfers, links, plan); !built)
    return built;
  streamingBytes = streamingThreshold(links.ranks());
  allocateWorkspace();
  start({.inputBlocks = transferRows.blocks.data(),
         .outputBlocks = transferRows.blocks.data(),
         .movers = &movers});
  return {};
}

const BlockExtent &Execution::unevenBlock(const Place &place) const {
  return (place.buffer == Buffer::Input ? call.inputBlocks
                                        : call.outputBlocks)[place.block];
}

uint64_t Execution::blockBytesOf(const Place &place) const {
  return isUneven() ? unevenBlock(place).bytes : call.blockBytes;
}

uint64_t Execution::countTiles(const BoundLane &lane) const {
  uint64_t longest = 0;
  for (const Step &step : lane.steps.of(plan.steps))
    for (const BoundRow &row : step.rows.of(plan.rows))
      for (const Place &place : row.shape.of(plan.places))
        longest = std::max(longest, unevenBlock(place).bytes);
  return Geometry(plan.grid, longest).tileCount();
}

bool Execution::holds(const Wait &wait, uint64_t tile) const {
  const Cursor &other = cursors[wait.lane];
  if (other.finished() || (wait.previousTile && tile == 0))
    return true;
  if (wait.steps == BoundPlan::kWholeLane)
    return false;
  uint64_t wanted = tile - wait.previousTile;
  return other.tile > wanted ||
         (other.tile == wanted && other.step >= wait.steps);
}

inline bool Execution::mayRun(uint32_t row, const Cursor &cursor) const {
  return rowMarks[row] != cursor.mark &&
         std::ranges::all_of(
             plan.rows[row].after.of(plan.after),
             [&](uint32_t other) { return rowMarks[other] == cursor.mark; });
}

template <bool Narrow>
inline Execution::Message Execution::measure(const BoundRow &row,
                                             const Position &position) {
  Message message{
      {row.transfer == kNone ? call.stamp : transferRows.stamps[row.transfer],
       call.blockBytes}};
  for (uint32_t i = 0; i < (Narrow ? 1 : row.shape.count); ++i) {
    const Place &place = plan.places[row.shape.first + i];
    if (isUneven()) {
      uint64_t blockBytes = unevenBlock(place).bytes;
      message.header.blockBytes += blockBytes;
      windows[i] = Geometry(plan.grid, blockBytes)
                       .window(place.part, position.share, position.sliceIndex);
    } else {
      windows[i] =
          geometry.window(place.part, position.share, position.sliceIndex);
    }
    message.bytes += windows[i].bytes;
  }
  return message;
}

inline Execution::Outcome Execution::checkLinks(const BoundRow &row,
                                                const Message &message) {
  const BoundOperand *operands = &plan.operands[row.operands.first];
  // Every source is polled, so that their cache misses overlap.
  bool ready = true;
  for (uint32_t i = 0; i < row.sourceCount; ++i) {
    const SharedLink *link = operands[i].link;
    if (!link)
      continue;
    const MessageHeader *header = link->peek(operands[i].ahead);
    ready &= link->isWhole(operands[i].ahead, message.bytes) && header;
    if (header && *header != message.header) [[unlikely]] {
      lastMismatch = {link->end().peer, header->stamp, message.header.stamp,
                      header->blockBytes, message.header.blockBytes};
      return Outcome::Mismatch;
    }
  }
  for (uint32_t i = row.sourceCount; ready && i < row.operands.count; ++i)
    ready = !operands[i].link || operands[i].link->hasRoom(operands[i].ahead);
  return ready ? Outcome::Ran : Outcome::NotReady;
}

inline std::byte *Execution::addressOf(const Place &place, uint64_t offset,
                                       uint32_t slice) const {
  if (place.buffer == Buffer::Scratch)
    return reinterpret_cast<std::byte *>(scratch.get()) +
           (uint64_t{place.block} * plan.grid.slices + slice) *
               plan.grid.longestSlice;
  // As integers, since an empty buffer may be null and a transfer has no base.
  auto base = reinterpret_cast<uintptr_t>(
      place.buffer == Buffer::Input ? call.input : call.output);
  uint64_t block =
      isUneven() ? unevenBlock(place).offset : place.block * call.blockBytes;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte *>(base + block + offset);
}

inline std::byte *Execution::stagingFor(uint32_t operand) const {
  return reinterpret_cast<std::byte *>(staging.data()) +
         operand * SharedLink::kStagingBytes;
}

inline void Execution::move(const BoundRow &row, uint64_t bytes, bool streams) {
  std::byte **sources = addresses.data();
  std::byte **destinations = sources + row.sourceCount;
  uint32_t destinationCount = row.operands.count - row.sourceCount;
  // In place, the chunk is where it belongs. It is also in the cache by now, so
  // streaming it would gain nothing.
  if (row.writesOutput &&
      std::find(sources, destinations, *destinations) != destinations) {
    streams = false;
    if (row.sourceCount == 1) {
      ++destinations;
      --destinationCount;
    }
  }
  if (bytes == 0 || destinationCount == 0)
    return;

  // One source is a copy, unless an average may still have to be divided.
  const auto &movers = row.sourceCount == 1 && (!row.final || call.divisor == 1)
                           ? call.movers->copy
                       : row.final ? call.movers->finish
                                   : call.movers->reduce;
  bool fixedFanIn =
      row.sourceCount == (&movers == &call.movers->copy ? 1U : 2U);
  MoverShape shape = streams ? MoverShape::Streaming
                     : !fixedFanIn || destinationCount > 2 ? MoverShape::General
                     : destinationCount == 1               ? MoverShape::Single
                                                           : MoverShape::Double;
  announce({sources, row.sourceCount}, {destinations, destinationCount}, bytes);
  movers[static_cast<size_t>(shape)](sources, row.sourceCount, destinations,
                                     destinationCount, bytes, call.divisor);
}

template <bool Narrow>
inline Execution::Outcome Execution::tryRow(const BoundRow &row,
                                            const Position &position) {
  if (row.guard != kNone) [[unlikely]] {
    const BoundGuard &guard = plan.guards[row.guard];
    if ((blockBytesOf(guard.place) > guard.bytes) != guard.above)
      return Outcome::Ran;
  }
  const Message message = measure<Narrow>(row, position);
  if (isUneven() && message.bytes == 0 && position.sliceIndex > 0)
    return Outcome::Ran;
  if (Outcome links = checkLinks(row, message); links != Outcome::Ran)
    return links;

  const BoundOperand *operands = &plan.operands[row.operands.first];
  for (uint32_t i = 0; i < row.operands.count; ++i) {
    const SharedLink *link = operands[i].link;
    if (!link)
      continue;
    bool staged = link->stages(message.bytes);
    addresses[i] = staged ? stagingFor(i)
                          : link->payload(operands[i].ahead, message.bytes);
    if (staged && i < row.sourceCount)
      link->unpack(operands[i].ahead, addresses[i], message.bytes);
  }

  bool streams =
      row.writesOutput && message.header.blockBytes >= streamingBytes;
  for (uint32_t chunk = 0; chunk < (Narrow ? 1 : row.shape.count); ++chunk) {
    for (uint32_t i = 0; i < row.operands.count; ++i)
      if (!operands[i].link)
        addresses[i] = addressOf(plan.places[operands[i].places + chunk],
                                 windows[chunk].offset, position.slice);
      else if (chunk > 0)
        addresses[i] += windows[chunk - 1].bytes;
    move(row, windows[chunk].bytes, streams);
  }

  // Destinations first: a peer is waiting for them, and rarely for a credit.
  for (uint32_t i = row.sourceCount; i < row.operands.count; ++i)
    if (SharedLink *link = operands[i].link)
      link->publish(message.header,
                    link->stages(message.bytes) ? stagingFor(i) : nullptr,
                    message.bytes);
  for (uint32_t i = 0; i < row.sourceCount; ++i)
    if (operands[i].link)
      operands[i].link->release();
  return Outcome::Ran;
}

/// Runs the lane until it blocks or ends a tile, so that lanes take turns.
inline Execution::Outcome Execution::advanceLane(const BoundLane &lane,
                                                 Cursor &cursor) {
  Outcome result = Outcome::NotReady;
  for (; cursor.step < lane.steps.count; ++cursor.step) {
    const Step &step = plan.steps[lane.steps.first + cursor.step];
    if (cursor.rowsLeft == 0) {
      for (const Wait &wait : step.waits.of(plan.waits))
        if (!holds(wait, cursor.tile))
          return result;
      cursor.rowsLeft = step.rows.count;
      cursor.mark = ++latestMark;
    }
    Position position{lane.share, step.slice,
                      cursor.tile * plan.grid.slices + step.slice};
    for (uint32_t index = step.rows.first; index < step.rows.end(); ++index) {
      if (!mayRun(index, cursor))
        continue;
      const BoundRow &row = plan.rows[index];
      Outcome outcome = row.shape.count == 1 ? tryRow<true>(row, position)
                                             : tryRow<false>(row, position);
      if (outcome == Outcome::Mismatch)
        return outcome;
      if (outcome == Outcome::Ran) {
        rowMarks[index] = cursor.mark;
        --cursor.rowsLeft;
        result = Outcome::Ran;
      }
    }
    if (cursor.rowsLeft > 0)
      return result;
  }
  cursor.step = 0;
  ++cursor.tile;
  lanesLeft -= cursor.finished();
  return result;
}

Progress Execution::advance() {
  // The bound lets the caller notice an abort during a long call.
  constexpr int kMostRounds = 256;
  for (int round = 0; round < kMostRounds; ++round) {
    bool ran = false;
    for (size_t lane = 0; lane < cursors.size(); ++lane) {
      if (cursors[lane].finished())
        continue;
      Outcome outcome = advanceLane(plan.lanes[lane], cursors[lane]);
      if (outcome == Outcome::Mismatch)
        return Progress::Mismatch;
      ran |= outcome == Outcome::Ran;
    }
    if (lanesLeft == 0)
      return Progress::Done;
    if (!ran)
      return round == 0 ? Progress::Blocked : Progress::Advanced;
  }
  return Progress::Advanced;
}

void Execution::obstacles(std::vector<Obstacle> &out) const {
  out.clear();
  for (size_t lane = 0; lane < cursors.size(); ++lane) {
    const Cursor &cursor = cursors[lane];
    if (cursor.rowsLeft == 0)
      continue;
    Range rows = plan.steps[plan.lanes[lane].steps.first + cursor.step].rows;
    for (uint32_t row = rows.first; row < rows.end(); ++row) {
      if (!mayRun(row, cursor))
        continue;
      for (const BoundOperand &each :
           plan.rows[row].operands.of(plan.operands)) {
        if (!each.link)
          continue;
        const LinkEnd &end = each.link->end();
        if (end.direction == Direction::Send ? !each.link->hasRoom(each.ahead)
                                             : !each.link->peek(each.ahead))
          out.push_back({end.peer, end.direction, each.site});
      }
    }
  }
}

} // namespace ccc
