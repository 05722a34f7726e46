// Parses the terms of one op.
//
// A comprehension names its variable after using it, so every `%name` is first
// read as a Bound. `finish` turns those that nothing in the op binds into
// operands.

#ifndef CCC_COMPILER_DIALECT_TERMPARSER_H
#define CCC_COMPILER_DIALECT_TERMPARSER_H

#include "compiler/dialect/Term.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

namespace ccc {

class TermParser {
public:
  using Use = mlir::OpAsmParser::UnresolvedOperand;

  explicit TermParser(mlir::OpAsmParser &parser) : parser(parser) {}

  mlir::ParseResult parse(Sort sort, Term &term);
  /// `%buffer[...]` as chunks, or a bare `%name` of sort `bare`.
  mlir::ParseResult parseChunksOr(Sort bare, Term &term);
  mlir::ParseResult parseOptionalChunksOr(Sort bare, Term &term);

  /// Encodes the terms, and lists their operands for the caller to resolve.
  mlir::ArrayAttr finish(llvm::MutableArrayRef<Term> terms,
                         llvm::SmallVectorImpl<Use> &operands,
                         llvm::SmallVectorImpl<mlir::Type> &types);
  /// The same, into the op being parsed.
  mlir::ParseResult finish(llvm::MutableArrayRef<Term> terms,
                           mlir::OperationState &state);
  /// For an op whose terms may name only `parameters`, which stay Bound.
  mlir::ParseResult finishClosed(llvm::MutableArrayRef<Term> terms,
                                 llvm::ArrayRef<mlir::Attribute> parameters,
                                 mlir::OperationState &state);

  mlir::OpAsmParser &parser;

private:
  struct TypedUse {
    Use use;
    Sort sort;
  };

  mlir::ParseResult record(const Use &use, Sort sort, Term &term);
  mlir::ParseResult parseSubscript(const Use &use, Sort bare, Term &term);
  mlir::ParseResult parseGather(Term index, Term &term);
  mlir::ParseResult parseIndex(Term &term, unsigned least = kConditional);
  mlir::ParseResult parseOperand(Term &term, unsigned least);
  mlir::ParseResult parsePrimary(Sort sort, Term &term);
  mlir::ParseResult parseWord(Sort sort, llvm::StringRef word, llvm::SMLoc at,
                              Term &term);
  const KindTraits *peekOperator();

  /// While parsing, a Bound's number is an index into this.
  llvm::SmallVector<TypedUse> uses;
  /// An operator that has been read but binds more loosely than its reader.
  const KindTraits *pendingOperator = nullptr;
  unsigned depth = 0;
  unsigned operators = 0;
};

/// The name of an SSA value, without its `%`.
mlir::StringAttr nameOf(const TermParser::Use &use, mlir::MLIRContext *context);

} // namespace ccc

#endif // CCC_COMPILER_DIALECT_TERMPARSER_H
