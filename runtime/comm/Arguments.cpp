#include "runtime/comm/Arguments.h"

#include "format/Limits.h"
#include "runtime/base/Spelling.h"

#include <algorithm>

namespace ccc {
namespace {

static_assert(limits::kRanks - 1 <= UINT16_MAX, "Signature::root is 16 bits");

/// No object is larger, and sums of two such lengths do not wrap.
constexpr uint64_t kMaxBytes = PTRDIFF_MAX;

/// How ccc.h spells a collective and its count.
struct Spelling {
  const char *function = "";
  std::string_view count = "count";
  std::string_view inPlace = "sendbuff == recvbuff";
};

Spelling spellingOf(Collective collective) {
  switch (collective) {
  case Collective::AllReduce:
    return {"cccAllReduce"};
  case Collective::Reduce:
    return {"cccReduce"};
  case Collective::Broadcast:
    return {"cccBroadcast"};
  case Collective::AllGather:
    return {"cccAllGather", "sendcount",
            "sendbuff == recvbuff + rank * sendcount"};
  case Collective::ReduceScatter:
    return {"cccReduceScatter", "recvcount",
            "recvbuff == sendbuff + rank * recvcount"};
  case Collective::AllToAll:
    return {"cccAlltoAll"};
  case Collective::AllToAllV:
    return {"cccAlltoAllv"};
  case Collective::Barrier:
    return {"cccBarrier"};
  case Collective::Gather:
    return {"cccGather", "count", "sendbuff == recvbuff + root * count"};
  case Collective::Scatter:
    return {"cccScatter", "count", "recvbuff == sendbuff + root * count"};
  case Collective::AllGatherV:
    return {"cccAllGatherv"};
  case Collective::ReduceScatterV:
    return {"cccReduceScatterv"};
  case Collective::GatherV:
    return {"cccGatherv"};
  case Collective::ScatterV:
    return {"cccScatterv"};
  }
  return {};
}

template <typename... Pieces>
tl::unexpected<Error> invalid(std::string_view function,
                              const Pieces &...pieces) {
  return makeError(cccInvalidArgument, function, ": ", pieces...);
}

Result<Operator> checkOperator(std::string_view function, uint32_t op) {
  switch (op) {
  case cccSum:
    return Operator::Sum;
  case cccProd:
    return Operator::Product;
  case cccMax:
    return Operator::Max;
  case cccMin:
    return Operator::Min;
  case cccAvg:
    return Operator::Average;
  case cccBitAnd:
    return Operator::BitAnd;
  case cccBitOr:
    return Operator::BitOr;
  case cccBitXor:
    return Operator::BitXor;
  case cccLogicalAnd:
    return Operator::LogicalAnd;
  case cccLogicalOr:
    return Operator::LogicalOr;
  case cccLogicalXor:
    return Operator::LogicalXor;
  case CallKey::kFactorGiven:
  case CallKey::kFactorOnDevice:
    return Operator::PreMulSum;
  default:
    return invalid(function, "op is ", static_cast<int32_t>(op),
                   ", which is not a cccRedOp_t");
  }
}

Status checkRank(std::string_view function, std::string_view argument,
                 int32_t rank, uint32_t ranks) {
  if (rank >= 0 && static_cast<uint32_t>(rank) < ranks)
    return {};
  return invalid(function, argument, " is ", rank,
                 ", but the communicator has ranks 0 to ", ranks - 1);
}

Status checkLength(std::string_view function, std::string_view argument,
                   uint64_t count, ElementType type, uint32_t blocks) {
  if (count <= kMaxBytes / traitsOf(type).bytes / std::max(blocks, 1U))
    return {};
  return invalid(function, argument, " is ", count,
                 ", and a buffer of so many ", traitsOf(type).name,
                 " elements overflows the address space");
}

Status checkPointer(std::string_view function, std::string_view argument,
                    const void *pointer, uint64_t bytes, ElementType type) {
  if (bytes == 0)
    return {};
  if (!pointer)
    return tl::unexpected(nullArgument(function, argument));
  const ElementTraits &element = traitsOf(type);
  if (reinterpret_cast<uintptr_t>(pointer) % element.alignment() != 0)
    return invalid(function, argument, " is ", hexadecimal(pointer),
                   ", which is not aligned to the ", element.alignment(),
                   " bytes of one ", element.name,
                   element.kind == NumberKind::Complex ? " component" : "");
  return {};
}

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
  return invalid(functionOf(collective), describe(sent), " but ",
                 describe(received),
                 ", and both describe this rank's block for itself");
}

Status checkExtents(std::string_view function, const UnevenSide &side,
                    const std::byte *buffer, ElementType type,
                    std::span<BlockExtent> extents) {
  if (!side.counts)
    return tl::unexpected(nullArgument(function, side.countsName));
  if (!side.offsets)
    return tl::unexpected(nullArgument(function, side.offsetsName));
  uint64_t elementBytes = traitsOf(type).bytes;
  uint64_t maxElements = kMaxBytes / elementBytes;
  uint64_t longest = 0;
  for (size_t peer = 0; peer < extents.size(); ++peer) {
    uint64_t count = side.counts[peer];
    // An empty block's displacement means nothing, so any value will do.
    uint64_t offset = count ? side.offsets[peer] : 0;
    if (count > maxElements || offset > maxElements - count)
      return invalid(function, side.countsName, '[', peer, "] is ", count,
                     " and ", side.offsetsName, '[', peer, "] is ", offset,
                     ", which overflows the address space");
    extents[peer] = {offset * elementBytes, count * elementBytes};
    longest = std::max(longest, extents[peer].bytes);
  }
  return checkPointer(function, side.bufferName, buffer, longest, type);
}

} // namespace

const char *functionOf(Collective collective) {
  return spellingOf(collective).function;
}

const char *functionOf(Direction direction) {
  return direction == Direction::Send ? "cccSend" : "cccRecv";
}

const char *functionOf(const TransferArguments &arguments) {
  if (!arguments.tag)
    return functionOf(arguments.direction);
  return arguments.direction == Direction::Send ? "cccSendTagged"
                                                : "cccRecvTagged";
}

Error nullArgument(std::string_view function, std::string_view argument) {
  return invalid(function, argument, " is NULL").value();
}

Result<ElementType> checkType(std::string_view function, uint32_t datatype) {
  switch (datatype) {
  case cccInt8:
    return ElementType::I8;
  case cccUint8:
    return ElementType::U8;
  case cccInt16:
    return ElementType::I16;
  case cccUint16:
    return ElementType::U16;
  case cccInt32:
    return ElementType::I32;
  case cccUint32:
    return ElementType::U32;
  case cccInt64:
    return ElementType::I64;
  case cccUint64:
    return ElementType::U64;
  case cccFloat16:
    return ElementType::F16;
  case cccBfloat16:
    return ElementType::BF16;
  case cccFloat32:
    return ElementType::F32;
  case cccFloat64:
    return ElementType::F64;
  case cccFloat8e4m3:
    return ElementType::F8E4M3;
  case cccFloat8e5m2:
    return ElementType::F8E5M2;
  case cccFloat128:
    return ElementType::F128;
  case cccLongDouble:
    return ElementType::F80;
  case cccComplex64:
    return ElementType::C64;
  case cccComplex128:
    return ElementType::C128;
  default:
    return invalid(function, "datatype is ", static_cast<int32_t>(datatype),
                   ", which is not a cccDataType_t");
  }
}

Result<Signature> checkSignature(const CallKey &key, uint32_t ranks) {
  Spelling spelling = spellingOf(key.collective);
  Result<ElementType> type = checkType(spelling.function, key.datatype);
  if (!type)
    return tl::unexpected(type.error());
  Result<Operator> op = checkOperator(spelling.function, key.op);
  if (!op)
    return tl::unexpected(op.error());
  if (!hasOperator(*type, *op))
    return invalid(spelling.function, "the type ", traitsOf(*type).name,
                   " has no operator ", nameOf(*op));
  if (Status root = checkRank(spelling.function, "root", key.root, ranks);
      !root)
    return tl::unexpected(root.error());
  const CollectiveTraits &traits = traitsOf(key.collective);
  uint32_t blocks = std::max(blockCount(traits.input, ranks),
                             blockCount(traits.output, ranks));
  if (Status length = checkLength(spelling.function, spelling.count, key.count,
                                  *type, blocks);
      !length)
    return tl::unexpected(length.error());
  return Signature{key.count, static_cast<uint16_t>(key.root), key.collective,
                   *type, *op};
}

BufferRules::BufferRules(const Signature &signature, uint32_t rank,
                         uint32_t ranks)
    : alignmentMask(traitsOf(signature.type).alignment() - 1) {
  const CollectiveTraits &traits = traitsOf(signature.collective);
  // An uneven collective's buffers are the ExtentChecker's to check.
  uint64_t blockBytes = traits.uneven ? 0 : signature.blockBytes();
  auto lengthOf = [&](Blocks blocks) -> uint64_t {
    if (isAtRoot(blocks) && rank != signature.root)
      return 0;
    return blockBytes * blockCount(blocks, ranks);
  };
  inputLength = lengthOf(traits.input);
  outputLength = lengthOf(traits.output);
  if (isPerRank(traits.output))
    inPlaceDistance += rank * blockBytes;
  if (isPerRank(traits.input))
    inPlaceDistance -= rank * blockBytes;
}

Error BufferRules::explain(const Signature &signature,
                           CallBuffers buffers) const {
  Spelling spelling = spellingOf(signature.collective);
  Status status = checkPointer(spelling.function, "sendbuff", buffers.input,
                               inputLength, signature.type);
  if (status)
    status = checkPointer(spelling.function, "recvbuff", buffers.output,
                          outputLength, signature.type);
  if (status)
    status = invalid(spelling.function, "sendbuff (", inputLength, " bytes at ",
                     hexadecimal(buffers.input), ") overlaps recvbuff (",
                     outputLength, " bytes at ", hexadecimal(buffers.output),
                     "), but the call is in place only if ", spelling.inPlace);
  return status.error();
}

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
  uint64_t ownBytes = tables.ownCount * traitsOf(signature.type).bytes;
  if (isAtRoot(side.blocks) && rank != signature.root) {
    // Rows may still ask how long the rank's own block is.
    blocks[rank].bytes = ownBytes;
    return {};
  }
  Status status;
  if (isPerRank(side.blocks)) {
    status = checkExtents(function, side, buffer, signature.type, blocks);
  } else {
    blocks[0].bytes = ownBytes;
    status = checkLength(function, side.countName, tables.ownCount,
                         signature.type, 1);
    if (status)
      status = checkPointer(function, side.bufferName, buffer, ownBytes,
                            signature.type);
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
      return invalid(function, nameOf(region), " overlaps ", nameOf(rival));
    if (region.end > furthest.end)
      furthest = region;
    if (region.received)
      furthestReceived = region;
  }
  return {};
}

Result<Transfer> checkTransfer(const TransferArguments &arguments,
                               uint32_t ranks) {
  std::string_view function = functionOf(arguments);
  Result<ElementType> type = checkType(function, arguments.datatype);
  if (!type)
    return tl::unexpected(type.error());
  uint64_t bytes = arguments.count * traitsOf(*type).bytes;
  bool takesAny = arguments.tag && arguments.direction == Direction::Receive;
  if (int32_t tag = arguments.tag.value_or(0);
      tag < 0 && !(takesAny && tag == CCC_ANY_TAG))
    return invalid(function, "tag is ", tag, ", but must not be negative",
                   takesAny ? ", unless it is CCC_ANY_TAG" : "");
  Status status = takesAny && arguments.peer == CCC_ANY_RANK
                      ? Status()
                      : checkRank(function, "peer", arguments.peer, ranks);
  if (status)
    status = checkLength(function, "count", arguments.count, *type, 1);
  if (status)
    status = checkPointer(function,
                          arguments.direction == Direction::Send ? "sendbuff"
                                                                 : "recvbuff",
                          arguments.buffer, bytes, *type);
  if (!status)
    return tl::unexpected(status.error());
  // The engine only reads the data of a send.
  auto *data = static_cast<std::byte *>(const_cast<void *>(arguments.buffer));
  return Transfer{arguments.direction, static_cast<uint32_t>(arguments.peer),
                  data, bytes, static_cast<uint32_t>(*type)};
}

Status checkSelfTransfers(std::span<const Transfer> transfers, uint32_t rank) {
  auto next = [&](auto from, Direction direction) {
    return std::find_if(from, transfers.end(), [&](const Transfer &transfer) {
      return transfer.peer == rank && transfer.direction == direction;
    });
  };
  auto send = next(transfers.begin(), Direction::Send);
  auto receive = next(transfers.begin(), Direction::Receive);
  while (send != transfers.end() && receive != transfers.end()) {
    if (send->bytes != receive->bytes ||
        send->argumentHash != receive->argumentHash)
      return invalid(
          functionOf(Direction::Receive), "rank ", rank, " sends itself ",
          describeLength(send->bytes, send->argumentHash), " but expects ",
          describeLength(receive->bytes, receive->argumentHash));
    send = next(send + 1, Direction::Send);
    receive = next(receive + 1, Direction::Receive);
  }
  if (send == receive)
    return {};
  bool sendIsLeft = send != transfers.end();
  return invalid(functionOf(sendIsLeft ? Direction::Send : Direction::Receive),
                 "peer is ", rank, ", this rank itself, but no ",
                 functionOf(sendIsLeft ? Direction::Receive : Direction::Send),
                 " in the same group pairs with it");
}

std::string describeLength(uint64_t bytes, uint32_t type) {
  if (type >= kElementTypes.size())
    return counted(bytes, "byte");
  const ElementTraits &element = kElementTypes[type];
  return concat(
      counted(bytes / element.bytes, concat(element.name, " element")), " (",
      counted(bytes, "byte"), ')');
}

} // namespace ccc
