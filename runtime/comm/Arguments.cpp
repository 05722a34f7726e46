#include "runtime/comm/Arguments.h"

#include "format/Limits.h"
#include "runtime/base/Spelling.h"
#include "runtime/comm/OwnOperators.h"

#include <algorithm>

namespace ccc {
namespace {

static_assert(limits::kRanks - 1 <= UINT16_MAX, "Signature::root is 16 bits");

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
    return invalidArgument(function, "op is ", static_cast<int32_t>(op),
                           ", which is not a cccRedOp_t");
  }
}

Status checkRank(std::string_view function, std::string_view argument,
                 int32_t rank, uint32_t ranks) {
  if (rank >= 0 && static_cast<uint32_t>(rank) < ranks)
    return {};
  return invalidArgument(function, argument, " is ", rank,
                         ", but the communicator has ranks 0 to ", ranks - 1);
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
  return invalidArgument(function, argument, " is NULL").value();
}

Status checkLength(std::string_view function, std::string_view argument,
                   uint64_t count, const BufferElement &element,
                   uint32_t blocks) {
  if (count <= kMostBufferBytes / element.bytes / std::max(blocks, 1U))
    return {};
  return invalidArgument(function, argument, " is ", count,
                         ", and a buffer of so many ", element.name,
                         " elements overflows the address space");
}

Status checkPointer(std::string_view function, std::string_view argument,
                    const void *pointer, uint64_t bytes,
                    const BufferElement &element) {
  if (bytes == 0)
    return {};
  if (!pointer)
    return tl::unexpected(nullArgument(function, argument));
  if (reinterpret_cast<uintptr_t>(pointer) % element.alignment != 0)
    return invalidArgument(
        function, argument, " is ", hexadecimal(pointer),
        ", which is not aligned to the ", element.alignment, " bytes of one ",
        element.name, element.alignment < element.bytes ? " component" : "");
  return {};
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
  case cccFloat32AsBfloat16:
  case cccFloat32AsFloat16:
    return invalidArgument(function,
                           "datatype has a narrower type on the wire, which is "
                           "only for calls that reduce with cccSum, cccProd, "
                           "cccMax, cccMin or cccAvg");
  case cccRecord:
    return invalidArgument(function, "datatype is cccRecord, which is only for "
                                     "an operator from cccRedOpFind");
  default:
    return invalidArgument(function, "datatype is ",
                           static_cast<int32_t>(datatype),
                           ", which is not a cccDataType_t");
  }
}

/// Sets the type and the operator, for those of ccc.h.
static Status checkReduction(std::string_view function, const CallKey &key,
                             uint32_t ranks, Signature &signature) {
  bool narrows = (key.datatype == cccFloat32AsBfloat16 ||
                  key.datatype == cccFloat32AsFloat16) &&
                 traitsOf(key.collective).reduces && key.op <= cccAvg;
  Result<ElementType> type =
      narrows ? ElementType::F32 : checkType(function, key.datatype);
  if (!type)
    return tl::unexpected(type.error());
  Result<Operator> op = checkOperator(function, key.op);
  if (!op)
    return tl::unexpected(op.error());
  if (!hasOperator(*type, *op))
    return invalidArgument(function, "the type ", traitsOf(*type).name,
                           " has no operator ", nameOf(*op));
  // One rank has no wire.
  signature.isNarrowed = narrows && ranks > 1;
  signature.type = !signature.isNarrowed                 ? *type
                   : key.datatype == cccFloat32AsFloat16 ? ElementType::F16
                                                         : ElementType::BF16;
  signature.op = *op;
  return {};
}

Result<Signature> checkSignature(const CallKey &key, uint32_t ranks,
                                 OwnOperators operators) {
  Spelling spelling = spellingOf(key.collective);
  Signature signature{key.count, static_cast<uint16_t>(key.root),
                      key.collective};
  if (Status reduction =
          key.op >= LoadedOperator::kFirstHandle &&
                  key.op < LoadedOperator::kEndOfHandles
              ? checkOwnOperator(key, operators, signature)
              : checkReduction(spelling.function, key, ranks, signature);
      !reduction)
    return tl::unexpected(reduction.error());
  if (Status root = checkRank(spelling.function, "root", key.root, ranks);
      !root)
    return tl::unexpected(root.error());
  const CollectiveTraits &traits = traitsOf(key.collective);
  uint32_t blocks = std::max(blockCount(traits.input, ranks),
                             blockCount(traits.output, ranks));
  if (Status length = checkLength(spelling.function, spelling.count, key.count,
                                  signature.element(), blocks);
      !length)
    return tl::unexpected(length.error());
  return signature;
}

BufferRules::BufferRules(const Signature &signature, uint32_t rank,
                         uint32_t ranks)
    : alignmentMask(signature.element().alignment - 1) {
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
                               inputLength, signature.element());
  if (status)
    status = checkPointer(spelling.function, "recvbuff", buffers.output,
                          outputLength, signature.element());
  if (status)
    status = invalidArgument(
        spelling.function, "sendbuff (", inputLength, " bytes at ",
        hexadecimal(buffers.input), ") overlaps recvbuff (", outputLength,
        " bytes at ", hexadecimal(buffers.output),
        "), but the call is in place only if ", spelling.inPlace);
  return status.error();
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
    return invalidArgument(function, "tag is ", tag,
                           ", but must not be negative",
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
      return invalidArgument(
          functionOf(Direction::Receive), "rank ", rank, " sends itself ",
          describeLength(send->bytes, send->argumentHash), " but expects ",
          describeLength(receive->bytes, receive->argumentHash));
    send = next(send + 1, Direction::Send);
    receive = next(receive + 1, Direction::Receive);
  }
  if (send == receive)
    return {};
  bool sendIsLeft = send != transfers.end();
  return invalidArgument(
      functionOf(sendIsLeft ? Direction::Send : Direction::Receive), "peer is ",
      rank, ", this rank itself, but no ",
      functionOf(sendIsLeft ? Direction::Receive : Direction::Send),
      " in the same group pairs with it");
}

std::string describeCall(const Signature &signature) {
  const CollectiveTraits &traits = traitsOf(signature.collective);
  std::string text(traits.name);
  if (signature.collective != Collective::Barrier)
    text += concat(" of ", traits.uneven ? "" : concat(signature.count, ' '),
                   traitsOf(signature.type).name);
  if (traits.reduces)
    text += concat(", ", nameOf(signature.op));
  if (traits.rooted())
    text += concat(", root ", signature.root);
  return signature.onDevice ? concat(text, ", ", memoryOf(true)) : text;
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
