#include "format/Limits.h"
#include "format/Opcodes.h"
#include "format/planner/Planner.h"

#include <algorithm>
#include <array>

namespace ccc {

/// The least value that an immediate of this kind may not have.
static uint64_t boundOf(Immediate kind, const Program &program) {
  switch (kind) {
  case Immediate::Unused:
    return 1;
  case Immediate::Value:
    return UINT64_MAX;
  case Immediate::Address:
    return program.code.size();
  case Immediate::Constant:
    return program.constants.size();
  case Immediate::Parameter:
    return program.parameters.size();
  case Immediate::Name:
    return program.names.size();
  case Immediate::Lane:
    return program.laneNames.size();
  case Immediate::Port:
    return limits::kPorts;
  }
  return 0;
}

/// What is wrong with an instruction, or null.
static const char *findFlaw(const Instruction &instruction,
                            const Program &program) {
  if (instruction.opcode >= kOpcodes.size())
    return "an unknown opcode";
  const OpcodeTraits &traits = kOpcodes[instruction.opcode];
  bool isCall = static_cast<Opcode>(instruction.opcode) == Opcode::Call;
  if (isCall && instruction.b + instruction.c > int64_t{program.registers})
    return "arguments out of range";
  const std::array<uint16_t, 3> fields = {instruction.a, instruction.b,
                                          isCall ? uint16_t{0} : instruction.c};
  for (uint32_t i = 0; i < fields.size(); ++i)
    if (fields[i] >= (i < traits.registers ? program.registers : 1))
      return "a register out of range";
  if (instruction.immediate >= boundOf(traits.immediate, program))
    return "an immediate out of range";
  if (instruction.site >= program.sites.size())
    return "a site out of range";
  return nullptr;
}

static bool isSound(const Site &site, const Program &program) {
  return site.file < program.names.size() &&
         std::ranges::all_of(
             site.variables,
             [&](const Site::Variable &each) {
               return each.name < program.names.size() &&
                      each.reg < program.registers;
             });
}

tl::expected<void, std::string> verify(const Program &program) {
  auto flaw = [](const auto &...pieces) {
    return tl::unexpected(concat(pieces...));
  };
  if (program.registers == 0 || program.registers > limits::kRegisters)
    return flaw("it has ", program.registers, " registers; the range is 1 to ",
                limits::kRegisters);
  if (program.laneNames.empty() || program.laneNames.size() > limits::kLanes)
    return flaw("it has ", program.laneNames.size(),
                " lanes; the range is 1 to ", limits::kLanes);
  if (program.code.empty() ||
      static_cast<Opcode>(program.code.back().opcode) != Opcode::Return)
    return flaw("its code does not end in a return");
  for (size_t i = 0; i < program.code.size(); ++i)
    if (const char *problem = findFlaw(program.code[i], program))
      return flaw("instruction ", i, " has ", problem);
  for (size_t i = 0; i < program.sites.size(); ++i)
    if (!isSound(program.sites[i], program))
      return flaw("site ", i, " has a name or a register out of range");
  for (const auto *condition : {&program.requirement, &program.preference})
    if (*condition && (*condition)->entry >= program.code.size())
      return flaw("a condition starts outside its code");
  return {};
}

} // namespace ccc
