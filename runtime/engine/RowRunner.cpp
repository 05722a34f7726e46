#include "runtime/engine/RowRunner.h"

#include "runtime/base/System.h"
#include "runtime/engine/Moves.h"
#include "runtime/engine/RowAttempt.h"
#include "runtime/transport/LinkTable.h"

#include <algorithm>
#include <set>

namespace ccc {
namespace {

/// The output length beyond which the ranks' inputs and outputs together no
/// longer fit the last cache, so that keeping the output there is a waste.
uint64_t streamingThreshold(uint32_t ranks) {
  static const uint64_t kLastCache = lastCacheBytes();
  constexpr uint64_t kLeast = 4 << 20, kMost = 8 << 20;
  // A larger cache spans a whole socket: it is slow, and others fill it too.
  constexpr uint64_t kLargestOwnCache = 64 << 20;
  if (kLastCache > kLargestOwnCache)
    return kLeast;
  return std::clamp(kLastCache / 2 / ranks, kLeast, kMost);
}

/// A peer and a port: links that share them trade their buffers.
using Partner = std::pair<uint32_t, uint32_t>;

std::set<Partner> findSources(const BoundPlan &plan) {
  std::set<Partner> sources;
  for (const LinkOperand &operand : plan.linkOperands)
    if (const LinkEnd &end = operand.link->end();
        end.direction == Direction::Receive)
      sources.emplace(end.peer, end.port);
  return sources;
}

/// Where traffic runs both ways, a copy into each link's warm buffer costs less
/// than one into the FanOut's cold one.
bool sendsOneWayToSeveral(const BoundPlan &plan, const BoundRow &row,
                          const std::set<Partner> &sources) {
  uint32_t oneWay = 0;
  for (const LinkOperand &send :
       row.links.of(plan.linkOperands).subspan(row.receives)) {
    const LinkEnd &end = send.link->end();
    if (end.protocol != Protocol::Simple)
      return false;
    oneWay += !sources.contains({end.peer, end.port});
  }
  return oneWay > 1 && row.shape.count == 1 && row.transfer == kNone;
}

} // namespace

RowRunner::PreparedRow RowRunner::prepare(const BoundRow &row) const {
  PreparedRow prepared{row};
  prepared.linkOperands = plan.linkOperands.data() + row.links.first;
  prepared.localOperands = plan.localOperands.data() + row.locals.first;
  prepared.places = plan.places.data();

  prepared.movers = moversFor(row);
  prepared.moverShape = shapeFor(row, row.destinationCount);
  prepared.lendable = localLoans.findLendable(row);

  bool isPlain = row.shape.count == 1 && row.guard == kNone;
  auto offer = [&]<typename Counts>(Counts) {
    if (!Counts::kFixed || (isPlain && Counts::receives(row) == row.receives &&
                            Counts::links(row) == row.links.count &&
                            Counts::locals(row) == row.locals.count))
      prepared.functions[Counts::kDirect] = {Attempt<false, Counts>::run,
                                             Attempt<true, Counts>::run};
  };
  if (plan.isNarrowed) {
    offer(NarrowedRow{});
    prepared.functions[0] = prepared.functions[1];
    return prepared;
  }
  if (plan.pool) {
    offer(RowWithRemotes{});
    offer(WithLoans<RowWithRemotes>{});
    return prepared;
  }
  offer(AnyRow{});
  offer(WithLoans<AnyRow>{});
  forEachCommonRow([&]<uint32_t Receives, uint32_t Sends, uint32_t Locals> {
    offer(FixedRow<Receives, Sends, Locals>{});
  });
  return prepared;
}

void RowRunner::prepare(LinkTable &links) {
  size_t widest = 0, mostOperands = 0, mostLocals = 0, mostStaged = 0;
  fanOut = &links.fanOut();
  std::set<Partner> sources = findSources(plan);
  rows.clear();
  for (const BoundRow &row : plan.rows) {
    rows.push_back(prepare(row));
    rows.back().mayFanOut = sendsOneWayToSeveral(plan, row, sources);
    if (rows.back().mayFanOut)
      fanOut->reserve(row.links.count - row.receives);
    widest = std::max<size_t>(widest, row.shape.count);
    mostLocals = std::max<size_t>(mostLocals, row.locals.count);
    mostOperands =
        std::max<size_t>(mostOperands, row.sourceCount + row.destinationCount);
    for (const LinkOperand &operand : row.links.of(plan.linkOperands))
      if (operand.link->end().protocol == Protocol::LL)
        mostStaged = std::max<size_t>(mostStaged, row.links.count);
  }
  remoteOperands.prepare();
  localLoans.prepare(links);
  if (plan.isNarrowed)
    narrower.prepare(mostOperands, mostLocals);
  windows.resize(widest);
  addresses.resize(mostOperands);
  staging.resize(mostStaged * SharedLink::capacity(Protocol::LL) /
                 sizeof(Line));
  if (plan.scratchChunks > 0)
    scratch = std::make_unique_for_overwrite<Line[]>(
        1 + plan.grid.longestSlice * plan.grid.slices * plan.scratchChunks /
                sizeof(Line));
  geometry = Geometry(plan.grid, 0);
  uint32_t outputBlocks = 1;
  for (const Place &place : plan.places)
    if (place.buffer == Buffer::Output)
      outputBlocks = std::max(outputBlocks, place.block + 1);
  streamingBytes = streamingThreshold(links.ranks()) / outputBlocks;
}

uint64_t RowRunner::countUnevenTiles(std::span<const BoundRow> some) const {
  uint64_t longest = 0;
  for (const BoundRow &row : some)
    for (const Place &place : row.shape.of(plan.places))
      longest = std::max(longest, unevenBlock(place).bytes);
  return Geometry(plan.grid, longest).tileCount();
}

} // namespace ccc
