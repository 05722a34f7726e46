// Appends instructions to a Program, and keeps its tables and registers.

#ifndef CCC_COMPILER_CODEGEN_PLANNER_ASSEMBLER_H
#define CCC_COMPILER_CODEGEN_PLANNER_ASSEMBLER_H

#include "format/Opcodes.h"
#include "format/Program.h"

#include "mlir/IR/Location.h"
#include "llvm/ADT/StringMap.h"

#include <map>

namespace ccc {

/// Wider than an instruction's fields, so that running out can be reported.
using Register = uint32_t;

class Assembler {
public:
  explicit Assembler(Program &program) : program(program) {}

  /// Frees, when it ends, the registers taken since it began. They are a stack.
  class Scope {
  public:
    explicit Scope(Assembler &assembler)
        : assembler(assembler), registers(assembler.nextRegister),
          variables(assembler.variables.size()) {}
    Scope(const Scope &) = delete;
    ~Scope() {
      assembler.nextRegister = registers;
      assembler.variables.resize(variables);
    }

  private:
    Assembler &assembler;
    Register registers;
    size_t variables;
  };

  Register allocate();
  /// Messages show this register's value until the scope ends.
  void showVariable(llvm::StringRef name, Register reg);
  /// Where the following instructions come from.
  void locate(mlir::Location location);

  /// Returns the instruction's address.
  uint32_t emit(Opcode opcode, std::initializer_list<Register> registers = {},
                uint32_t immediate = 0);
  /// Emits `opcode` with a new register as its result.
  Register compute(Opcode opcode, std::initializer_list<Register> operands = {},
                   uint32_t immediate = 0);
  Register constant(int64_t value);
  uint32_t here() const { return static_cast<uint32_t>(program.code.size()); }
  /// Makes the jump or call at `address` go to the next instruction.
  void land(uint32_t address) { program.code[address].immediate = here(); }
  void branch(Register condition, llvm::function_ref<void()> emitThen,
              llvm::function_ref<void()> emitElse);
  uint32_t name(llvm::StringRef text);

  Program &program;

private:
  Register nextRegister = 0;
  std::vector<Site::Variable> variables;
  llvm::StringMap<uint32_t> names;
  std::map<int64_t, uint32_t> constants;
};

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_PLANNER_ASSEMBLER_H
