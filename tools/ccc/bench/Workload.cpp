#include "tools/ccc/bench/Workload.h"

#include <algorithm>
#include <array>

namespace ccc::bench {
namespace {

/// In the order of ElementType and of Operator.
constexpr std::array<cccDataType_t, kElementTypes.size()> kApiTypes = {
    cccInt8,       cccUint8,     cccInt16,      cccUint16,     cccInt32,
    cccUint32,     cccInt64,     cccUint64,     cccFloat16,    cccBfloat16,
    cccFloat32,    cccFloat64,   cccFloat8e4m3, cccFloat8e5m2, cccFloat128,
    cccLongDouble, cccComplex64, cccComplex128};
constexpr std::array<cccRedOp_t, kOperatorNames.size()> kApiOperators = {
    cccSum,        cccProd,      cccMax,        cccMin,
    cccAvg,        cccBitAnd,    cccBitOr,      cccBitXor,
    cccLogicalAnd, cccLogicalOr, cccLogicalXor, cccMaxRedOp};

cccDataType_t apiTypeOf(const Case &test) {
  if (!test.wire)
    return kApiTypes[static_cast<size_t>(test.type)];
  return test.wire == ElementType::F16 ? cccFloat32AsFloat16
                                       : cccFloat32AsBfloat16;
}

} // namespace

Workload::Workload(const Options &options, const Case &test, uint32_t rank,
                   std::byte *inputArena, std::byte *outputArena,
                   uint32_t position)
    : collective(options.collective), test(test), rank(rank),
      ranks(options.given.ranks), root(options.given.root),
      type(apiTypeOf(test)), inPlace(inputArena == outputArena),
      own(options.reduces()
              ? Pattern::operand(test.type, test.op, rank, ranks, test.wire)
              : Pattern::noise(test.type, rank)),
      phase(position) {
  sends = tableOf(rank, /*sending=*/true);
  receives = tableOf(rank, /*sending=*/false);
  size_t bytes = traitsOf(test.type).bytes;
  auto place = [&](std::byte *arena, uint32_t blocks, uint32_t otherBlocks,
                   const Table &other) {
    arena += position * options.strideOf(test);
    if (blocks >= otherBlocks)
      return std::span(arena, blocks * test.count * bytes);
    return std::span(arena + (inPlace ? other.starts[rank] * bytes : 0),
                     other.counts[rank] * bytes);
  };
  input = place(inputArena, options.inputBlocks(), options.outputBlocks(),
                receives);
  output =
      place(outputArena, options.outputBlocks(), options.inputBlocks(), sends);
  inputAt = input.data() - inputArena;
  outputAt = output.data() - outputArena;
  // What an earlier case left there could be right by chance.
  std::ranges::fill(output, std::byte{0xa5});
}

/// In a v-form, blocks are half as long again and half as long by turns, so
/// that each buffer of many is as long as in the even form.
uint64_t Workload::countBetween(uint32_t from, uint32_t to) const {
  if (!collective || !traitsOf(*collective).uneven)
    return test.count;
  const CollectiveTraits &traits = traitsOf(*collective);
  uint32_t distance = traits.pairsDiffer()      ? (to + ranks - from) % ranks
                      : isPerRank(traits.input) ? to
                                                : from;
  if (distance == 0 || (distance % 2 == 1 && distance + 1 == ranks))
    return test.count;
  return distance % 2 ? test.count + test.count / 2
                      : test.count - test.count / 2;
}

Workload::Table Workload::tableOf(uint32_t owner, bool sending) const {
  Table table;
  size_t start = 0;
  for (uint32_t peer = 0; peer < ranks; ++peer) {
    table.counts.push_back(sending ? countBetween(owner, peer)
                                   : countBetween(peer, owner));
    table.starts.push_back(start);
    start += table.counts.back();
  }
  return table;
}

void Workload::refill() { own.write(input, ++phase); }

cccResult_t Workload::shiftRight(cccComm_t comm, const Target &target) const {
  cccGroupStart();
  cccResult_t result = cccSend(inputIn(target), test.count, type,
                               (rank + 1) % ranks, comm, target.stream);
  if (result == cccSuccess)
    result = cccRecv(outputIn(target), test.count, type,
                     (rank + ranks - 1) % ranks, comm, target.stream);
  cccResult_t ended = cccGroupEnd();
  return result == cccSuccess ? ended : result;
}

cccResult_t Workload::call(cccComm_t comm, const Target &target) const {
  cccRedOp_t op = kApiOperators[static_cast<size_t>(test.op)];
  if (test.op != Operator::PreMulSum)
    return callWith(op, comm, target);
  ElementBits factor = factorOf(test.type, rank);
  if (cccResult_t result = cccRedOpCreatePreMulSum(
          &op, &factor, type, cccScalarHostImmediate, comm))
    return result;
  cccResult_t result = callWith(op, comm, target);
  return result == cccSuccess ? cccRedOpDestroy(op, comm) : result;
}

cccResult_t Workload::callWith(cccRedOp_t op, cccComm_t comm,
                               const Target &target) const {
  if (!collective)
    return shiftRight(comm, target);
  const void *in = inputIn(target);
  void *out = outputIn(target);
  switch (*collective) {
  case Collective::AllReduce:
    return cccAllReduce(in, out, test.count, type, op, comm, target.stream);
  case Collective::Reduce:
    return cccReduce(in, out, test.count, type, op, root, comm, target.stream);
  case Collective::Broadcast:
    return cccBroadcast(in, out, test.count, type, root, comm, target.stream);
  case Collective::AllGather:
    return cccAllGather(in, out, test.count, type, comm, target.stream);
  case Collective::ReduceScatter:
    return cccReduceScatter(in, out, test.count, type, op, comm, target.stream);
  case Collective::AllToAll:
    return cccAlltoAll(in, out, test.count, type, comm, target.stream);
  case Collective::AllToAllV:
    return cccAlltoAllv(in, sends.counts.data(), sends.starts.data(), out,
                        receives.counts.data(), receives.starts.data(), type,
                        comm, target.stream);
  case Collective::Barrier:
    return cccBarrier(comm, target.stream);
  case Collective::Gather:
    return cccGather(in, out, test.count, type, root, comm, target.stream);
  case Collective::Scatter:
    return cccScatter(in, out, test.count, type, root, comm, target.stream);
  case Collective::AllGatherV:
    return cccAllGatherv(in, receives.counts[rank], out, receives.counts.data(),
                         receives.starts.data(), type, comm, target.stream);
  case Collective::ReduceScatterV:
    return cccReduceScatterv(in, sends.counts.data(), sends.starts.data(), out,
                             sends.counts[rank], type, op, comm, target.stream);
  case Collective::GatherV:
    return cccGatherv(in, receives.counts[rank], out, receives.counts.data(),
                      receives.starts.data(), type, root, comm, target.stream);
  case Collective::ScatterV:
    return cccScatterv(in, sends.counts.data(), sends.starts.data(), out,
                       sends.counts[rank], type, root, comm, target.stream);
  }
  return cccInternalError;
}

uint64_t Workload::countMiscopied(uint64_t at, uint64_t elements,
                                  uint32_t source, uint64_t start) const {
  size_t bytes = traitsOf(test.type).bytes;
  return Pattern::noise(test.type, source)
      .countWrong(output.subspan(at * bytes, elements * bytes), phase + start);
}

uint64_t Workload::countWrong() const {
  uint64_t count = test.count, wrong = 0;
  if (!collective)
    return countMiscopied(0, count, (rank + ranks - 1) % ranks, 0);
  auto countMisreduced = [this](uint64_t start) {
    return Pattern::result(test.type, test.op, ranks, test.wire)
        .countWrong(output, phase + start);
  };
  switch (*collective) {
  case Collective::AllReduce:
    return countMisreduced(0);
  case Collective::Reduce:
    return rank == root ? countMisreduced(0) : 0;
  case Collective::ReduceScatter:
  case Collective::ReduceScatterV:
    return countMisreduced(sends.starts[rank]);
  case Collective::Broadcast:
    return countMiscopied(0, count, root, 0);
  case Collective::Scatter:
  case Collective::ScatterV:
    return countMiscopied(0, sends.counts[rank], root, sends.starts[rank]);
  case Collective::Gather:
  case Collective::GatherV:
    if (rank != root)
      break;
    [[fallthrough]];
  case Collective::AllGather:
  case Collective::AllGatherV:
    for (uint32_t peer = 0; peer < ranks; ++peer)
      wrong +=
          countMiscopied(receives.starts[peer], receives.counts[peer], peer, 0);
    break;
  case Collective::AllToAll:
    for (uint32_t peer = 0; peer < ranks; ++peer)
      wrong += countMiscopied(peer * count, count, peer, rank * count);
    break;
  case Collective::AllToAllV:
    for (uint32_t peer = 0; peer < ranks; ++peer)
      wrong += countMiscopied(receives.starts[peer], receives.counts[peer],
                              peer, tableOf(peer, true).starts[rank]);
    break;
  case Collective::Barrier:
    break;
  }
  return wrong;
}

} // namespace ccc::bench
