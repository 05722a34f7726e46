#include "compiler/dialect/Schedule.h"

#include "compiler/dialect/Sched.h"

using namespace mlir;

namespace ccc {

using sched::AlgorithmOp;

/// In the order of the op's terms.
static constexpr std::array<StringRef, 4> kClauses = {"chunks", "requires",
                                                      "prefer", "out_of_place"};
/// This clause is no term, but a unit attribute of its name.
static constexpr StringLiteral kKeepsRanks = "keeps_ranks";

ParseResult parseBlock(OpAsmParser &parser, OperationState &state,
                       ArrayRef<OpAsmParser::Argument> arguments) {
  Region *region = state.addRegion();
  if (parser.parseRegion(*region, arguments))
    return failure();
  if (region->empty())
    region->emplaceBlock();
  return success();
}

void printBlock(OpAsmPrinter &printer, Region &region) {
  printer << ' ';
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

static ParseResult parseCollectiveName(OpAsmParser &parser,
                                       OperationState &state) {
  SMLoc at = parser.getCurrentLocation();
  StringRef name;
  if (failed(parser.parseOptionalKeyword(&name)) || !parseCollective(name)) {
    InFlightDiagnostic error = parser.emitError(at, "expected a collective: ");
    llvm::interleaveComma(kCollectives, error, [&](const auto &traits) {
      error << StringRef(traits.name);
    });
    return error;
  }
  state.addAttribute("collective_name",
                     parser.getBuilder().getStringAttr(name));
  return success();
}

static ParseResult parseClauses(OpAsmParser &parser,
                                ArrayRef<Attribute> parameters,
                                OperationState &state) {
  TermParser termParser(parser);
  Terms terms(kClauses.size());
  SmallVector<StringRef> keywords(ArrayRef<StringRef>{kClauses});
  keywords.push_back(kKeepsRanks);
  SMLoc at = parser.getCurrentLocation();
  for (StringRef clause;
       succeeded(parser.parseOptionalKeyword(&clause, keywords));
       at = parser.getCurrentLocation()) {
    if (clause == kKeepsRanks) {
      if (state.attributes.set(clause, parser.getBuilder().getUnitAttr()))
        return parser.emitError(at) << "'" << clause << "' is given twice";
      continue;
    }
    Term &term = terms[llvm::find(kClauses, clause) - kClauses.begin()];
    if (term)
      return parser.emitError(at) << "'" << clause << "' is given twice";
    if (clause == kClauses[AlgorithmOp::kOutOfPlace])
      term = 1;
    else if (parser.parseLParen() || termParser.parse(Sort::Index, term) ||
             parser.parseRParen())
      return failure();
  }
  if (StringRef other; succeeded(parser.parseOptionalKeyword(&other)))
    return parser.emitError(at)
           << "expected chunks(...), requires(...), prefer(...), out_of_place, "
              "keeps_ranks or '{', found '"
           << other << "'";
  return termParser.finishClosed(terms, parameters, state);
}

ParseResult parseSchedule(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  if (succeeded(parser.parseOptionalKeyword("private")))
    state.addAttribute("sym_visibility", builder.getStringAttr("private"));
  StringAttr name;
  if (parser.parseSymbolName(name, "sym_name", state.attributes))
    return failure();

  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<Attribute> parameters;
  SmallVector<int64_t> defaults;
  auto parseArgument = [&]() -> ParseResult {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    if (parser.parseArgument(argument))
      return failure();
    if (parameters.empty() && failed(parser.parseOptionalEqual())) {
      argument.type = builder.getType<sched::BufferType>();
      return success();
    }
    argument.type = builder.getIndexType();
    parameters.push_back(nameOf(argument.ssaName, parser.getContext()));
    return failure((parameters.size() > 1 && parser.parseEqual()) ||
                   parser.parseInteger(defaults.emplace_back()));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                     parseArgument))
    return failure();
  state.addAttribute("parameters", builder.getArrayAttr(parameters));
  state.addAttribute("defaults", builder.getDenseI64ArrayAttr(defaults));
  return failure(parseCollectiveName(parser, state) ||
                 parseClauses(parser, parameters, state) ||
                 parseBlock(parser, state, arguments));
}

void printSchedule(OpAsmPrinter &printer, Operation *op) {
  printer << (cast<SymbolOpInterface>(op).isPrivate() ? " private " : " ");
  printer.printSymbolName(SymbolTable::getSymbolName(op));
  ArrayRef<int64_t> defaults = op->getAttrOfType<DenseI64ArrayAttr>("defaults");
  printer << '(';
  llvm::interleaveComma(op->getRegion(0).getArguments(), printer,
                        [&](BlockArgument argument) {
                          printer << argument;
                          if (argument.getType().isIndex())
                            printer << " = " << defaults.consume_front();
                        });
  printer << ") "
          << op->getAttrOfType<StringAttr>("collective_name").getValue();
  for (auto [clause, term] : llvm::zip(kClauses, getTerms(op))) {
    if (!term)
      continue;
    printer << ' ' << clause;
    if (clause != kClauses[AlgorithmOp::kOutOfPlace])
      printer << '(' << term.str() << ')';
  }
  if (op->hasAttr(kKeepsRanks))
    printer << ' ' << kKeepsRanks;
  printBlock(printer, op->getRegion(0));
}

LogicalResult verifySchedule(Operation *op, bool hasBuffers) {
  StringRef name = op->getAttrOfType<StringAttr>("collective_name");
  std::optional<Collective> collective = parseCollective(name);
  if (!collective)
    return op->emitOpError() << "names the unknown collective '" << name << "'";
  auto parameters = op->getAttrOfType<ArrayAttr>("parameters");
  if (static_cast<int64_t>(parameters.size()) !=
      op->getAttrOfType<DenseI64ArrayAttr>("defaults").size())
    return op->emitOpError("needs a default for each parameter");
  if (llvm::is_contained(parameters.getAsValueRange<StringAttr>(), "root"))
    return op->emitOpError("may not call a parameter 'root'");

  bool isBarrier = traitsOf(*collective).input == Blocks::None;
  SmallVector<Type> types(hasBuffers && !isBarrier ? 2 : 0,
                          sched::BufferType::get(op->getContext()));
  size_t buffers = types.size();
  types.append(parameters.size(), IndexType::get(op->getContext()));
  if (!llvm::equal(op->getRegion(0).getArgumentTypes(), types))
    return op->emitOpError()
           << "for " << name << " takes "
           << (buffers == 0 ? "no buffers" : "two buffers, (%in, %out)")
           << ", and then any parameters";
  return success();
}

void nameScheduleArguments(Region &region, ArrayAttr parameters,
                           OpAsmSetValueNameFn set) {
  size_t buffers = region.getNumArguments() - parameters.size();
  for (auto [index, argument] : llvm::enumerate(region.getArguments()))
    set(argument, index >= buffers
                      ? cast<StringAttr>(parameters[index - buffers]).getValue()
                  : index == 0 ? "in"
                               : "out");
}

} // namespace ccc
