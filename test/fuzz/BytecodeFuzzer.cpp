// The bytecode's verifier, and all that trusts it: the planner's machine and
// the prover. An input is a Preamble, and then a bundle's bytecode section.

#include "format/Bundle.h"
#include "format/Opcodes.h"
#include "format/bundle/Bytes.h"
#include "format/bundle/Sections.h"
#include "format/planner/Planner.h"
#include "format/prover/Prover.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "test/fuzz/Target.h"

#include <algorithm>
#include <numeric>

namespace ccc::fuzz {
namespace {

/// What the manifest and the call would say. Each number wraps into its range.
struct Preamble {
  enum Flag : uint8_t { InPlace = 1, Reversed = 2, Proxy = 4, Unmended = 8 };

  uint8_t flags = 0, collective = 0;
  uint8_t ranks = 0, nodes = 0, root = 0;
  uint8_t protocol = 0, slices = 0, channels = 0;
  std::array<int8_t, 4> parameters{};
  /// Where a `requires` clause starts, or 0.
  uint16_t condition = 0;
  /// The built-in schedule that a proxy program is checked against.
  uint16_t planner = 0;
};

const std::vector<Schedule> &builtinSchedules() {
  static const Bundle kBuiltin = decodeForHost(builtinBundleBytes()).value();
  return kBuiltin.schedules;
}

Shape shapeOf(const Preamble &preamble) {
  Shape shape{.ranks = 1U + preamble.ranks % 6};
  if (kCollectives[preamble.collective % kCollectives.size()].rooted())
    shape.root = preamble.root % shape.ranks;
  shape.tuning = {
      static_cast<Protocol>(preamble.protocol % kProtocolNames.size()),
      1U + preamble.slices % 3, 1U + preamble.channels % 2};
  shape.withinNode |= setOf(shape.tuning.protocol);
  if (uint32_t nodes = 1 + preamble.nodes % shape.ranks; nodes > 1)
    for (uint32_t rank = 0; rank < shape.ranks; ++rank)
      shape.nodeOf.push_back(nodeInBlocks(rank, shape.ranks, nodes));
  if (preamble.flags & Preamble::Reversed) {
    shape.order.resize(shape.ranks);
    std::iota(shape.order.rbegin(), shape.order.rend(), 0);
  }
  return shape;
}

/// Few random instructions would get past the verifier.
void mend(Instruction &instruction, uint32_t registers) {
  instruction.opcode %= kOpcodes.size();
  const OpcodeTraits &traits = kOpcodes[instruction.opcode];
  bool isCall = static_cast<Opcode>(instruction.opcode) == Opcode::Call;
  uint32_t used = traits.registers + isCall;
  for (uint32_t i = 0;
       uint16_t *field : {&instruction.a, &instruction.b, &instruction.c})
    *field = i++ < used ? *field % registers : 0;
  if (traits.immediate == Immediate::Unused)
    instruction.immediate = 0;
  instruction.site = 0;
}

void requireWellFormed(const Plan &plan, const Program &program,
                       const Shape &shape, uint32_t rank) {
  for (const LinkEnd &link : plan.links)
    require(link.peer < shape.ranks && link.peer != rank, "a peer that exists");
  for (const Row &row : plan.rows) {
    require(row.site < program.sites.size() &&
                row.sources.end() <= plan.operands.size() &&
                row.destinations.end() <= plan.operands.size() &&
                row.after.end() <= plan.after.size() &&
                (row.guard == kNone || row.guard < plan.guards.size()),
            "a row's indices to be in range");
    for (Range operands : {row.sources, row.destinations})
      for (const Operand &operand : operands.of(plan.operands)) {
        uint64_t width = 0;
        for (const Run &run : operand.runs.of(plan.runs))
          width += run.count;
        require(operand.isLink() ? operand.link < plan.links.size()
                                 : width == row.width,
                "an operand to be a link, or as wide as its row");
      }
  }
  const CollectiveTraits &traits = traitsOf(program.collective);
  const std::array<uint64_t, 3> chunks = {
      uint64_t{plan.parts} * blockCount(traits.input, shape.ranks),
      uint64_t{plan.parts} * blockCount(traits.output, shape.ranks),
      plan.scratchExtents.size()};
  for (const Run &run : plan.runs)
    require(uint64_t{run.first} + run.count <=
                chunks[static_cast<size_t>(run.buffer)],
            "chunks to lie within their buffer");
}

std::string seedOf(Program program, Preamble preamble) {
  for (size_t i = 0; i < program.parameters.size(); ++i)
    preamble.parameters.at(i) = static_cast<int8_t>(
        std::min<int64_t>(program.parameters[i].defaultValue, 2));
  preamble.collective = static_cast<uint8_t>(program.collective);
  preamble.flags |= program.worksInPlace ? Preamble::InPlace : 0;
  preamble.condition = program.requirement ? program.requirement->entry : 0;
  // Mutations should fall on the code.
  program.sites.resize(1);
  for (Instruction &instruction : program.code)
    instruction.site = 0;
  for (std::string &name : program.names)
    name.resize(1);
  bundle::ByteWriter out;
  out.fixed(preamble);
  out.raw(bundle::encodeBytecode(program));
  return out.take();
}

} // namespace

std::vector<std::string> makeSeeds() {
  std::vector<std::string> seeds;
  for (uint8_t turn = 0; const Schedule &schedule : builtinSchedules()) {
    uint16_t index = turn++;
    Preamble preamble{.ranks = static_cast<uint8_t>(1 + turn % 3),
                      .nodes = schedule.program.usesNodes,
                      .root = turn,
                      .protocol = turn};
    seeds.push_back(seedOf(schedule.program, preamble));
    if (schedule.proxy && turn % 4 == 0)
      seeds.push_back(seedOf(*schedule.proxy, {.flags = Preamble::Proxy,
                                               .ranks = 3,
                                               .nodes = 1,
                                               .planner = index}));
  }
  return seeds;
}

bool feed(std::string_view input) {
  if (input.size() < sizeof(Preamble))
    return false;
  auto preamble = bundle::ByteReader(input).fixed<Preamble>();
  Program program{
      .name = "fuzzed",
      .collective =
          kCollectives[preamble.collective % kCollectives.size()].collective,
      .worksInPlace = (preamble.flags & Preamble::InPlace) != 0};
  for (int8_t value : preamble.parameters)
    program.parameters.push_back({"parameter", value});
  const Program &planner =
      builtinSchedules()[preamble.planner % builtinSchedules().size()].program;
  if (preamble.flags & Preamble::Proxy) {
    program.collective = planner.collective;
    program.parameters = planner.parameters;
    preamble.collective = static_cast<uint8_t>(planner.collective);
  }
  if (preamble.condition)
    program.requirement = program.preference = {preamble.condition, "clause"};
  if (!bundle::decodeBytecode(input.substr(sizeof preamble), program))
    return false;
  if (!(preamble.flags & Preamble::Unmended) && program.registers > 0)
    for (Instruction &instruction : program.code)
      mend(instruction, program.registers);
  if (!verify(program))
    return false;

  Shape shape = shapeOf(preamble);
  if (!applies(program, shape).value_or(false) ||
      !prefers(program, shape, UINT64_MAX))
    return false;
  uint32_t rank = preamble.root % shape.ranks;
  if (preamble.flags & Preamble::Proxy)
    return applies(planner, shape).value_or(false) &&
           prove(planner, program, shape);
  auto plan = makePlan(program, shape, rank, shape.tuning.channels - 1);
  if (!plan)
    return false;
  requireWellFormed(*plan, program, shape, rank);
  // A larger one takes seconds under the sanitizers, and shows nothing new.
  if (plan->rows.size() > 2000 || plan->parts > 2000)
    return false;
  auto proof = prove(program, shape);
  require(proof || !proof.error().diagnostic.message.empty(),
          "a refutation to give its cause");
  if (proof && shape.tuning.protocol == Protocol::Direct)
    proveLending(program, shape);
  return proof.has_value();
}

} // namespace ccc::fuzz
