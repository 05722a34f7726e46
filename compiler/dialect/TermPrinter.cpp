// Prints terms in infix, with no more parentheses than the parser needs.

#include "compiler/dialect/Term.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

namespace ccc {
namespace {

struct TermPrinter {
  raw_ostream &os;
  function_ref<void(Value)> printValue;

  void print(const Term &term, unsigned least = kConditional) {
    const KindTraits &traits = traitsOf(term.kind);
    if (traits.precedence < least) {
      os << '(';
      print(term);
      os << ')';
    } else if (traits.form == Form::Special) {
      printSpecial(term);
    } else if (traits.form == Form::Infix) {
      // Operators group to the left; comparisons do not group at all.
      print(term.arguments[0],
            traits.precedence + (traits.precedence == kComparison));
      os << ' ' << traits.spelling << ' ';
      print(term.arguments[1], traits.precedence + 1);
    } else {
      os << traits.spelling;
      bool implied =
          traits.form == Form::OfTeam && term.arguments[0].kind == Kind::Team;
      if (!implied && !term.arguments.empty())
        printArguments(term);
    }
  }

  void printArguments(const Term &term) {
    os << '(';
    llvm::interleaveComma(term.arguments, os,
                          [&](const Term &argument) { print(argument); });
    os << ')';
  }

  void printGather(const Term &term) {
    const std::vector<Term> &parts = term.arguments;
    bool filtered = !parts[kGatherFilter].is(1);
    if (filtered || parts[kGatherIndex].kind != Kind::Bound ||
        parts[kGatherIndex].name != term.name) {
      print(parts[kGatherIndex]);
      os << " for %" << term.name.getValue() << " = ";
    }
    print(parts[kGatherFirst]);
    printAfter(" to ", parts[kGatherEnd]);
    if (!parts[kGatherStride].is(1))
      printAfter(" by ", parts[kGatherStride]);
    if (filtered)
      printAfter(" if ", parts[kGatherFilter]);
  }

  void printAfter(StringRef text, const Term &term,
                  unsigned least = kConditional) {
    os << text;
    print(term, least);
  }

  void printSpecial(const Term &term) {
    switch (term.kind) {
    case Kind::Constant:
      os << term.number;
      return;
    case Kind::Operand:
      return printValue(term.value);
    case Kind::Bound:
      os << '%' << term.name.getValue();
      return;
    case Kind::Name:
    case Kind::Call:
      os << FlatSymbolRefAttr::get(term.name);
      if (term.kind == Kind::Call)
        printArguments(term);
      return;
    case Kind::Pick:
    case Kind::All:
    case Kind::Gather:
      print(term.arguments[0]);
      os << '[';
      if (term.kind == Kind::Pick)
        print(term.arguments[1]);
      else if (term.kind == Kind::All)
        os << '*';
      else
        printGather(term);
      os << ']';
      return;
    case Kind::Select:
      printAfter("if ", term.arguments[0]);
      printAfter(" then ", term.arguments[1]);
      return printAfter(" else ", term.arguments[2]);
    case Kind::Not:
      return printAfter("not ", term.arguments[0], kNot);
    case Kind::Negate:
      return printAfter("-", term.arguments[0], kUnary);
    default:
      return;
    }
  }
};

} // namespace

void Term::print(raw_ostream &os, function_ref<void(Value)> printValue) const {
  TermPrinter{os, printValue}.print(*this);
}

std::string Term::str() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  print(os, [](Value) {});
  return text;
}

} // namespace ccc
