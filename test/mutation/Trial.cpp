#include "test/mutation/Trial.h"

#include "format/Text.h"

#include <ccc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <random>
#include <span>
#include <thread>

namespace ccc::test {
namespace {

/// For each chunk. They select each tuning, and the last takes three tiles.
constexpr std::array<size_t, 4> kCounts = {1, 67, 1501, 70001};
constexpr size_t kLongestBuffer = kCounts.back() * kMostRanks;

enum class Placement : uint8_t { OutOfPlace, InPlace, Mixed };

/// From 1 to 2, with all their bits, so that a missing input shows in an
/// average and a different order shows in its last bits.
const std::vector<float> &inputOf(size_t rank) {
  static const auto kInputs = [] {
    std::array<std::vector<float>, kMostRanks> inputs;
    for (unsigned seed = 0; std::vector<float> &input : inputs) {
      std::mt19937 random(seed++);
      input.resize(kLongestBuffer);
      for (float &element : input)
        element = 1 + static_cast<float>(random() >> 9) / (1 << 23);
    }
    return inputs;
  }();
  return kInputs[rank];
}

struct Call {
  /// In a block.
  size_t count = 0;
  uint32_t root = 0;
  Placement placement = Placement::OutOfPlace;
};

/// What one rank saw.
struct Record {
  std::string failure;
  /// Of all its outputs.
  uint64_t digest = 0;
};

class Rank {
public:
  Rank(const Program &program, uint32_t ranks, uint32_t rank, cccComm_t comm,
       std::atomic<uint32_t> &arrivals)
      : program(program), traits(traitsOf(program.collective)), ranks(ranks),
        rank(rank), comm(comm), arrivals(arrivals) {}

  /// A rank whose result is wrong goes on, so that its peers can.
  Record run() {
    for (size_t count : kCounts)
      for (Placement placement :
           {Placement::OutOfPlace, Placement::InPlace, Placement::Mixed}) {
        bool oneBlock = !isPerRank(traits.input) && !isPerRank(traits.output);
        call = {oneBlock && count > 1 ? count * ranks - 2 : count,
                calls++ % ranks, placement};
        if (program.collective == Collective::Barrier)
          tryBarrier();
        else
          tryCall();
      }
    cccCallInfo_t info{.size = sizeof(info)};
    if (succeeds(cccCommGetLastCall(comm, &info)) &&
        info.schedule != program.name)
      fail(concat("ran ", info.schedule, " instead"));
    return record;
  }

private:
  void fail(const std::string &what) {
    if (record.failure.empty())
      record.failure =
          concat("rank ", rank, ", count ", call.count, ", root ", call.root,
                 ", placement ", static_cast<int>(call.placement), ": ", what);
  }

  bool succeeds(cccResult_t result) {
    if (result != cccSuccess)
      fail(cccGetLastError(comm));
    return result == cccSuccess;
  }

  void tryBarrier() {
    if (rank == call.root)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    // Relaxed: the barrier under test is what must order the two.
    arrivals.fetch_add(1, std::memory_order_relaxed);
    if (succeeds(cccBarrier(comm, nullptr)) &&
        arrivals.load(std::memory_order_relaxed) < calls * ranks)
      fail("left the barrier early");
  }

  void expectCopy(std::span<const float> output, size_t from, size_t offset) {
    if (!std::ranges::equal(
            output, std::span(inputOf(from)).subspan(offset, output.size())))
      fail(concat("the block from rank ", from, " is wrong"));
  }

  void expectAverage(std::span<const float> output, size_t offset) {
    std::vector<float> sums(output.size());
    for (uint32_t from = 0; from < ranks; ++from)
      std::ranges::transform(sums, std::span(inputOf(from)).subspan(offset),
                             sums.begin(), std::plus());
    if (!std::ranges::equal(output, sums, [this](float found, float sum) {
          return std::abs(found * static_cast<float>(ranks) - sum) < 1e-4F;
        }))
      fail("the average is wrong");
    for (float element : output)
      record.digest = record.digest * 31 + std::bit_cast<uint32_t>(element);
  }

  cccResult_t invoke(const float *in, float *out) const {
    auto root = static_cast<int>(call.root);
    size_t count = call.count, own = sent[rank];
    switch (program.collective) {
    case Collective::AllReduce:
      return cccAllReduce(in, out, count, cccFloat, cccAvg, comm, nullptr);
    case Collective::Reduce:
      return cccReduce(in, out, count, cccFloat, cccAvg, root, comm, nullptr);
    case Collective::ReduceScatter:
      return cccReduceScatter(in, out, count, cccFloat, cccAvg, comm, nullptr);
    case Collective::Broadcast:
      return cccBroadcast(in, out, count, cccFloat, root, comm, nullptr);
    case Collective::AllGather:
      return cccAllGather(in, out, count, cccFloat, comm, nullptr);
    case Collective::Gather:
      return cccGather(in, out, count, cccFloat, root, comm, nullptr);
    case Collective::Scatter:
      return cccScatter(in, out, count, cccFloat, root, comm, nullptr);
    case Collective::AllGatherV:
      return cccAllGatherv(in, own, out, received.data(), offsets.data(),
                           cccFloat, comm, nullptr);
    case Collective::ReduceScatterV:
      return cccReduceScatterv(in, sent.data(), offsets.data(), out, own,
                               cccFloat, cccAvg, comm, nullptr);
    case Collective::GatherV:
      return cccGatherv(in, own, out, received.data(), offsets.data(), cccFloat,
                        root, comm, nullptr);
    case Collective::ScatterV:
      return cccScatterv(in, sent.data(), offsets.data(), out, own, cccFloat,
                         root, comm, nullptr);
    case Collective::AllToAllV:
      return cccAlltoAllv(in, sent.data(), offsets.data(), out, received.data(),
                          offsets.data(), cccFloat, comm, nullptr);
    default:
      return cccAlltoAll(in, out, count, cccFloat, comm, nullptr);
    }
  }

  /// In a v-form, empty, short and full blocks, in a pattern that changes with
  /// each call.
  size_t countBetween(size_t sender, size_t receiver) const {
    if (!traits.uneven)
      return call.count;
    std::array<size_t, 4> counts = {call.count, 0, call.count / 2, 1};
    return counts[((isPerRank(traits.output) ? sender * 3 : 0) +
                   (isPerRank(traits.input) ? receiver * 5 : 0) + calls) %
                  counts.size()];
  }

  void tryCall() {
    for (size_t peer = 0; peer < ranks; ++peer) {
      sent[peer] = countBetween(rank, peer);
      received[peer] = countBetween(peer, rank);
      offsets[peer] = peer * call.count;
    }
    size_t inputCount = call.count * blockCount(traits.input, ranks);
    size_t outputCount = call.count * blockCount(traits.output, ranks);
    size_t own = rank * call.count;
    bool inPlace = !traits.pairsDiffer() &&
                   (call.placement == Placement::InPlace ||
                    (call.placement == Placement::Mixed && rank % 2 == 0));
    memory.assign(inputCount + outputCount, NAN);
    std::span in(memory.data() +
                     (inPlace && inputCount < outputCount ? own : 0),
                 inputCount);
    std::span out(memory.data() + (!inPlace                   ? inputCount
                                   : outputCount < inputCount ? own
                                                              : 0),
                  outputCount);
    if (!isAtRoot(traits.input) || rank == call.root)
      std::copy_n(inputOf(rank).begin(), inputCount, in.begin());
    if (!succeeds(invoke(in.data(), out.data())) ||
        (isAtRoot(traits.output) && rank != call.root))
      return;

    size_t offset = isPerRank(traits.input) ? own : 0;
    if (traits.reduces)
      expectAverage(out.first(sent[rank]), offset);
    else if (isAtRoot(traits.input))
      expectCopy(out.first(sent[rank]), call.root, offset);
    else
      for (size_t from = 0; from < ranks; ++from)
        expectCopy(out.subspan(offsets[from], received[from]), from, offset);
  }

  const Program &program;
  const CollectiveTraits &traits;
  uint32_t ranks, rank;
  cccComm_t comm;
  std::atomic<uint32_t> &arrivals;
  Call call;
  uint32_t calls = 0;
  std::array<size_t, kMostRanks> sent{}, received{}, offsets{};
  std::vector<float> memory;
  Record record;
};

} // namespace

std::string runTrial(const std::string &bundle, const Program &program,
                     uint32_t ranks) {
  cccUniqueId id;
  if (cccGetUniqueId(&id) != cccSuccess)
    return cccGetLastError(nullptr);
  cccConfig_t config = CCC_CONFIG_INITIALIZER;
  config.bundles = bundle.c_str();
  config.schedule = program.name.c_str();
  config.timeoutSeconds = 30;

  std::vector<Record> records(ranks);
  std::atomic<uint32_t> arrivals = 0;
  auto runRank = [&](uint32_t rank) {
    cccComm_t comm = nullptr;
    if (cccCommInitRankConfig(&comm, static_cast<int>(ranks), id,
                              static_cast<int>(rank), &config) != cccSuccess) {
      records[rank].failure = cccGetLastError(nullptr);
      return;
    }
    records[rank] = Rank(program, ranks, rank, comm, arrivals).run();
    if (cccCommDestroy(comm) != cccSuccess && records[rank].failure.empty())
      records[rank].failure = cccGetLastError(nullptr);
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(ranks);
    for (uint32_t rank = 0; rank < ranks; ++rank)
      threads.emplace_back(runRank, rank);
  }

  for (const Record &record : records)
    if (!record.failure.empty())
      return record.failure;
  for (const Record &record : records)
    if (program.collective == Collective::AllReduce &&
        record.digest != records[0].digest)
      return "the ranks' outputs differ in their bits";
  return {};
}

} // namespace ccc::test
