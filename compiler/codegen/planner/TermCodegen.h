// Bytecode for terms, loops and index functions.

#ifndef CCC_COMPILER_CODEGEN_PLANNER_TERMCODEGEN_H
#define CCC_COMPILER_CODEGEN_PLANNER_TERMCODEGEN_H

#include "compiler/codegen/planner/Assembler.h"
#include "compiler/dialect/Term.h"

#include "mlir/IR/BuiltinOps.h"

namespace ccc {

struct LoopBounds {
  Term first, end;
  /// At most one of these two.
  Term stride, factor;
  bool reversed = false;
};

class TermCodegen {
public:
  explicit TermCodegen(Assembler &out) : out(out) {}

  /// The register that holds the term's value. It must not be written.
  Register evaluate(const Term &term);
  /// Puts a list of chunks on the machine's list.
  void pick(const Term &chunks);
  void loop(const LoopBounds &bounds, llvm::function_ref<void(Register)> body);
  /// Code that returns `term`, whose free names are the program's parameters.
  /// Returns its address.
  uint32_t emitCondition(const Term &term, mlir::ArrayAttr parameters);
  /// Emits the functions that have been called, and links the calls.
  mlir::LogicalResult emitFunctions(mlir::ModuleOp module);

  llvm::DenseMap<mlir::Value, Register> values;

private:
  Register compute(const Term &term);
  void evaluateInto(Register target, const Term &term);
  Register select(const Term &condition, const Term &then,
                  const Term &otherwise);
  Register call(const Term &term);
  Register input(PlannerInput which);

  Assembler &out;
  /// Innermost last.
  llvm::SmallVector<std::pair<mlir::StringAttr, Register>> bound;
  /// Each call's address and callee.
  std::vector<std::pair<uint32_t, mlir::StringAttr>> calls;
};

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_PLANNER_TERMCODEGEN_H
