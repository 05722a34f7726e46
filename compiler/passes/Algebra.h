// Builds index terms, leaving out what plainly cancels, so that the arithmetic
// that passes write stays readable. All operands are taken to be positive.

#ifndef CCC_COMPILER_PASSES_ALGEBRA_H
#define CCC_COMPILER_PASSES_ALGEBRA_H

#include "compiler/dialect/Term.h"
#include "format/Collective.h"

namespace ccc::algebra {

inline Term product(const Term &x, const Term &y) {
  if (x.is(1) || y.is(1))
    return x.is(1) ? y : x;
  return {Kind::Multiply, {x, y}};
}

/// `x / y`, if that can be had without dividing; otherwise None.
inline Term cancel(const Term &x, const Term &y) {
  if (y.is(1))
    return x;
  if (x == y)
    return 1;
  if (x.kind == Kind::Multiply)
    for (int i : {0, 1})
      if (Term rest = cancel(x.arguments[i], y))
        return product(rest, x.arguments[1 - i]);
  return {};
}

inline Term quotient(const Term &x, const Term &y) {
  Term exact = cancel(x, y);
  return exact ? exact : Term(Kind::Divide, {x, y});
}

/// Kind::Lcm or Kind::Max, which agree when one operand divides the other.
inline Term upper(Kind kind, const Term &x, const Term &y) {
  if (kind == Kind::Max && x.kind == Kind::Constant && y.kind == Kind::Constant)
    return std::max(x.number, y.number);
  if (cancel(x, y) || (x.kind == kind && llvm::is_contained(x.arguments, y)))
    return x;
  return cancel(y, x) ? y : Term(kind, {x, y});
}

inline Term gcd(const Term &x, const Term &y) {
  if (cancel(x, y))
    return y;
  return cancel(y, x) ? x : Term(Kind::Gcd, {x, y});
}

/// The number of blocks in a buffer of a call on the schedule's own team.
inline Term blocksIn(Blocks blocks) {
  return isPerRank(blocks) ? Term::ofTeam(Kind::Size) : 1;
}

/// The chunks that a schedule with this `chunks` clause, or None, sees in it.
inline Term chunksIn(Blocks blocks, const Term &clause) {
  return product(blocksIn(blocks), clause ? clause : 1);
}

} // namespace ccc::algebra

#endif // CCC_COMPILER_PASSES_ALGEBRA_H
