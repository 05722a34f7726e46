#include "format/planner/Evaluator.h"

#include "format/Limits.h"
#include "format/Opcodes.h"
#include "format/planner/Arithmetic.h"
#include "format/planner/Emitter.h"

#include <algorithm>

namespace ccc::planner {

Evaluator::Evaluator(const Program &program, const Shape &shape, uint32_t rank,
                     uint32_t channel, uint64_t bytes)
    : program(program), shape(shape), rank(rank),
      fuel(limits::fuelFor(shape.ranks, program.code.size()),
           "planner instructions; is a loop too long?"),
      teams(shape, rank, channel, fuel), channel(channel), bytes(bytes),
      arena(inlineStorage.data(), inlineStorage.size()),
      registers(program.registers, &arena), callers(&arena) {}

int64_t Evaluator::input(uint32_t which) const {
  switch (static_cast<PlannerInput>(which)) {
  case PlannerInput::Channel:
    return channel;
  case PlannerInput::Channels:
    return shape.tuning.channels;
  case PlannerInput::Slices:
    return shape.tuning.slices;
  case PlannerInput::Protocol:
    return static_cast<int64_t>(shape.tuning.protocol);
  case PlannerInput::Bytes:
    return static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX));
  }
  fault("reads an input that does not exist");
}

int64_t Evaluator::rootOf(int64_t team) const {
  if (teams[team].rootPosition == kNone)
    fault("asks for the root of a team that does not hold it; give the call a "
          "'root (...)'");
  return teams[team].rootPosition;
}

static int64_t checkedTrips(int64_t count, const Budget &fuel) {
  if (static_cast<uint64_t>(count) > fuel.total())
    fault("has a loop of ", count, " trips, but only ", fuel.total(),
          " planner instructions to spend");
  return count;
}

int64_t *Evaluator::enter(const Instruction &call) {
  if (callers.size() == limits::kCallDepth)
    fault("nests more than ", limits::kCallDepth,
          " index functions; does a recursion not end?");
  fuel.spend(call.c);
  callers.push_back(&call);
  size_t base = callers.size() * program.registers;
  if (registers.size() < base + program.registers)
    registers.resize(base + program.registers);
  int64_t *frame = registers.data() + base;
  std::copy_n(frame - program.registers + call.b, call.c, frame);
  return frame;
}

int64_t Evaluator::run(uint32_t entry, Emitter *emitter) {
  const Instruction *code = program.code.data();
  const Instruction *next = code + entry;
  int64_t *frame = registers.data();
  while (true) {
    const Instruction &now = *next++;
    running = &now;
    fuel.spend(1);
    // `verify` keeps unused fields at 0, except for a Call's count in `c`.
    int64_t &a = frame[now.a];
    const int64_t b = frame[now.b];
    auto c = [&] { return frame[now.c]; };
    // clang-format off
    switch (static_cast<Opcode>(now.opcode)) {
    case Opcode::Return:
      if (callers.empty())
        return a;
      frame -= program.registers;
      frame[callers.back()->a] = a;
      next = callers.back() + 1;
      callers.pop_back();
      break;
    case Opcode::Call:
      frame = enter(now);
      next = code + now.immediate;
      break;
    case Opcode::Jump:
      next = code + now.immediate;
      break;
    case Opcode::JumpIfZero:
      if (a == 0)
        next = code + now.immediate;
      break;
    case Opcode::Require:
      if (a == 0)
        fault("does not meet ", program.names[now.immediate]);
      break;
    case Opcode::Parameter:
      a = shape.parameters.empty()
              ? program.parameters[now.immediate].defaultValue
              : shape.parameters[now.immediate];
      break;
    case Opcode::Trips:
      a = checkedTrips(trips(a, b, c(), now.immediate != 0), fuel);
      break;
    case Opcode::Constant:   a = program.constants[now.immediate]; break;
    case Opcode::Input:      a = input(now.immediate); break;
    case Opcode::Move:       a = b; break;
    case Opcode::Not:        a = b == 0; break;
    case Opcode::Add:        a = add(b, c()); break;
    case Opcode::Subtract:   a = subtract(b, c()); break;
    case Opcode::Multiply:   a = multiply(b, c()); break;
    case Opcode::Divide:     a = divide(b, c()); break;
    case Opcode::CeilDivide: a = ceilDivide(b, c()); break;
    case Opcode::Modulo:     a = modulo(b, c()); break;
    case Opcode::Min:        a = std::min(b, c()); break;
    case Opcode::Max:        a = std::max(b, c()); break;
    case Opcode::And:        a = b & c(); break;
    case Opcode::Or:         a = b | c(); break;
    case Opcode::Xor:        a = b ^ c(); break;
    case Opcode::Power:      a = power(b, c()); break;
    case Opcode::Log:        a = floorLog(b, c()); break;
    case Opcode::CeilLog:    a = ceilLog(b, c()); break;
    case Opcode::Gcd:        a = gcd(b, c()); break;
    case Opcode::Lcm:        a = lcm(b, c()); break;
    case Opcode::Less:       a = b < c(); break;
    case Opcode::LessEqual:  a = b <= c(); break;
    case Opcode::Equal:      a = b == c(); break;
    case Opcode::NotEqual:   a = b != c(); break;
    case Opcode::Node:       a = teams.node(b); break;
    case Opcode::Rail:       a = teams.rail(b); break;
    case Opcode::Rotate:     a = teams.rotate(b, c()); break;
    case Opcode::Reroot:     a = teams.reroot(b, c()); break;
    case Opcode::Sorted:     a = teams.sorted(b); break;
    case Opcode::Rank:       a = teams[b].position; break;
    case Opcode::Size:       a = teams[b].size; break;
    case Opcode::Root:       a = rootOf(b); break;
    case Opcode::Nodes:      a = teams.nodeCount(b); break;
    case Opcode::Uniform:    a = teams.hasUniformNodes(b); break;
    case Opcode::Member:     a = teams[b].member(c()); break;
    case Opcode::Offers:     a = teams.offers(b, c()); break;
    case Opcode::Across:     a = teams.across(b, c()); break;
    case Opcode::Seats:      a = teams.seats(b, c()); break;
    case Opcode::Seated:     a = teams.seated(b, c(), a); break;
    case Opcode::Remote:     a = teams.isRemote(b); break;
    default:
      if (!emitter)
        fault("builds rows in a condition");
      emitter->execute(now, frame);
    }
    // clang-format on
  }
}

std::string Evaluator::loopVariables() const {
  const Instruction *outermost = callers.empty() ? running : callers.front();
  std::string text;
  for (const Site::Variable &variable :
       program.sites[outermost->site].variables)
    text += concat(text.empty() ? "%" : ", %", program.names[variable.name],
                   " = ", registers[variable.reg]);
  return text;
}

Diagnostic Evaluator::explain(const Fault &fault,
                              const std::string &subject) const {
  std::string variables = loopVariables();
  Diagnostic diagnostic{
      program.locate(fault.site == kNone ? running->site : fault.site),
      concat(subject, variables.empty() ? "" : " (" + variables + ")", ' ',
             fault.predicate)};
  if (!callers.empty())
    diagnostic.notes.push_back(
        {program.locate(callers.front()->site), "called from here"});
  return diagnostic;
}

} // namespace ccc::planner
