// Parses, prints and verifies an op's terms from one line that describes them,
// such as "$data to ( $index ) [ on $team ]". Its words are:
//
//   $index $team $buffer $chunks $row $name   a term of that sort
//   $data       chunks, or a value
//   $text       a string
//   $result     the name of the op's result; it is not written
//   a|b|c       one of these keywords, as the constant 0, 1 or 2
//   [ word $x ] optional; if left out, a $team is the schedule's own and any
//               other is None
//   [ word ]    optional, as the constant 1 or None
//
// Any other word stands for itself.

#ifndef CCC_COMPILER_DIALECT_OPSYNTAX_H
#define CCC_COMPILER_DIALECT_OPSYNTAX_H

#include "compiler/dialect/Term.h"
#include "compiler/dialect/TermParser.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"

namespace ccc {

/// Appends to `terms`.
mlir::ParseResult parseSyntax(TermParser &parser, llvm::StringRef syntax,
                              Terms &terms);
void printSyntax(mlir::OpAsmPrinter &printer, llvm::StringRef syntax,
                 llvm::ArrayRef<Term> terms);
void printTerm(mlir::OpAsmPrinter &printer, const Term &term);

/// The `custom<Terms>` directive.
mlir::ParseResult parseTerms(mlir::OpAsmParser &parser, mlir::ArrayAttr &terms,
                             llvm::SmallVectorImpl<TermParser::Use> &operands,
                             llvm::SmallVectorImpl<mlir::Type> &types,
                             llvm::StringRef syntax);
void printTerms(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                mlir::ArrayAttr, mlir::OperandRange, mlir::TypeRange,
                llvm::StringRef syntax);

/// Checks the terms that `syntax` describes. `rest` lists the sorts that any
/// further terms may have; if it is empty, there are none.
mlir::LogicalResult verifyTerms(mlir::Operation *op, llvm::StringRef syntax,
                                llvm::StringRef rest);

template <typename Op>
class HasTerms : public mlir::OpTrait::TraitBase<Op, HasTerms> {
public:
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return verifyTerms(op, Op::kSyntax, Op::kRest);
  }
};

} // namespace ccc

#endif // CCC_COMPILER_DIALECT_OPSYNTAX_H
