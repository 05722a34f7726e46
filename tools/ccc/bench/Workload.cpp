#include "tools/ccc/bench/Workload.h"

#include <algorithm>
#include <array>

namespace ccc::bench {
namespace {

/// In the order of ElementType and of Operator.
constexpr std::array<cccDataType_t, kElementTypes.size()> kApiTypes = {
    cccInt8,    cccUint8,   cccInt16,      cccUint16,    cccInt32,
    cccUint32,  cccInt64,   cccUint64,     cccFloat16,   cccBfloat16,
    cccFloat32, cccFloat64, cccFloat8e4m3, cccFloat8e5m2};
constexpr std::array<cccRedOp_t, kOperatorNames.size()> kApiOperators = {
    cccSum, cccProd, cccMax, cccMin, cccAvg};

} // namespace

Workload::Workload(const Options &options, const Case &test, uint32_t rank,
                   std::byte *inputArena, std::byte *outputArena)
    : collective(options.collective), test(test), rank(rank),
      ranks(options.given.ranks), root(options.given.root),
      type(kApiTypes[static_cast<size_t>(test.type)]),
      op(kApiOperators[static_cast<size_t>(test.op)]),
      inPlace(inputArena == outputArena),
      own(options.reduces() ? Pattern::operand(test.type, test.op, rank, ranks)
                            : Pattern::noise(test.type, rank)) {
  size_t blockBytes = test.count * traitsOf(test.type).bytes;
  auto place = [&](std::byte *arena, uint32_t blocks, uint32_t otherBlocks) {
    bool isOwnBlock = inPlace && blocks < otherBlocks;
    return std::span(arena + (isOwnBlock ? rank * blockBytes : 0),
                     blocks * blockBytes);
  };
  input = place(inputArena, options.inputBlocks(), options.outputBlocks());
  output = place(outputArena, options.outputBlocks(), options.inputBlocks());
  inputAt = input.data() - inputArena;
  outputAt = output.data() - outputArena;
  // What an earlier case left there could be right by chance.
  std::ranges::fill(output, std::byte{0xa5});
  if (collective == Collective::AllToAllV) {
    sends = tableOf(rank, /*sending=*/true);
    receives = tableOf(rank, /*sending=*/false);
  }
}

/// Peers get half as much again and half as much by turns, so that every rank
/// sends and receives as much in all as in an alltoall.
uint64_t Workload::countBetween(uint32_t from, uint32_t to) const {
  uint32_t distance = (to + ranks - from) % ranks;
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
    return Pattern::result(test.type, test.op, ranks)
        .countWrong(output, phase + start);
  };
  switch (*collective) {
  case Collective::AllReduce:
    return countMisreduced(0);
  case Collective::Reduce:
    return rank == root ? countMisreduced(0) : 0;
  case Collective::ReduceScatter:
    return countMisreduced(rank * count);
  case Collective::Broadcast:
    return countMiscopied(0, count, root, 0);
  case Collective::AllGather:
    for (uint32_t peer = 0; peer < ranks; ++peer)
      wrong += countMiscopied(peer * count, count, peer, 0);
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
