// Parsers and printers of the `sched` ops that have regions or lists.

#include "compiler/dialect/Sched.h"

#include "format/Limits.h"

using namespace mlir;

namespace ccc::sched {

/// An op's terms, and then one region.
static ParseResult parseWithBlock(OpAsmParser &parser, OperationState &state,
                                  StringRef syntax) {
  TermParser termParser(parser);
  Terms terms;
  return failure(parseSyntax(termParser, syntax, terms) ||
                 termParser.finish(terms, state) || parseBlock(parser, state));
}

static void printWithBlock(OpAsmPrinter &printer, Operation *op,
                           StringRef syntax) {
  if (!syntax.empty())
    printer << ' ';
  printSyntax(printer, syntax, getTerms(op));
  printBlock(printer, op->getRegion(0));
}

#define CCC_BLOCK_OP_SYNTAX(Op)                                                \
  ParseResult Op::parse(OpAsmParser &parser, OperationState &state) {          \
    return parseWithBlock(parser, state, kSyntax);                             \
  }                                                                            \
  void Op::print(OpAsmPrinter &printer) {                                      \
    printWithBlock(printer, *this, kSyntax);                                   \
  }
CCC_BLOCK_OP_SYNTAX(StepOp)
CCC_BLOCK_OP_SYNTAX(LaneOp)
CCC_BLOCK_OP_SYNTAX(GroupOp)
CCC_BLOCK_OP_SYNTAX(StagesOp)
#undef CCC_BLOCK_OP_SYNTAX

static ParseResult parseBranch(OpAsmParser &parser, OperationState &state,
                               StringRef syntax, unsigned chained = 0) {
  if (parseWithBlock(parser, state, syntax))
    return failure();
  bool hasElse = succeeded(parser.parseOptionalKeyword("else"));
  SMLoc at = parser.getCurrentLocation();
  if (hasElse && failed(parser.parseOptionalKeyword("if")))
    return parseBlock(parser, state);
  Block &otherwise = state.addRegion()->emplaceBlock();
  if (!hasElse)
    return success();
  if (chained == limits::kNesting)
    return parser.emitError(at)
           << "more than " << limits::kNesting << " 'else if's in a row";
  OperationState nested(parser.getEncodedSourceLoc(at),
                        IfOp::getOperationName());
  if (parseBranch(parser, nested, IfOp::kSyntax, chained + 1))
    return failure();
  otherwise.push_back(Operation::create(nested));
  return success();
}

static void printBranch(OpAsmPrinter &printer, Operation *op,
                        StringRef syntax) {
  printWithBlock(printer, op, syntax);
  Block &otherwise = op->getRegion(1).front();
  if (otherwise.empty())
    return;
  printer << " else";
  if (!llvm::hasSingleElement(otherwise) || !isa<IfOp>(otherwise.front()))
    return printBlock(printer, op->getRegion(1));
  printer << " if";
  printBranch(printer, &otherwise.front(), IfOp::kSyntax);
}

ParseResult IfOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseBranch(parser, state, kSyntax);
}
void IfOp::print(OpAsmPrinter &printer) {
  printBranch(printer, *this, kSyntax);
}

ParseResult WhenOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseBranch(parser, state, kSyntax);
}
void WhenOp::print(OpAsmPrinter &printer) {
  printBranch(printer, *this, kSyntax);
}

ParseResult AlgorithmOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseSchedule(parser, state);
}
void AlgorithmOp::print(OpAsmPrinter &printer) {
  printSchedule(printer, *this);
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  SmallVector<Attribute> parameters;
  auto parseParameter = [&]() -> ParseResult {
    TermParser::Use use;
    if (parser.parseOperand(use, /*allowResultNumber=*/false))
      return failure();
    StringAttr parameter = nameOf(use, parser.getContext());
    if (llvm::is_contained(parameters, parameter))
      return parser.emitError(use.location)
             << "'" << use.name << "' is given twice";
    parameters.push_back(parameter);
    return success();
  };
  TermParser termParser(parser);
  Terms terms;
  if (parser.parseSymbolName(name, "sym_name", state.attributes) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                     parseParameter) ||
      parser.parseEqual() || parseSyntax(termParser, kSyntax, terms))
    return failure();
  state.addAttribute("parameters",
                     parser.getBuilder().getArrayAttr(parameters));
  return termParser.finishClosed(terms, parameters, state);
}

void FuncOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printer.printSymbolName(getSymName());
  printer << '(';
  llvm::interleaveComma(getParameters().getAsValueRange<StringAttr>(), printer,
                        [&](StringRef name) { printer << '%' << name; });
  printer << ") = " << getDefinition().str();
}

ParseResult ForOp::parse(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::Argument variable;
  variable.type = parser.getBuilder().getIndexType();
  TermParser termParser(parser);
  Terms terms;
  if (parser.parseArgument(variable) || parser.parseEqual() ||
      parseSyntax(termParser, kSyntax, terms))
    return failure();
  terms.push_back(nameOf(variable.ssaName, parser.getContext()));
  return failure(termParser.finish(terms, state) ||
                 parseBlock(parser, state, variable));
}

void ForOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getVariable() << " =";
  printWithBlock(printer, *this, kSyntax);
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &state) {
  state.addTypes(parser.getBuilder().getType<ValueType>());
  TermParser termParser(parser);
  Terms terms;
  Term first;
  if (parseSyntax(termParser, kSyntax, terms) ||
      termParser.parseOptionalChunksOr(Sort::Value, first))
    return failure();
  if (!first)
    return failure(termParser.finish(terms, state) ||
                   parseBlock(parser, state));
  terms.push_back(first);
  while (succeeded(parser.parseOptionalComma()))
    if (termParser.parseChunksOr(Sort::Value, terms.emplace_back()))
      return failure();
  state.addRegion()->emplaceBlock();
  return termParser.finish(terms, state);
}

void ReduceOp::print(OpAsmPrinter &printer) {
  if (getFinal())
    printer << " final";
  if (Term condition = getWhere()) {
    printer << " where ";
    printTerm(printer, condition);
  }
  Terms data = getData();
  if (data.empty())
    return printBlock(printer, getBodyRegion());
  printer << ' ';
  llvm::interleaveComma(data, printer,
                        [&](const Term &term) { printTerm(printer, term); });
}

Terms ReduceOp::getData() {
  Terms terms = ccc::getTerms(*this);
  return {terms.begin() + kLabel + 1, terms.end()};
}

/// `on node (%a, %b)` would read as `node(...)`, so a team with arguments is
/// written `on (node(%team))`.
static ParseResult parseCallTeam(TermParser &termParser, Term &team) {
  OpAsmParser &parser = termParser.parser;
  team = Kind::Team;
  StringRef word;
  if (parser.parseOptionalKeyword("on"))
    return success();
  if (succeeded(
          parser.parseOptionalKeyword(&word, {"node", "rail", "sorted"}))) {
    team = Term::ofTeam(findKind(word)->kind);
    return success();
  }
  bool enclosed = succeeded(parser.parseOptionalLParen());
  return failure(termParser.parse(Sort::Team, team) ||
                 (enclosed && parser.parseRParen()));
}

ParseResult CallOp::parse(OpAsmParser &parser, OperationState &state) {
  TermParser termParser(parser);
  Terms terms;
  auto parseArgument = [&]() -> ParseResult {
    StringRef name;
    if (failed(parser.parseOptionalKeyword(&name)))
      return termParser.parseChunksOr(Sort::Buffer, terms.emplace_back());
    terms.push_back(parser.getBuilder().getStringAttr(name));
    return failure(parser.parseEqual() ||
                   termParser.parse(Sort::Index, terms.emplace_back()));
  };
  return failure(parseSyntax(termParser, "[ partial ] $name", terms) ||
                 parseCallTeam(termParser, terms.emplace_back()) ||
                 parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                                parseArgument) ||
                 termParser.finish(terms, state));
}

void CallOp::print(OpAsmPrinter &printer) {
  printer << (getPartial() ? " partial " : " ");
  printTerm(printer, getCallee());
  if (Term team = getTeam(); team.kind != Kind::Team) {
    bool enclosed = !team.arguments.empty() && team != Term::ofTeam(team.kind);
    printer << (enclosed ? " on (" : " on ");
    printTerm(printer, team);
    printer << (enclosed ? ") " : " ");
  }
  printer << '(';
  StringRef separator;
  Terms terms = ccc::getTerms(*this);
  for (const Term &term : llvm::drop_begin(terms, kTeam + 1)) {
    printer << separator;
    separator = term.kind == Kind::Name ? " = " : ", ";
    if (term.kind == Kind::Name)
      printer << term.name.getValue();
    else
      printTerm(printer, term);
  }
  printer << ')';
}

Terms CallOp::getBuffers() {
  Terms buffers = ccc::getTerms(*this);
  llvm::erase_if(buffers, [](const Term &term) {
    return term.sort() != Sort::Buffer && term.sort() != Sort::Chunks;
  });
  return buffers;
}

Term CallOp::getNamedArgument(StringRef name) {
  Terms terms = ccc::getTerms(*this);
  for (size_t i = kTeam + 1; i + 1 < terms.size(); ++i)
    if (terms[i].kind == Kind::Name && terms[i].name == name)
      return terms[i + 1];
  return {};
}

} // namespace ccc::sched
