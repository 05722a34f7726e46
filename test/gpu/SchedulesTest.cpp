// That kernels compute what rows mean: every schedule, the representative ones
// on every protocol, every type and operator, and the straight-line kernels.

#include "format/kernel/Launch.h"
#include "format/planner/Planner.h"
#include "test/codegen/Reference.h"
#include "test/gpu/TestDriver.h"
#include "test/runtime/Builtin.h"

#include <cstring>
#include <random>

namespace ccc::test {
namespace {

/// `turn` picks the slices and the channels.
void runCases(const Program &program, Scenario scenario, int ranks,
              size_t turn) {
  constexpr std::array<std::pair<int, int>, 4> kTunings = {
      {{1, 1}, {2, 1}, {1, 2}, {3, 2}}};
  std::tie(scenario.slices, scenario.channels) =
      kTunings[turn % (ranks > 4 ? 3 : 4)];
  scenario.registered = scenario.protocol == "direct";
  onGpu(ranks, scenario, [&](GpuComm &comm) {
    for (const Case &call : casesFor(program.collective, ranks, scenario))
      ASSERT_TRUE(runs(comm, call));
    cccCallInfo_t info = comm.lastCall();
    EXPECT_EQ(info.schedule, program.name);
    EXPECT_EQ(info.protocol, scenario.protocol);
    EXPECT_EQ(info.slices, scenario.slices);
    EXPECT_EQ(info.channels, scenario.channels);
  });
}

/// Five rank counts, each with a tuning of its own. Which goes with which turns
/// with `turn`, so that the protocols together meet most pairs.
void sweep(const Program &program, Scenario scenario, size_t turn) {
  scenario.schedule = program.name;
  std::vector<int> counts;
  for (uint32_t ranks : {1, 2, 3, 4, 8})
    if (applies(program, {.ranks = ranks}).value())
      counts.push_back(ranks);
  ASSERT_FALSE(counts.empty());
  if (isThin())
    counts = {counts[counts.size() - 1 -
                     (turn + program.name.size()) % 4 % counts.size()]};
  for (int ranks : counts)
    runCases(program, scenario, ranks, turn + ranks);
}

class EveryBuiltin : public testing::TestWithParam<const Program *> {};

// The protocol and the tuning turn from schedule to schedule.
TEST_P(EveryBuiltin, RunsInSeveralRounds) {
  const Program &program = *GetParam();
  std::vector<const Program *> programs = builtinPrograms();
  size_t turn = std::ranges::find(programs, &program) - programs.begin();
  std::vector<std::string> all = protocols();
  runCases(program,
           {.schedule = narrowed(program), .protocol = all[turn % all.size()]},
           isThin() ? 4 : 6, turn / all.size());
}
INSTANTIATE_TEST_SUITE_P(, EveryBuiltin, testing::ValuesIn(builtinPrograms()),
                         nameOf);

std::vector<std::string> representativeNames() {
  std::vector<std::string> names;
  for (const Program *program : representativePrograms())
    names.push_back(program->name);
  return names;
}

const Program &programOf(const Bundle &bundle, const std::string &name) {
  for (const Schedule &schedule : bundle.schedules)
    if (schedule.program.name == name)
      return schedule.program;
  throw std::runtime_error("the bundle has no " + name);
}

/// A schedule's name, and a protocol's.
using Pairing = std::tuple<std::string, std::string>;

class Pairs : public testing::TestWithParam<Pairing> {
protected:
  static void sweepIn(const Bundle &bundle, const std::string &path) {
    auto [name, protocol] = GetParam();
    sweep(programOf(bundle, name), {.bundles = path, .protocol = protocol},
          static_cast<size_t>(parseProtocol(protocol).value()));
  }
};

std::string nameOfPair(const testing::TestParamInfo<Pairing> &info) {
  return concat(std::get<0>(info.param), '_', std::get<1>(info.param));
}

class Builtin : public Pairs {};
TEST_P(Builtin, Runs) { sweepIn(builtinBundle(), ""); }
INSTANTIATE_TEST_SUITE_P(
    , Builtin,
    testing::Combine(testing::ValuesIn(representativeNames()),
                     testing::ValuesIn(protocols())),
    nameOfPair);

class User : public Pairs {};
TEST_P(User, Runs) {
  static const Bundle kBundle = readBundle(hostOnlyBundle()).value();
  sweepIn(kBundle, userBundle());
}
INSTANTIATE_TEST_SUITE_P(
    , User,
    testing::Combine(testing::Values("guarded", "overwriting", "staged",
                                     "guarded_alltoallv", "handing_allreduce",
                                     "two_sums_allreduce", "relayed_allreduce",
                                     "doubling_allreduce"),
                     testing::ValuesIn(protocols())),
    nameOfPair);

// Schedules share links, so what one call leaves in them meets the next.
TEST(Unforced, CallsFollowEachOtherInAnyOrder) {
  for (bool registered : {false, true}) {
    int ranks = registered ? 3 : 4;
    std::vector<Case> cases;
    for (const CollectiveTraits &traits : kCollectives)
      std::ranges::copy(casesFor(traits.collective, ranks, {.slices = 4}),
                        std::back_inserter(cases));
    std::ranges::shuffle(cases, std::mt19937(ranks));
    onGpu(ranks, {.registered = registered}, [&](GpuComm &comm) {
      for (const Case &call : cases)
        ASSERT_TRUE(runs(comm, call));
    });
  }
}

TEST(Unforced, CallsRunOnBlocksAsLargeAsAGpus) {
  CCC_NEEDS_EMULATOR("have smaller blocks");
  // A sanitizer takes much memory for each of the emulator's fibers.
  uint32_t threads = kernel::kMostThreads / (isQuick() ? 2 : 1);
  ScopedVariable knob("CCC_EMULATOR_THREADS", concat(threads));
  std::vector<int> statuses = inNewProcesses(1, [&](int, const cccUniqueId &) {
    ASSERT_EQ(gpu()->info().threads, threads);
    for (const std::string &protocol : protocols())
      onGpu(isThin() ? 3 : 5,
            {.protocol = protocol, .channels = 1, .registered = true},
            [](GpuComm &comm) {
              for (Collective collective :
                   {Collective::AllReduce, Collective::AllToAll})
                for (uint64_t count : {33, 5004})
                  ASSERT_TRUE(runs(comm, {.collective = collective,
                                          .count = count,
                                          .alignedRanks = 0b10101}));
            });
  });
  EXPECT_THAT(statuses, testing::Each(0));
}

TEST(Barrier, HoldsEveryStreamUntilTheLastArrives) {
  onGpu(3, [](GpuComm &comm) {
    for (int late = 0; late < comm.ranks; ++late) {
      if (comm.rank != late) {
        ASSERT_TRUE(succeeds(cccBarrier(comm, comm.space.stream())));
        EXPECT_FALSE(comm.space.isIdle());
      }
      comm.meet();
      if (comm.rank == late)
        ASSERT_TRUE(succeeds(cccBarrier(comm, comm.space.stream())));
      ASSERT_TRUE(comm.finishes());
    }
  });
}

/// Each rank's elements, and what one row makes of them in the order of ranks.
/// It starts with every pair of special values, and goes on with random bits.
struct Operands {
  Operands(ElementType type, Operator op, int ranks, size_t count)
      : type(type), op(op), inputs(ranks) {
    std::vector<uint64_t> special = specialValues(type), tuple(ranks);
    size_t width = traitsOf(type).bytes, n = special.size();
    std::mt19937_64 random(count);
    auto append = [&](std::vector<std::byte> &bytes, uint64_t bits) {
      bytes.resize(bytes.size() + width);
      std::memcpy(&bytes[bytes.size() - width], &bits, width);
    };
    size_t firstPair = random();
    for (size_t i = 0; i < count; ++i) {
      size_t pair = (firstPair % (n * n) + i) % (n * n);
      for (int rank = 0; rank < ranks; ++rank) {
        size_t choice = rank == 0 ? pair % n : rank == 1 ? pair / n : random();
        tuple[rank] =
            i < n * n ? special[choice % n] : random() >> (64 - 8 * width);
        append(inputs[rank], tuple[rank]);
        if (op == Operator::PreMulSum)
          tuple[rank] = reduceElement(type, Operator::Product,
                                      std::array{tuple[rank], factor(rank)}, 1);
      }
      append(reduced, reduceElement(type, op, tuple, ranks));
    }
  }

  /// Its products round, or wrap.
  uint64_t factor(int rank) const {
    return traitsOf(type).isInteger() ? 77 + rank
                                      : encodeFloat(type, 0.7 * (rank + 1));
  }

  /// Reduces them in place, `skew` elements past an aligned address.
  testing::AssertionResult match(GpuComm &comm, size_t skew) const {
    size_t width = traitsOf(type).bytes, count = reduced.size() / width;
    std::shared_ptr<std::byte> memory =
        comm.space.allocate((skew + count) * width);
    std::byte *data = memory.get() + skew * width;
    comm.space.upload(data, inputs[comm.rank]);
    testing::AssertionResult result = succeeds(
        cccAllReduce(data, data, count, toApi(type),
                     ScopedOperator({type, op}, {factor(comm.rank)}, comm),
                     comm, comm.space.stream()));
    if (result)
      result = comm.finishes();
    if (!result)
      return result;
    std::vector<std::byte> found(reduced.size());
    comm.space.download(found, data);
    if (found == reduced)
      return result;
    size_t at = (std::ranges::mismatch(found, reduced).in1 - found.begin()) /
                width * width;
    auto bitsOf = [&](const std::vector<std::byte> &bytes) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], width);
      return testing::Message() << " 0x" << std::hex << bits;
    };
    result = testing::AssertionFailure();
    result << "element " << at / width << " of " << count << ", skew " << skew
           << ": the " << traitsOf(type).name << ' ' << ccc::nameOf(op)
           << " of";
    for (const std::vector<std::byte> &input : inputs)
      result << bitsOf(input);
    return result << " is" << bitsOf(found) << ", not" << bitsOf(reduced);
  }

  ElementType type;
  Operator op;
  std::vector<std::vector<std::byte>> inputs;
  std::vector<std::byte> reduced;
};

/// The parameter is a protocol. Short messages take a kernel's narrow loop, and
/// long, aligned ones its unrolled loop.
class Arithmetic : public testing::TestWithParam<std::string> {};

TEST_P(Arithmetic, GivesTheBitsOfTheReference) {
  bool isLong = GetParam() == "simple" || !isThin();
  int ranks = GetParam() == "ll" ? 2 : 3;
  size_t unrolledBytes = size_t{gpu()->info().threads} * kernel::kPackBytes * 9;
  std::vector<Operands> cases;
  for (auto [type, op] : portableReductions()) {
    size_t special = specialValues(type).size(), pairs = special * special;
    // No unrolled loop has these, so one length will do.
    bool isRare = traitsOf(type).isInteger() && op > Operator::Average;
    cases.emplace_back(type, op, ranks,
                       isRare ? pairs + 1 : 37 + 2 * static_cast<size_t>(op));
    if (isLong && !isRare)
      cases.emplace_back(
          type, op, ranks,
          std::max(pairs + 501, unrolledBytes / traitsOf(type).bytes));
  }
  Scenario scenario{.schedule = "one_shot",
                    .protocol = GetParam(),
                    .slices = 1,
                    .channels = 1,
                    .registered = GetParam() == "direct"};
  onGpu(ranks, scenario, [&](GpuComm &comm) {
    // The last rank's pointers are not aligned, unless all ranks read them.
    size_t skew = comm.rank + 1 == ranks && !scenario.registered;
    for (const Operands &operands : cases)
      ASSERT_TRUE(operands.match(comm, skew));
  });
}

INSTANTIATE_TEST_SUITE_P(, Arithmetic, testing::ValuesIn(protocols()),
                         [](const auto &info) { return info.param; });

constexpr std::array kStraightTypes = {ElementType::F32, ElementType::F16,
                                       ElementType::BF16};

/// The parameter is the number of ranks.
class Straight : public testing::TestWithParam<int> {
protected:
  /// Runs `body` for each built-in schedule that has such a kernel.
  static void onEach(const GpuBody &body) {
    bool ran = false;
    for (const Schedule &schedule : builtinBundle().schedules)
      for (const StraightKernel &kernel : schedule.straightKernels)
        if (static_cast<int>(kernel.ranks) == GetParam()) {
          ran = true;
          onGpu(GetParam(), {schedule.program.name, "", "ll", 1, 1}, body);
        }
    EXPECT_TRUE(ran) << "the built-in bundle has no such kernel";
  }
};

TEST_P(Straight, RunsShortAlignedSums) {
  onEach([](GpuComm &comm) {
    uint64_t seed = 0;
    for (ElementType type : kStraightTypes)
      for (uint64_t bytes : {16, 48, 528, 1024}) {
        ++seed;
        ASSERT_TRUE(runs(comm, {.count = bytes / traitsOf(type).bytes,
                                .type = type,
                                .placement = kPlacements[seed % 3],
                                .seed = seed,
                                .alignedRanks = kAllRanks}));
        EXPECT_STREQ(comm.lastCall().kernel, "straight") << bytes;
      }
  });
}

TEST_P(Straight, TalksToARankThatRunsTheGeneralKernel) {
  onEach([](GpuComm &comm) {
    for (int odd = 0; odd < comm.ranks; ++odd) {
      // The seed keeps the odd rank off a multiple of 16 bytes.
      ASSERT_TRUE(runs(comm, {.count = 256,
                              .seed = odd % 4 == 0 ? 1U : 0U,
                              .alignedRanks = ~(uint64_t{1} << odd)}));
      EXPECT_STREQ(comm.lastCall().kernel,
                   comm.rank == odd ? "general" : "straight");
    }
  });
}

TEST_P(Straight, LeavesOtherCallsToTheGeneralKernel) {
  onEach([](GpuComm &comm) {
    for (Case call : {Case{.count = 63}, Case{.count = 64, .op = Operator::Max},
                      Case{.count = 64, .type = ElementType::I32}}) {
      call.alignedRanks = kAllRanks;
      ASSERT_TRUE(runs(comm, call));
      EXPECT_STREQ(comm.lastCall().kernel, "general") << call.str();
    }
  });
}

TEST_P(Straight, IsSelectedForAKibibyte) {
  onGpu(GetParam(), [](GpuComm &comm) {
    ASSERT_TRUE(runs(comm, {.count = 256, .alignedRanks = kAllRanks}));
    EXPECT_STREQ(comm.lastCall().kernel, "straight");
  });
}

TEST_P(Straight, GivesTheBitsOfTheReference) {
  std::vector<Operands> cases;
  for (ElementType type : kStraightTypes)
    for (size_t bytes = 1024; bytes > (isThin() ? 992 : 896); bytes -= 16)
      cases.emplace_back(type, Operator::Sum, GetParam(),
                         bytes / traitsOf(type).bytes);
  onGpu(GetParam(), {"one_shot", "", "ll", 1, 1}, [&](GpuComm &comm) {
    for (const Operands &operands : cases) {
      ASSERT_TRUE(operands.match(comm, 0));
      EXPECT_STREQ(comm.lastCall().kernel, "straight");
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, Straight, testing::Values(2, 4, 8),
                         testing::PrintToStringParamName());

TEST(Flags, SurviveTheirWrap) {
  for (const std::string &protocol : protocols())
    for (int bit : {31, 32}) {
      ScopedVariable first("CCC_FIRST_FLAG", concat((uint64_t{1} << bit) - 5));
      Scenario scenario{"one_shot", "", protocol, 1, 1};
      scenario.registered = protocol == "direct";
      onGpu(2, scenario, [](GpuComm &comm) {
        // Long and short by turns, so that old flags stay in the slots.
        for (uint64_t seed = 0; seed < 40; ++seed)
          ASSERT_TRUE(runs(comm, {.count = seed % 3 ? 4U : 256U,
                                  .seed = seed,
                                  .alignedRanks = seed % 4}));
      });
    }
}

/// A broadcast's root changes its data once it has sent to both peers, and only
/// then does the last begin. That one gets the new data if it was lent.
void changeAfterSending(bool registered) {
  Scenario scenario{"knomial", "", "direct", 1, 1};
  scenario.registered = registered;
  onGpu(3, scenario, [&](GpuComm &comm) {
    Case broadcast{.collective = Collective::Broadcast,
                   .count = 100,
                   .placement = Placement::InPlace};
    ASSERT_TRUE(runs(comm, broadcast));
    CheckedCall call(broadcast, comm);
    ASSERT_TRUE(comm.rank == 2 || succeeds(call.issue(comm)));
    EXPECT_TRUE(comm.rank != 1 || call.verify());
    comm.meet();
    if (comm.rank == 0 || (comm.rank == 2 && registered))
      call.refill(1);
    comm.meet();
    ASSERT_TRUE(comm.rank != 2 || succeeds(call.issue(comm)));
    EXPECT_TRUE(call.verify());
  });
}

TEST(Direct, ReadsTheSendersOwnBuffer) {
  if (!gpu()->info().lends)
    GTEST_SKIP() << gpu()->info().name << " cannot lend";
  changeAfterSending(/*registered=*/true);
}

TEST(Direct, CopiesABufferThatIsNotRegistered) {
  changeAfterSending(/*registered=*/false);
}

TEST(WideStep, IsNotHeldUpByOneSlowPeer) {
  for (const char *protocol : {"ll", "simple"})
    onGpu(isThin() ? 4 : 8, {"echoing", userBundle(), protocol, 1, 1},
          [](GpuComm &comm) {
            for (int late = 1; late < comm.ranks; ++late) {
              CheckedCall call({Collective::Broadcast, 100}, comm);
              if (comm.rank != late)
                ASSERT_TRUE(succeeds(call.issue(comm)));
              if (comm.rank != late && comm.rank != 0)
                ASSERT_TRUE(comm.finishes());
              comm.meet();
              if (comm.rank == late)
                ASSERT_TRUE(succeeds(call.issue(comm)));
              ASSERT_TRUE(call.verify());
            }
          });
}

} // namespace
} // namespace ccc::test
