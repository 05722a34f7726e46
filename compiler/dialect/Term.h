// Terms: the expression trees that `sched` and `plan` ops carry.
//
// An op stores its terms as attributes whose leaves refer to its operands, as
// affine ops do, which is what lets `rank - %k` stay one readable phrase. Code
// works on `Term`, the same tree with the operands filled in.

#ifndef CCC_COMPILER_DIALECT_TERM_H
#define CCC_COMPILER_DIALECT_TERM_H

#include "format/Opcodes.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ccc {

/// What a term stands for.
enum class Sort : char {
  Index = 'i',
  Team = 't',
  Buffer = 'b',
  /// A list of chunks of one buffer.
  Chunks = 'c',
  /// Data in flight within a step.
  Value = 'v',
  Row = 'r',
  Name = 'n',
  None = '-',
};

enum class Form : uint8_t {
  /// Has a syntax of its own.
  Special,
  /// `name`, or `name(arguments)` if it has any.
  Word,
  /// `name(team)`, or `name` for the schedule's own team.
  OfTeam,
  Infix,
};

/// Loosest first.
enum Precedence : uint8_t {
  kConditional,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kXor,
  kSum,
  kProduct,
  kUnary,
  kPrimary,
};

// kind, spelling, form, precedence, sort, the arguments' sorts, and the opcode
// if one instruction computes it.
// clang-format off
#define CCC_TERM_KINDS(X, OP)                                                  \
  X(None,         "none",     Special, kPrimary,     None,   "",    {})        \
  X(Constant,     "constant", Special, kPrimary,     Index,  "",    {})        \
  X(Operand,      "operand",  Special, kPrimary,     None,   "",    {})        \
  X(Bound,        "bound",    Special, kPrimary,     Index,  "",    {})        \
  X(Name,         "name",     Special, kPrimary,     Name,   "",    {})        \
  X(Call,         "call",     Special, kPrimary,     Index,  "",    {})        \
  X(Pick,         "pick",     Special, kPrimary,     Chunks, "bi",  {})        \
  X(All,          "all",      Special, kPrimary,     Chunks, "b",   {})        \
  X(Gather,       "gather",   Special, kPrimary,     Chunks, "biiiii", {})     \
  X(Select,       "select",   Special, kConditional, Index,  "iii", {})        \
  X(Not,          "not",      Special, kNot,         Index,  "i",   OP(Not))   \
  X(Negate,       "negate",   Special, kUnary,       Index,  "i",   {})        \
  X(Or,           "or",       Infix, kOr,         Index, "ii", OP(Or))         \
  X(And,          "and",      Infix, kAnd,        Index, "ii", OP(And))        \
  X(Equal,        "==",       Infix, kComparison, Index, "ii", OP(Equal))      \
  X(NotEqual,     "ne",       Infix, kComparison, Index, "ii", OP(NotEqual))   \
  X(Less,         "<",        Infix, kComparison, Index, "ii", OP(Less))       \
  X(LessEqual,    "<=",       Infix, kComparison, Index, "ii", OP(LessEqual))  \
  X(Greater,      ">",        Infix, kComparison, Index, "ii", {})             \
  X(GreaterEqual, ">=",       Infix, kComparison, Index, "ii", {})             \
  X(Xor,          "xor",      Infix, kXor,        Index, "ii", OP(Xor))        \
  X(Add,          "+",        Infix, kSum,        Index, "ii", OP(Add))        \
  X(Subtract,     "-",        Infix, kSum,        Index, "ii", OP(Subtract))   \
  X(Multiply,     "*",        Infix, kProduct,    Index, "ii", OP(Multiply))   \
  X(Divide,       "/",        Infix, kProduct,    Index, "ii", OP(Divide))     \
  X(Modulo,       "mod",      Infix, kProduct,    Index, "ii", OP(Modulo))     \
  X(Min,          "min",      Word,   kPrimary, Index, "ii",  OP(Min))         \
  X(Max,          "max",      Word,   kPrimary, Index, "ii",  OP(Max))         \
  X(Power,        "pow",      Word,   kPrimary, Index, "ii",  OP(Power))       \
  X(Log2,         "log2",     Word,   kPrimary, Index, "i",   {})              \
  X(Log,          "log",      Word,   kPrimary, Index, "ii",  OP(Log))         \
  X(CeilLog,      "ceil_log", Word,   kPrimary, Index, "ii",  OP(CeilLog))     \
  X(CeilDivide,   "ceil_div", Word,   kPrimary, Index, "ii",  OP(CeilDivide))  \
  X(Gcd,          "gcd",      Word,   kPrimary, Index, "ii",  OP(Gcd))         \
  X(Lcm,          "lcm",      Word,   kPrimary, Index, "ii",  OP(Lcm))         \
  X(Count,        "count",    Word,   kPrimary, Index, "b",   OP(Count))       \
  X(Team,         "team",     Word,   kPrimary, Team,  "",    {})              \
  X(Node,         "node",     OfTeam, kPrimary, Team,  "t",   OP(Node))        \
  X(Rail,         "rail",     OfTeam, kPrimary, Team,  "t",   OP(Rail))        \
  X(Sorted,       "sorted",   OfTeam, kPrimary, Team,  "t",   OP(Sorted))      \
  X(Rotate,       "rotate",   Word,   kPrimary, Team,  "ti",  OP(Rotate))      \
  X(Reroot,       "reroot",   Word,   kPrimary, Team,  "ti",  OP(Reroot))      \
  X(Across,       "across",   Word,   kPrimary, Team,  "ti",  OP(Across))      \
  X(Seats,        "seats",    Word,   kPrimary, Index, "ti",  OP(Seats))       \
  X(Seated,       "seated",   Word,   kPrimary, Index, "tii", {})              \
  X(Rank,         "rank",     OfTeam, kPrimary, Index, "t",   OP(Rank))        \
  X(Size,         "size",     OfTeam, kPrimary, Index, "t",   OP(Size))        \
  X(Root,         "root",     OfTeam, kPrimary, Index, "t",   OP(Root))        \
  X(Nodes,        "nodes",    OfTeam, kPrimary, Index, "t",   OP(Nodes))       \
  X(Uniform,      "uniform",  Word,   kPrimary, Index, "t",   {})              \
  X(Bytes,        "bytes",    Word,   kPrimary, Index, "",    {})              \
  /* Only passes write the rest. */                                            \
  X(Channel,      "channel",  Word,   kPrimary, Index, "",    {})              \
  X(Channels,     "channels", Word,   kPrimary, Index, "",    {})              \
  X(Slices,       "slices",   Word,   kPrimary, Index, "",    {})              \
  X(Wanted,       "wanted",   Word,   kPrimary, Index, "",    {})              \
  X(Simple,       "simple",   Word,   kPrimary, Index, "",    {})              \
  X(LL,           "ll",       Word,   kPrimary, Index, "",    {})              \
  X(Remote,       "remote",   Word,   kPrimary, Index, "ti",  {})              \
  X(Offers,       "offers",   Word,   kPrimary, Index, "tii", {})
// clang-format on

enum class Kind : uint8_t {
#define CCC_TERM_ENUMERATOR(kind, ...) kind,
  CCC_TERM_KINDS(CCC_TERM_ENUMERATOR, )
#undef CCC_TERM_ENUMERATOR
};

struct KindTraits {
  Kind kind;
  llvm::StringLiteral spelling;
  Form form;
  Precedence precedence;
  Sort sort;
  /// A Sort for each.
  llvm::StringLiteral arguments;
  std::optional<Opcode> opcode;
};

const KindTraits &traitsOf(Kind kind);
const KindTraits *findKind(llvm::StringRef spelling);

/// The arguments of a Gather: `%buffer[index for %name = first to end by stride
/// if filter]`.
enum GatherPart : uint8_t {
  kGatherBuffer,
  kGatherIndex,
  kGatherFirst,
  kGatherEnd,
  kGatherStride,
  kGatherFilter,
};

struct Term {
  Term() = default;
  // Implicit, so that passes read like the terms they build.
  Term(Kind kind, std::vector<Term> arguments = {})
      : kind(kind), arguments(std::move(arguments)) {}
  Term(int64_t number) : kind(Kind::Constant), number(number) {}
  Term(mlir::Value value) : kind(Kind::Operand), value(value) {}
  Term(mlir::StringAttr name) : kind(Kind::Name), name(name) {}

  /// `rank`, `size`, `node`... of the schedule's own team.
  static Term ofTeam(Kind kind) { return {kind, {Kind::Team}}; }

  explicit operator bool() const { return kind != Kind::None; }
  bool operator==(const Term &) const = default;
  bool is(int64_t constant) const {
    return kind == Kind::Constant && number == constant;
  }

  Sort sort() const;
  /// Whether it is a comparison or built from one, so is either 0 or 1.
  bool isCondition() const;
  /// The first subterm, this one included, that `predicate` holds for.
  const Term *find(llvm::function_ref<bool(const Term &)> predicate) const;
  bool mentions(std::initializer_list<Kind> kinds) const;
  /// Calls `visit` on every subterm, innermost first.
  void rewrite(llvm::function_ref<void(Term &)> visit);
  /// Calls `visit` on each Bound that no Gather within the term binds.
  void rewriteFree(llvm::function_ref<void(Term &)> visit);
  /// What is ill-formed about the term, if anything.
  std::optional<std::string> findFlaw() const;

  void print(llvm::raw_ostream &os,
             llvm::function_ref<void(mlir::Value)> printValue) const;
  /// For a term without operands.
  std::string str() const;

  Kind kind = Kind::None;
  int64_t number = 0;
  /// Of a Name, a Bound, a Call's function or a Gather's variable.
  mlir::StringAttr name;
  mlir::Value value;
  std::vector<Term> arguments;
};

using Terms = llvm::SmallVector<Term, 4>;

/// "an index", "a team"...
llvm::StringRef describe(Sort sort);
/// Null for a sort that no SSA value has.
mlir::Type typeOf(Sort sort, mlir::MLIRContext *context);

/// Appends the terms' values to `operands`.
mlir::ArrayAttr encodeTerms(mlir::MLIRContext *context,
                            llvm::ArrayRef<Term> terms,
                            llvm::SmallVectorImpl<mlir::Value> &operands);
Term decodeTerm(mlir::Attribute attribute, mlir::ValueRange operands);

/// Empty for an op that has none.
Terms getTerms(mlir::Operation *op);
void setTerms(mlir::Operation *op, llvm::ArrayRef<Term> terms);
void setTerm(mlir::Operation *op, unsigned index, const Term &term);
/// For builders.
void addTerms(mlir::OperationState &state, llvm::ArrayRef<Term> terms);
/// Calls `visit` on every subterm of every op in `region`.
void rewriteTerms(mlir::Region &region, llvm::function_ref<void(Term &)> visit);

} // namespace ccc

#endif // CCC_COMPILER_DIALECT_TERM_H
