// Registers the dialect, and holds the generated definitions.

#include "compiler/dialect/CallVerifiers.h"
#include "compiler/dialect/Sched.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "compiler/dialect/SchedDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "compiler/dialect/SchedTypes.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "compiler/dialect/SchedAttributes.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/dialect/SchedOps.cpp.inc"

namespace ccc::sched {

void SchedDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "compiler/dialect/SchedTypes.cpp.inc"
      >();
  addAttributes<TermAttr>();
  addOperations<
#define GET_OP_LIST
#include "compiler/dialect/SchedOps.cpp.inc"
      >();
  AlgorithmOp::attachInterface<Caller<AlgorithmOp>>(*getContext());
  FuncOp::attachInterface<Caller<FuncOp>>(*getContext());
}

// Only MLIR's generic form shows a term as an attribute:
// `<"+" 0 [<"operand" 0 []>, <"bound" 0 @i []>]>`.
Attribute TermAttr::parse(AsmParser &parser, Type) {
  std::string spelling;
  int64_t number = 0;
  StringAttr label;
  SmallVector<TermAttr> arguments;
  SMLoc at = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseString(&spelling) ||
      parser.parseInteger(number))
    return {};
  (void)parser.parseOptionalSymbolName(label);
  auto parseArgument = [&] {
    arguments.push_back(cast_if_present<TermAttr>(parse(parser, {})));
    return failure(!arguments.back());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                     parseArgument) ||
      parser.parseGreater())
    return {};
  const KindTraits *traits = findKind(spelling);
  if (!traits) {
    parser.emitError(at) << "unknown kind of term '" << spelling << "'";
    return {};
  }
  return get(parser.getContext(), static_cast<unsigned>(traits->kind), number,
             label, arguments);
}

void TermAttr::print(AsmPrinter &printer) const {
  printer << "<\"" << traitsOf(static_cast<Kind>(getKind())).spelling << "\" "
          << getNumber() << ' ';
  if (getLabel()) {
    printer.printSymbolName(getLabel());
    printer << ' ';
  }
  printer << '[';
  llvm::interleaveComma(getArguments(), printer,
                        [&](TermAttr argument) { argument.print(printer); });
  printer << "]>";
}

} // namespace ccc::sched
