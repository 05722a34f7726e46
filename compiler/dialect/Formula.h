// The body of a `sched.operator`, in a form that needs no MLIR context, so that
// each code generator can read it on a thread of its own.

#ifndef CCC_COMPILER_DIALECT_FORMULA_H
#define CCC_COMPILER_DIALECT_FORMULA_H

#include "format/Diagnostic.h"
#include "format/OwnOperator.h"

#include <optional>

namespace ccc {

inline constexpr size_t kMostFormulaOps = 256;

/// All that a body may use, by dialect. None needs a library to run.
inline constexpr auto kFormulaArithOps = std::to_array<std::string_view>(
    {"constant", "select",   "cmpi",    "cmpf",    "addi",   "subi",  "muli",
     "divsi",    "divui",    "remsi",   "remui",   "andi",   "ori",   "xori",
     "shli",     "shrsi",    "shrui",   "minsi",   "maxsi",  "minui", "maxui",
     "addf",     "subf",     "mulf",    "divf",    "negf",   "extsi", "extui",
     "minimumf", "maximumf", "minnumf", "maxnumf", "trunci", "extf",  "truncf",
     "sitofp",   "uitofp",   "fptosi",  "fptoui",  "bitcast"});
inline constexpr auto kFormulaMathOps = std::to_array<std::string_view>(
    {"absi",     "ctpop", "ctlz",  "cttz",      "absf",  "copysign",
     "floor",    "ceil",  "trunc", "roundeven", "isnan", "isinf",
     "isfinite", "sqrt",  "rsqrt", "exp",       "exp2",  "expm1",
     "log",      "log2",  "log1p", "tanh"});

/// Its values are numbered: the fields of the left operand, those of the right
/// one, and then the result of each step.
struct Formula {
  struct Step {
    /// Such as "arith.addf".
    std::string op;
    /// Of the result, among kFieldTypes; nothing for i1.
    std::optional<ElementType> type;
    std::vector<uint32_t> operands;
    /// The bits of a constant, or the predicate of a comparison.
    uint64_t immediate = 0;
  };

  OwnOperator declared;
  SourceLocation location;
  std::vector<Step> steps;
  /// A value for each field.
  std::vector<uint32_t> results;
};

} // namespace ccc

#endif // CCC_COMPILER_DIALECT_FORMULA_H
