#include "format/planner/Planner.h"
#include "format/Bundle.h"
#include "format/Opcodes.h"
#include "format/prover/Prover.h"
#include "runtime/catalog/BuiltinBundle.h"

#include <gmock/gmock.h>

#include <random>

namespace ccc {
namespace {

using testing::HasSubstr;

const std::vector<Schedule> &builtIn() {
  static const Bundle kBundle = decodeBundle(builtinBundleBytes()).value();
  return kBundle.schedules;
}

const Program &programCalled(std::string_view name) {
  return std::ranges::find(builtIn(), name,
                           [](const Schedule &schedule) {
                             return std::string_view(schedule.program.name);
                           })
      ->program;
}

std::string rowsOf(std::string_view name, const Shape &shape, uint32_t rank,
                   uint32_t channel = 0) {
  return makePlan(programCalled(name), shape, rank, channel).value().str();
}

TEST(Planner, MapsPeersAndBlocksThroughTheTeamsOrder) {
  EXPECT_EQ(rowsOf("ring_allgather", {.ranks = 3, .order = {2, 1, 0}}, 1),
            "lane main\n"
            "  step 0\n"
            "    %in[0] -> %out[1], rank 0 (port 0, simple)\n"
            "  step 1\n"
            "    rank 2 (port 0, simple) -> %out[2], rank 0 (port 0, simple)\n"
            "  step 2\n"
            "    rank 2 (port 0, simple) -> %out[0]\n");
}

TEST(Planner, ChannelsPutATreesRootOnDifferentRanks) {
  Shape shape{.ranks = 4, .tuning = {.channels = 2}};
  for (uint32_t channel : {0, 1})
    for (uint32_t rank = 0; rank < 4; ++rank)
      EXPECT_EQ(rowsOf("tree_allreduce", shape, rank, channel).find("final") !=
                    std::string::npos,
                rank == 2 * channel);
}

TEST(Planner, EachLinkHasItsOwnProtocol) {
  Shape shape{.ranks = 3, .tuning = kLatencyTuning, .nodeOf = {0, 0, 1}};
  EXPECT_THAT(rowsOf("one_shot_allreduce", shape, 0),
              HasSubstr("-> rank 1 (port 0, ll), rank 2 (port 0, simple)"));
}

Shape offering(Protocol protocol, uint32_t ranks) {
  Shape shape{.ranks = ranks, .tuning = {protocol}};
  shape.withinNode |= setOf(protocol);
  return shape;
}

TEST(Planner, GivesDataTheProtocolsOfGpusWhereLinksOfferThem) {
  for (Protocol protocol : {Protocol::LL128, Protocol::Direct}) {
    Shape shape = offering(protocol, 3);
    EXPECT_THAT(rowsOf("dissemination_barrier", shape, 0), HasSubstr(", ll)"));
    shape.nodeOf = {0, 0, 1};
    EXPECT_THAT(rowsOf("one_shot_allreduce", shape, 0),
                HasSubstr(concat("-> rank 1 (port 0, ", nameOf(protocol),
                                 "), rank 2 (port 0, simple)")));
    shape.withinNode = Shape().withinNode;
    EXPECT_THAT(rowsOf("one_shot_allreduce", shape, 0),
                HasSubstr("-> rank 1 (port 0, simple)"));
  }
}

TEST(Planner, LendsTheSourceOfACopyOrAStoredResult) {
  Plan plan = makePlan(programCalled("ring_allreduce"),
                       offering(Protocol::Direct, 3), 0, 0)
                  .value();
  std::vector<std::string> lent;
  for (const Row &row : plan.rows) {
    std::optional<Chunk> chunk = plan.lentChunk(row);
    lent.push_back(chunk ? plan.nameOf(*chunk) : "");
  }
  EXPECT_THAT(lent,
              testing::ElementsAre("%in[2]", "", "%out[0]", "%out[2]", ""));
}

TEST(Lending, IsUnsafeOnlyWhereASentChunkIsOverwrittenWithoutAReply) {
  for (const Schedule &schedule : builtIn())
    for (Tuning tuning :
         {Tuning{Protocol::Direct}, Tuning{Protocol::Direct, 3, 2}})
      for (uint32_t ranks : {2, 5}) {
        const Program &program = schedule.program;
        SCOPED_TRACE(concat(program.name, " on ", ranks));
        Shape shape = offering(Protocol::Direct, ranks);
        shape.tuning = tuning;
        if (!applies(program, shape).value())
          continue;
        ASSERT_TRUE(prove(program, shape));
        Lending lending = proveLending(program, shape);
        bool overwritesOutput = program.name == "recursive_allreduce";
        // Bruck's sends only scratch.
        bool overwritesInput = program.name == "one_shot_allreduce" ||
                               (program.collective == Collective::AllToAll &&
                                program.name != "bruck_alltoall");
        EXPECT_EQ(lending.outOfPlace.has_value(), overwritesOutput);
        EXPECT_EQ(lending.inPlace.has_value(),
                  overwritesOutput || overwritesInput);
      }
}

TEST(Lending, NeedsNoOrderOnLinksThatCopy) {
  EXPECT_FALSE(proveLending(programCalled("one_shot_allreduce"),
                            offering(Protocol::LL128, 3))
                   .inPlace);
}

TEST(Lending, IsUnsafePastALimit) {
  Lending lending = proveLending(programCalled("ring_allreduce"),
                                 offering(Protocol::Direct, 8192));
  for (const auto &verdict : {lending.outOfPlace, lending.inPlace})
    EXPECT_TRUE(verdict && verdict->check == Check::Limit);
}

void damage(Program &program, std::mt19937 &random) {
  Instruction &instruction = program.code[random() % program.code.size()];
  auto reg = static_cast<uint16_t>(random() % (program.registers + 1));
  switch (random() % 6) {
  case 0:
    instruction.opcode = random() % (kOpcodes.size() + 1);
    return;
  case 1:
    instruction.a = reg;
    return;
  case 2:
    (random() % 2 ? instruction.b : instruction.c) = reg;
    return;
  case 3:
    instruction.immediate = random() % 3;
    return;
  case 4:
    std::swap(instruction, program.code[random() % program.code.size()]);
    return;
  default:
    constexpr std::array<int64_t, 5> kAwkward = {0, -1, 3, INT64_MIN,
                                                 INT64_MAX};
    program.constants[random() % program.constants.size()] =
        kAwkward[random() % kAwkward.size()];
  }
}

// What matters is that nothing crashes, here and under the sanitizers. The
// counts show that each layer was reached.
TEST(Planner, DamagedBytecodeIsRefusedOrHarmless) {
  std::mt19937 random(2);
  int refused = 0, faulted = 0, refuted = 0;
  for (int trial = 0; trial < 600; ++trial) {
    Program program = builtIn()[random() % builtIn().size()].program;
    damage(program, random);
    if (!verify(program)) {
      ++refused;
      continue;
    }
    Shape shape{.ranks = 3, .tuning = {Protocol::LL, 2, 2}};
    (void)applies(program, shape);
    if (auto proof = prove(program, shape); !proof)
      ++(proof.error().check == Check::Planning ? faulted : refuted);
  }
  EXPECT_GT(refused, 50);
  EXPECT_GT(faulted, 50);
  EXPECT_GT(refuted, 20);
}

} // namespace
} // namespace ccc
