#include "test/runtime/CheckedCall.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace ccc::test {

static constexpr size_t kLine = 64, kGuardBytes = 128;
static constexpr int kGuardValue = 0xA5;

std::string Case::str() const {
  constexpr std::array kNames = {"out of place", "in place", "mixed placement"};
  return concat(traitsOf(collective).name, " of ", count, ' ',
                traitsOf(type).name, ", ", nameOf(op), ", root ", root, ", ",
                kNames[static_cast<size_t>(placement)], ", seed ", seed,
                alignedRanks ? ", aligned" : "");
}

static std::shared_ptr<std::byte> allocateOnHost(size_t bytes) {
  auto owner = std::make_shared<std::vector<std::byte>>(bytes);
  return {owner, owner->data()};
}

static void put(Workspace *workspace, std::byte *to,
                std::span<const std::byte> from) {
  if (from.empty())
    return;
  if (workspace)
    workspace->upload(to, from);
  else
    std::memcpy(to, from.data(), from.size());
}

GuardedBuffer::GuardedBuffer(size_t bytes, size_t skew, Workspace *workspace)
    : workspace(workspace), expected(bytes + 2 * kGuardBytes + 2 * kLine),
      length(bytes) {
  memory = workspace ? workspace->allocate(expected.size())
                     : allocateOnHost(expected.size());
  start =
      kGuardBytes + skew + -reinterpret_cast<uintptr_t>(memory.get()) % kLine;
  clear();
}

std::byte *GuardedBuffer::data() {
  return length ? memory.get() + start : nullptr;
}

void GuardedBuffer::clear() {
  if (!memory)
    return;
  std::memset(expected.data(), kGuardValue, expected.size());
  put(workspace, memory.get(), expected);
}

void GuardedBuffer::fill(const Sequence &values, uint64_t first, size_t offset,
                         size_t bytes) {
  expect(values, first, offset, bytes);
  put(workspace, memory.get() + start + offset,
      std::span(expected).subspan(start + offset, bytes));
}

void GuardedBuffer::expect(const Sequence &values, uint64_t first,
                           size_t offset, size_t bytes) {
  values.copy(first, std::span(expected).subspan(start + offset, bytes));
}

std::span<const std::byte>
GuardedBuffer::contents(std::vector<std::byte> &copy) const {
  if (!workspace)
    return {memory.get(), expected.size()};
  copy.resize(expected.size());
  workspace->download(copy, memory.get());
  return copy;
}

testing::AssertionResult GuardedBuffer::verify() const {
  std::vector<std::byte> copy;
  std::span<const std::byte> actual = contents(copy);
  if (actual.empty() ||
      std::memcmp(actual.data(), expected.data(), actual.size()) == 0)
    return testing::AssertionSuccess();
  auto [found, wanted] = std::ranges::mismatch(actual, expected);
  return testing::AssertionFailure()
         << "byte " << found - actual.begin() - static_cast<ptrdiff_t>(start)
         << " of " << length << " is " << static_cast<int>(*found) << ", not "
         << static_cast<int>(*wanted);
}

bool GuardedBuffer::guardsAreIntact() const {
  auto intact = [](std::span<const std::byte> guard) {
    return std::ranges::count(guard, std::byte{kGuardValue}) ==
           std::ssize(guard);
  };
  std::vector<std::byte> copy;
  std::span<const std::byte> actual = contents(copy);
  return intact(actual.first(start)) && intact(actual.subspan(start + length));
}

CheckedCall::CheckedCall(const Case &call, int rank, int ranks,
                         Workspace *workspace)
    : call(call), rank(rank), ranks(ranks), workspace(workspace),
      elementBytes(traitsOf(call.type).bytes) {
  inPlace =
      !traitsOf(call.collective).pairsDiffer() &&
      (call.placement == Placement::InPlace ||
       (call.placement == Placement::Mixed && (rank + call.seed) % 2 == 0));
  if (traitsOf(call.collective).uneven)
    layOutUneven();
  else
    layOutEven();
  fill(call.seed);
}

void CheckedCall::refill(uint64_t round) {
  first.clear();
  second.clear();
  fill(call.seed + round);
}

void CheckedCall::fill(uint64_t from) {
  const CollectiveTraits &traits = traitsOf(call.collective);
  const Patterns &patterns = Patterns::of(
      call.type, traits.reduces ? std::optional(call.op) : std::nullopt, ranks);
  if (traits.uneven)
    fillUneven(patterns, from);
  else
    fillEven(patterns, from);
}

size_t CheckedCall::skew(int salt) const {
  if ((call.alignedRanks >> rank % 64 & 1) != 0)
    return 0;
  return (call.seed * (salt + 2) + rank) * elementBytes % kLine;
}

size_t CheckedCall::blocksHere(Blocks blocks) const {
  return isAtRoot(blocks) && rank != call.root ? 0 : blockCount(blocks, ranks);
}

void CheckedCall::layOutEven() {
  const CollectiveTraits &traits = traitsOf(call.collective);
  size_t blockBytes = call.count * elementBytes;
  size_t inputs = blocksHere(traits.input), outputs = blocksHere(traits.output);
  first = {(inPlace ? std::max(inputs, outputs) : inputs) * blockBytes, skew(0),
           workspace};
  if (!inPlace)
    second = {outputs * blockBytes, skew(1), workspace};
  auto ownBlock = [&](size_t blocks, size_t otherBlocks) {
    return inPlace && blocks == 1 && otherBlocks > 1 ? rank * blockBytes : 0;
  };
  inputAt = ownBlock(inputs, outputs);
  outputAt = ownBlock(outputs, inputs);
  input = first.data() + inputAt;
  output = (inPlace ? first : second).data() + outputAt;
}

void CheckedCall::fillEven(const Patterns &patterns, uint64_t from) {
  const CollectiveTraits &traits = traitsOf(call.collective);
  size_t blockBytes = call.count * elementBytes;
  first.fill(patterns.inputs[rank], from, inputAt,
             blocksHere(traits.input) * blockBytes);

  if (isPerRank(traits.input))
    from += rank * call.count;
  GuardedBuffer &result = inPlace ? first : second;
  for (size_t block = 0; block < blocksHere(traits.output); ++block)
    result.expect(traits.reduces           ? *patterns.reduced
                  : isAtRoot(traits.input) ? patterns.inputs[call.root]
                                           : patterns.inputs[block],
                  from, outputAt + block * blockBytes, blockBytes);
}

static std::minstd_rand generatorFor(const Case &call, uint64_t first,
                                     uint64_t second) {
  std::minstd_rand random(1 + (call.seed * 1009 + first) * 1013 + second);
  random.discard(3);
  return random;
}

/// A quarter of the blocks are empty.
size_t CheckedCall::countBetween(int sender, int receiver) const {
  const CollectiveTraits &traits = traitsOf(call.collective);
  std::minstd_rand pair =
      generatorFor(call, isPerRank(traits.output) ? sender : 0,
                   isPerRank(traits.input) ? receiver : 0);
  std::array<size_t, 4> choices = {0, call.count, call.count,
                                   pair() % (call.count + 1)};
  return choices[pair() / 8 % choices.size()];
}

/// Blocks lie in any order, with gaps. A table that `owner` lacks is empty.
CheckedCall::Table CheckedCall::tableOf(int owner, bool sends) const {
  const CollectiveTraits &traits = traitsOf(call.collective);
  Blocks blocks = sends ? traits.input : traits.output;
  if (isAtRoot(blocks) && owner != call.root)
    return {};
  if (!isPerRank(blocks))
    return {.elements = countBetween(owner, owner)};
  Table table{std::vector<size_t>(ranks), std::vector<size_t>(ranks)};
  std::vector<int> order(ranks);
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand layout = generatorFor(call, owner, ranks + sends);
  std::ranges::shuffle(order, layout);
  for (int peer : order) {
    table.counts[peer] =
        sends ? countBetween(owner, peer) : countBetween(peer, owner);
    table.offsets[peer] = table.elements + layout() % 3;
    table.elements = table.offsets[peer] + table.counts[peer];
  }
  return table;
}

void CheckedCall::layOutUneven() {
  sent = tableOf(rank, true);
  received = tableOf(rank, false);
  first = {std::max(sent.elements, inPlace ? received.elements : 0) *
               elementBytes,
           skew(0), workspace};
  if (!inPlace)
    second = {received.elements * elementBytes, skew(1), workspace};
  auto ownBlock = [&](const Table &other) {
    return inPlace && !other.offsets.empty()
               ? other.offsets[rank] * elementBytes
               : 0;
  };
  inputAt = ownBlock(received);
  outputAt = ownBlock(sent);
  input = first.data() + inputAt;
  output = (inPlace ? first : second).data() + outputAt;
}

void CheckedCall::fillUneven(const Patterns &patterns, uint64_t from) {
  const CollectiveTraits &traits = traitsOf(call.collective);
  // Displacements differ between ranks, so the pattern goes by the receiver.
  auto startFor = [&](int receiver) {
    return from + (isPerRank(traits.input) ? receiver * (call.count + 1) : 0);
  };
  if (!isPerRank(traits.input))
    first.fill(patterns.inputs[rank], from, inputAt,
               sent.elements * elementBytes);
  for (int peer = 0; peer < std::ssize(sent.counts); ++peer)
    first.fill(patterns.inputs[rank], startFor(peer),
               sent.offsets[peer] * elementBytes,
               sent.counts[peer] * elementBytes);

  GuardedBuffer &result = inPlace ? first : second;
  if (!isPerRank(traits.output))
    result.expect(traits.reduces ? *patterns.reduced
                                 : patterns.inputs[call.root],
                  startFor(rank), outputAt, received.elements * elementBytes);
  for (int peer = 0; peer < std::ssize(received.counts); ++peer)
    result.expect(patterns.inputs[peer], startFor(rank),
                  received.offsets[peer] * elementBytes,
                  received.counts[peer] * elementBytes);
}

cccResult_t CheckedCall::issue(cccComm_t comm) {
  cccDataType_t type = toApi(call.type);
  ScopedOperator op({call.type, call.op}, factorOf(call.type, rank), comm);
  cccStream_t stream = streamOf(workspace);
  switch (call.collective) {
  case Collective::AllReduce:
    return cccAllReduce(input, output, call.count, type, op, comm, stream);
  case Collective::Reduce:
    return cccReduce(input, output, call.count, type, op, call.root, comm,
                     stream);
  case Collective::Broadcast:
    return cccBroadcast(input, output, call.count, type, call.root, comm,
                        stream);
  case Collective::AllGather:
    return cccAllGather(input, output, call.count, type, comm, stream);
  case Collective::ReduceScatter:
    return cccReduceScatter(input, output, call.count, type, op, comm, stream);
  case Collective::AllToAll:
    return cccAlltoAll(input, output, call.count, type, comm, stream);
  case Collective::AllToAllV:
    return cccAlltoAllv(input, sent.counts.data(), sent.offsets.data(), output,
                        received.counts.data(), received.offsets.data(), type,
                        comm, stream);
  case Collective::Barrier:
    return cccBarrier(comm, stream);
  case Collective::Gather:
    return cccGather(input, output, call.count, type, call.root, comm, stream);
  case Collective::Scatter:
    return cccScatter(input, output, call.count, type, call.root, comm, stream);
  case Collective::AllGatherV:
    return cccAllGatherv(input, sent.elements, output, received.counts.data(),
                         received.offsets.data(), type, comm, stream);
  case Collective::ReduceScatterV:
    return cccReduceScatterv(input, sent.counts.data(), sent.offsets.data(),
                             output, received.elements, type, op, comm, stream);
  case Collective::GatherV:
    return cccGatherv(input, sent.elements, output, received.counts.data(),
                      received.offsets.data(), type, call.root, comm, stream);
  case Collective::ScatterV:
    return cccScatterv(input, sent.counts.data(), sent.offsets.data(), output,
                       received.elements, type, call.root, comm, stream);
  }
  return cccInternalError;
}

testing::AssertionResult CheckedCall::verify() const {
  for (const GuardedBuffer *buffer : {&first, &second})
    if (testing::AssertionResult result = buffer->verify(); !result)
      return result << " in the " << (buffer == &first ? "first" : "second")
                    << " buffer of rank " << rank << " of " << ranks << ": "
                    << call.str();
  return testing::AssertionSuccess();
}

bool CheckedCall::guardsAreIntact() const {
  return first.guardsAreIntact() && second.guardsAreIntact();
}

testing::AssertionResult runs(Comm &comm, const Case &call) {
  CheckedCall checked(call, comm);
  testing::AssertionResult result = succeeds(checked.issue(comm));
  if (result && comm.workspace)
    result = comm.finishes();
  if (!result)
    return result << "\non rank " << comm.rank << " of " << comm.ranks << ": "
                  << call.str();
  return checked.verify();
}

std::vector<Case> awkwardCases(Collective collective, int ranks) {
  std::vector<Case> cases;
  std::minstd_rand random(ranks);
  auto add = [&](auto countFor) {
    for (Placement placement : kPlacements) {
      auto [type, op] = pickReduction(random);
      cases.push_back({collective, countFor(traitsOf(type).bytes), type, op,
                       static_cast<int>(random() % ranks), placement,
                       cases.size()});
    }
  };
  auto addAround = [&](uint64_t bytes) {
    for (int64_t beyond : {-1, 0, 1})
      if (!isQuick() || beyond == 1)
        add([&](uint64_t element) { return bytes / element + beyond; });
  };
  for (uint64_t count : {0, 1, 2, 3, 13, 97, 1021})
    add([&](uint64_t) { return count; });
  // Schedules may cut a single block into a part for each rank.
  const CollectiveTraits &traits = traitsOf(collective);
  uint64_t parts =
      isPerRank(traits.input) || isPerRank(traits.output) ? 1 : ranks;
  // A slot's first line, a line, two lines of `ll`, the longest `ll` message
  // that is selected and that fits, the shortest sliced one, and a slot.
  for (uint64_t bytes : {40, 64, 96, 512, 2048, 16384, 32768}) {
    addAround(bytes);
    if (parts > 1)
      addAround(bytes * parts);
  }
  add([&](uint64_t element) { return parts * 131072 / element; });
  add([&](uint64_t element) { return parts * 300000 / element + 7; });
  return cases;
}

} // namespace ccc::test
