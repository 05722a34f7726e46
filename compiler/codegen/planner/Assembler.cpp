#include "compiler/codegen/planner/Assembler.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

namespace ccc {

Register Assembler::allocate() {
  program.registers = std::max(program.registers, nextRegister + 1);
  return nextRegister++;
}

void Assembler::showVariable(StringRef label, Register reg) {
  variables.push_back({name(label), static_cast<uint16_t>(reg)});
}

void Assembler::locate(Location location) {
  auto known = location->findInstanceOf<FileLineColLoc>();
  Site site = known ? Site{name(known.getFilename()), known.getLine(),
                           known.getColumn(), variables}
                    : Site{name(""), 0, 0, variables};
  if (program.sites.empty() || program.sites.back() != site)
    program.sites.push_back(std::move(site));
}

uint32_t Assembler::emit(Opcode opcode,
                         std::initializer_list<Register> registers,
                         uint32_t immediate) {
  std::array<uint16_t, 3> fields{};
  llvm::copy(registers, fields.begin());
  program.code.push_back({static_cast<uint16_t>(opcode), fields[0], fields[1],
                          fields[2], immediate,
                          static_cast<SiteId>(program.sites.size() - 1)});
  return here() - 1;
}

Register Assembler::compute(Opcode opcode,
                            std::initializer_list<Register> operands,
                            uint32_t immediate) {
  std::array<Register, 2> fields{};
  llvm::copy(operands, fields.begin());
  Register result = allocate();
  emit(opcode, {result, fields[0], fields[1]}, immediate);
  return result;
}

Register Assembler::constant(int64_t value) {
  auto [entry, isNew] = constants.try_emplace(value, program.constants.size());
  if (isNew)
    program.constants.push_back(value);
  return compute(Opcode::Constant, {}, entry->second);
}

void Assembler::branch(Register condition, function_ref<void()> emitThen,
                       function_ref<void()> emitElse) {
  uint32_t skipThen = emit(Opcode::JumpIfZero, {condition});
  emitThen();
  uint32_t skipElse = emit(Opcode::Jump);
  land(skipThen);
  emitElse();
  land(skipElse);
}

uint32_t Assembler::name(StringRef text) {
  auto [entry, isNew] = names.try_emplace(text, program.names.size());
  if (isNew)
    program.names.push_back(text.str());
  return entry->second;
}

} // namespace ccc
