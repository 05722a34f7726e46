#include "runtime/comm/ExtentChecker.h"

#include "runtime/base/Spelling.h"

#include <algorithm>

namespace ccc {
namespace {

/// One buffer of an uneven collective: its tables, and its arguments' names.
struct UnevenSide {
  Blocks blocks;
  std::string_view bufferName, countName, countsName, offsetsName;
  const size_t *counts;
  const size_t *offsets;
};

UnevenSide sideOf(Collective collective, bool received,
                  const CountTables &tables = {}) {
  const CollectiveTraits &traits = traitsOf(collective);
  if (received)
    return {traits.output,        "recvbuff", "recvcount",
            "recvcounts",         "rdispls",  tables.receiveCounts,
            tables.receiveOffsets};
  return {traits.input, "sendbuff",        "sendcount",       "sendcounts",
          "sdispls",    tables.sendCounts, tables.sendOffsets};
}

/// The side that has a block for each rank, where only one has.
UnevenSide tabledSideOf(Collective collective, const CountTables &tables) {
  return sideOf(collective, isPerRank(traitsOf(collective).output), tables);
}

/// Both sides say how long this rank's block for itself is.
Status checkOwnCounts(Collective collective, const CountTables &tables,
                      uint32_t rank) {
  UnevenSide sent = sideOf(collective, false, tables);
  UnevenSide received = sideOf(collective, true, tables);
  auto countOf = [&](const UnevenSide &side) {
    return isPerRank(side.blocks) ? side.counts[rank] : tables.ownCount;
  };
  auto describe = [&](const UnevenSide &side) {
    return concat(isPerRank(side.blocks)
                      ? concat(side.countsName, '[', rank, ']')
                      : std::string(side.countName),
                  " is ", countOf(side));
  };
  if (countOf(sent) == countOf(received))
    return {};
  return invalidArgument(functionOf(collective), describe(sent), " but ",
                         describe(received),
                         ", and both describe this rank's block for itself");
}

Status checkExtents(std::string_view function, const UnevenSide &side,
                    const std::byte *buffer, const BufferElement &element,
                    std::span<BlockExtent> extents) {
  if (!side.counts)
    return tl::unexpected(nullArgument(function, side.countsName));
  if (!side.offsets)
    return tl::unexpected(nullArgument(function, side.offsetsName));
  uint64_t elementBytes = element.bytes;
  uint64_t maxElements = kMostBufferBytes / elementBytes;
  uint64_t longest = 0;
  for (size_t peer = 0; peer < extents.size(); ++peer) {
    uint64_t count = side.counts[peer];
    // An empty block's displacement means nothing, so any value will do.
    uint64_t offset = count ? side.offsets[peer] : 0;
    if (count > maxElements || offset > maxElements - count)
      return invalidArgument(function, side.countsName, '[', peer, "] is ",
                             count, " and ", side.offsetsName, '[', peer,
                             "] is ", offset,
                             ", which overflows the address space");
    extents[peer] = {offset * elementBytes, count * elementBytes};
    longest = std::max(longest, extents[peer].bytes);
  }
  return checkPointer(function, side.bufferName, buffer, longest, element);
}

} // namespace

void completeUneven(CallKey &key, CallBuffers &buffers,
                    const CountTables &tables, uint32_t rank, uint32_t ranks) {
  const CollectiveTraits &traits = traitsOf(key.collective);
  bool isRoot = static_cast<uint32_t>(key.root) == rank;
  if (isAtRoot(traits.input) && !isRoot)
    buffers.input = nullptr;
  if (isAtRoot(traits.output) && !isRoot)
    buffers.output = nullptr;
  const size_t *counts = tabledSideOf(key.collective, tables).counts;
  if (!traits.sharesCounts() || !counts)
    return;
  // The mean only guides selection, so absurd counts may be cut short here and
  // left for the ExtentChecker to name.
  constexpr uint64_t kMostCounted = uint64_t{1} << 40;
  uint64_t total = 0;
  for (uint64_t count : std::span(counts, ranks))
    total += std::min(count, kMostCounted);
  key.count = (total + ranks - 1) / ranks;
}

ExtentChecker::ExtentChecker(uint32_t rank, uint32_t ranks)
    : rank(rank), ranks(ranks) {
  regions.reserve(2 * ranks);
}

Status ExtentChecker::checkSide(const Signature &signature,
                                const std::byte *buffer,
                                const CountTables &tables, bool received,
                                std::span<BlockExtent> blocks) {
  std::string_view function = functionOf(signature.collective);
  UnevenSide side = sideOf(signature.collective, received, tables);
  BufferElement element = signature.element();
  uint64_t ownBytes = tables.ownCount * element.bytes;
  if (isAtRoot(side.blocks) && rank != signature.root) {
    // Rows may still ask how long the rank's own block is.
    blocks[rank].bytes = ownBytes;
    return {};
  }
  Status status;
  if (isPerRank(side.blocks)) {
    status = checkExtents(function, side, buffer, element, blocks);
  } else {
    blocks[0].bytes = ownBytes;
    status = checkLength(function, side.countName, tables.ownCount, element, 1);
    if (status)
      status =
          checkPointer(function, side.bufferName, buffer, ownBytes, element);
  }
  for (uint32_t block = 0; status && block < ranks; ++block) {
    auto begin = reinterpret_cast<uintptr_t>(buffer) + blocks[block].offset;
    if (blocks[block].bytes)
      regions.push_back({begin, begin + blocks[block].bytes,
                         isPerRank(side.blocks) ? block : rank, received});
  }
  return status;
}

Status ExtentChecker::check(const Signature &signature, CallBuffers buffers,
                            const CountTables &tables,
                            std::span<BlockExtent> extents) {
  const CollectiveTraits &traits = traitsOf(signature.collective);
  regions.clear();
  std::ranges::fill(extents, BlockExtent{});
  Status status =
      checkSide(signature, buffers.input, tables, false, extents.first(ranks));
  if (status)
    status = checkSide(signature, buffers.output, tables, true,
                       extents.subspan(ranks, ranks));
  if (status && (!traits.rooted() || rank == signature.root))
    status = checkOwnCounts(signature.collective, tables, rank);
  if (!status)
    return status;

  if (signature.isNarrowed)
    for (BlockExtent &extent : extents)
      extent = {extent.offset / 2, extent.bytes / 2};

  uint64_t mixed = 0;
  if (traits.sharesCounts())
    for (uint64_t count :
         std::span(tabledSideOf(signature.collective, tables).counts, ranks)) {
      mixed = (mixed + count + 1) * 0x9E3779B97F4A7C15;
      mixed ^= mixed >> 32;
    }
  hash = static_cast<uint32_t>(mixed);
  return checkOverlaps(signature);
}

Status ExtentChecker::checkOverlaps(const Signature &signature) {
  std::string_view function = functionOf(signature.collective);
  auto nameOf = [&](const Region &region) {
    UnevenSide side = sideOf(signature.collective, region.received);
    std::string where = concat(region.end - region.begin, " bytes at ",
                               hexadecimal(region.begin), ')');
    if (!isPerRank(side.blocks))
      return concat(side.bufferName, " (", where);
    return concat(
        region.received ? "the block from rank " : "the block for rank ",
        region.peer, " (", side.offsetsName, '[', region.peer, "], ", where);
  };
  // In place, this rank's block counts only as received.
  auto own = std::ranges::find(regions, rank, &Region::peer);
  if (!traitsOf(signature.collective).pairsDiffer() && own != regions.end() &&
      std::any_of(own + 1, regions.end(), [&](const Region &other) {
        return other.peer == rank && other.begin == own->begin;
      }))
    regions.erase(own);
  std::ranges::sort(regions, {}, &Region::begin);
  // Blocks that are only read may overlap each other.
  Region furthest, furthestReceived;
  for (const Region &region : regions) {
    const Region &rival = region.received ? furthest : furthestReceived;
    if (rival.end > region.begin)
      return invalidArgument(function, nameOf(region), " overlaps ",
                             nameOf(rival));
    if (region.end > furthest.end)
      furthest = region;
    if (region.received)
      furthestReceived = region;
  }
  return {};
}

} // namespace ccc
