#include "compiler/dialect/TermParser.h"

#include "format/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace ccc {

StringAttr nameOf(const TermParser::Use &use, MLIRContext *context) {
  return StringAttr::get(context, use.name.drop_front());
}

ParseResult TermParser::record(const Use &use, Sort sort, Term &term) {
  auto [name, rest] = use.name.split('-');
  if (name != use.name)
    return parser.emitError(use.location)
           << "'" << use.name << "' reads as one name; write '" << name << " - "
           << rest << "'";
  term = Kind::Bound;
  term.name = nameOf(use, parser.getContext());
  term.number = static_cast<int64_t>(uses.size());
  uses.push_back({use, sort});
  return success();
}

ParseResult TermParser::parse(Sort sort, Term &term) {
  if (sort == Sort::Index)
    return parseIndex(term);
  if (sort == Sort::Name) {
    term = Kind::Name;
    return parser.parseSymbolName(term.name);
  }
  if (sort != Sort::Chunks)
    return parsePrimary(sort, term);
  SMLoc at = parser.getCurrentLocation();
  if (parseChunksOr(Sort::Buffer, term))
    return failure();
  if (term.kind == Kind::Bound)
    return parser.emitError(at)
           << "expected chunks, such as %" << term.name.getValue() << "[0] or %"
           << term.name.getValue() << "[*]";
  return success();
}

ParseResult TermParser::parseChunksOr(Sort bare, Term &term) {
  Use use;
  return failure(parser.parseOperand(use, /*allowResultNumber=*/false) ||
                 parseSubscript(use, bare, term));
}

ParseResult TermParser::parseOptionalChunksOr(Sort bare, Term &term) {
  Use use;
  OptionalParseResult found =
      parser.parseOptionalOperand(use, /*allowResultNumber=*/false);
  return failure(found.has_value() &&
                 (*found || parseSubscript(use, bare, term)));
}

ParseResult TermParser::parseSubscript(const Use &use, Sort bare, Term &term) {
  if (parser.parseOptionalLSquare())
    return record(use, bare, term);
  Term buffer, index;
  if (record(use, Sort::Buffer, buffer))
    return failure();
  if (succeeded(parser.parseOptionalStar())) {
    term = {Kind::All, {buffer}};
    return parser.parseRSquare();
  }
  if (parseIndex(index))
    return failure();
  if (succeeded(parser.parseOptionalRSquare())) {
    term = {Kind::Pick, {buffer, index}};
    return success();
  }
  term = {Kind::Gather, {buffer, {}, {}, {}, 1, 1}};
  return failure(parseGather(std::move(index), term) || parser.parseRSquare());
}

/// What follows the first index: `to end` or `for %i = first to end`.
ParseResult TermParser::parseGather(Term index, Term &term) {
  std::vector<Term> &parts = term.arguments;
  bool hasVariable = succeeded(parser.parseOptionalKeyword("for"));
  if (hasVariable) {
    Use variable;
    if (parser.parseOperand(variable, /*allowResultNumber=*/false) ||
        parser.parseEqual() || parseIndex(parts[kGatherFirst]))
      return failure();
    term.name = nameOf(variable, parser.getContext());
    parts[kGatherIndex] = std::move(index);
  } else {
    term.name = parser.getBuilder().getStringAttr("i");
    parts[kGatherIndex] = Kind::Bound;
    parts[kGatherIndex].name = term.name;
    parts[kGatherFirst] = std::move(index);
  }
  if (parser.parseKeyword("to", hasVariable ? "" : ", 'for' or ']'") ||
      parseIndex(parts[kGatherEnd]))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("by")) &&
      parseIndex(parts[kGatherStride]))
    return failure();
  return failure(hasVariable && succeeded(parser.parseOptionalKeyword("if")) &&
                 parseIndex(parts[kGatherFilter]));
}

const KindTraits *TermParser::peekOperator() {
  if (pendingOperator)
    return pendingOperator;
  // The lexer has no two-character operators, so the text decides.
  const char *text = parser.getCurrentLocation().getPointer();
  bool thenEqual = text[0] != '\0' && text[1] == '=';
  StringRef spelling;
  if (succeeded(parser.parseOptionalPlus()))
    spelling = "+";
  else if (succeeded(parser.parseOptionalMinus()))
    spelling = "-";
  else if (succeeded(parser.parseOptionalStar()))
    spelling = "*";
  else if (succeeded(parser.parseOptionalSlash()))
    spelling = "/";
  else if (succeeded(parser.parseOptionalLess()))
    spelling = thenEqual ? "<=" : "<";
  else if (succeeded(parser.parseOptionalGreater()))
    spelling = thenEqual ? ">=" : ">";
  else if (thenEqual && succeeded(parser.parseOptionalEqual()))
    spelling = "==";
  else if (parser.parseOptionalKeyword(&spelling,
                                       {"mod", "xor", "and", "or", "ne"}))
    return nullptr;
  if (spelling.ends_with("="))
    (void)parser.parseOptionalEqual();
  return pendingOperator = findKind(spelling);
}

ParseResult TermParser::parseIndex(Term &term, unsigned least) {
  if (parseOperand(term, least))
    return failure();
  bool compared = false;
  while (const KindTraits *infix = peekOperator()) {
    if (infix->precedence < least)
      break;
    pendingOperator = nullptr;
    SMLoc at = parser.getCurrentLocation();
    if (++operators > limits::kOperators)
      return parser.emitError(at) << "more than " << limits::kOperators
                                  << " operators in one statement";
    if (std::exchange(compared, infix->precedence == kComparison) && compared)
      return parser.emitError(at,
                              "comparisons do not chain; join them with 'and'");
    Term both(infix->kind, {{}, {}});
    both.arguments[0] = std::move(term);
    if (parseIndex(both.arguments[1], infix->precedence + 1))
      return failure();
    term = std::move(both);
  }
  return success();
}

/// What stands between infix operators.
ParseResult TermParser::parseOperand(Term &term, unsigned least) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > limits::kNesting)
    return parser.emitError(parser.getCurrentLocation())
           << "an expression nests more than " << limits::kNesting << " deep";
  if (succeeded(parser.parseOptionalMinus())) {
    term = {Kind::Negate, {{}}};
    return parseOperand(term.arguments[0], kUnary);
  }
  if (least <= kNot && succeeded(parser.parseOptionalKeyword("not"))) {
    term = {Kind::Not, {{}}};
    return parseIndex(term.arguments[0], kNot);
  }
  if (least == kConditional && succeeded(parser.parseOptionalKeyword("if"))) {
    term = {Kind::Select, {{}, {}, {}}};
    return failure(
        parseIndex(term.arguments[0]) || parser.parseKeyword("then") ||
        parseIndex(term.arguments[1]) || parser.parseKeyword("else") ||
        parseIndex(term.arguments[2]));
  }
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parseIndex(term) || parser.parseRParen());

  term = Kind::Constant;
  if (OptionalParseResult number = parser.parseOptionalInteger(term.number);
      number.has_value())
    return *number;
  if (failed(parser.parseOptionalSymbolName(term.name)))
    return parsePrimary(Sort::Index, term);
  term.kind = Kind::Call;
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    return parseIndex(term.arguments.emplace_back());
  });
}

ParseResult TermParser::parsePrimary(Sort sort, Term &term) {
  SMLoc at = parser.getCurrentLocation();
  Use use;
  if (OptionalParseResult named =
          parser.parseOptionalOperand(use, /*allowResultNumber=*/false);
      named.has_value())
    return failure(*named || record(use, sort, term));
  StringRef word;
  if (parser.parseOptionalKeyword(&word))
    return parser.emitError(at) << "expected " << describe(sort);
  return parseWord(sort, word, at, term);
}

ParseResult TermParser::parseWord(Sort sort, StringRef word, SMLoc at,
                                  Term &term) {
  const KindTraits *traits = findKind(word);
  if (!traits || traits->form == Form::Special || traits->form == Form::Infix) {
    InFlightDiagnostic error = parser.emitError(at);
    error << "expected " << describe(sort) << ", found '" << word << "'";
    if (word == "if" || word == "not")
      return error << "; put it in parentheses";
    return error << "; a variable is written '%" << word << "'";
  }
  if (traits->sort != sort)
    return parser.emitError(at) << "expected " << describe(sort) << ", but '"
                                << word << "' is " << describe(traits->sort);
  term = traits->kind;
  if (traits->arguments.empty())
    return success();
  if (traits->form != Form::OfTeam) {
    if (parser.parseLParen())
      return failure();
  } else if (parser.parseOptionalLParen()) {
    term = Term::ofTeam(traits->kind);
    return success();
  }
  for (char argument : traits->arguments)
    if ((!term.arguments.empty() && parser.parseComma()) ||
        parse(static_cast<Sort>(argument), term.arguments.emplace_back()))
      return failure();
  return parser.parseRParen();
}

static ArrayAttr encodeParsed(MLIRContext *context,
                              MutableArrayRef<Term> terms) {
  for (Term &term : terms)
    term.rewrite([](Term &each) {
      if (each.kind == Kind::Bound)
        each.number = 0;
    });
  SmallVector<Value> none;
  return encodeTerms(context, terms, none);
}

ArrayAttr TermParser::finish(MutableArrayRef<Term> terms,
                             SmallVectorImpl<Use> &operands,
                             SmallVectorImpl<Type> &types) {
  for (Term &term : terms)
    term.rewriteFree([&](Term &free) {
      const TypedUse &typed = uses[free.number];
      free = Kind::Operand;
      free.number = static_cast<int64_t>(operands.size());
      operands.push_back(typed.use);
      types.push_back(typeOf(typed.sort, parser.getContext()));
    });
  return encodeParsed(parser.getContext(), terms);
}

ParseResult TermParser::finish(MutableArrayRef<Term> terms,
                               OperationState &state) {
  SmallVector<Use> operands;
  SmallVector<Type> types;
  state.addAttribute("terms", finish(terms, operands, types));
  return parser.resolveOperands(operands, types, parser.getNameLoc(),
                                state.operands);
}

ParseResult TermParser::finishClosed(MutableArrayRef<Term> terms,
                                     ArrayRef<Attribute> parameters,
                                     OperationState &state) {
  for (const TypedUse &typed : uses)
    if (typed.sort != Sort::Index ||
        !llvm::is_contained(parameters, nameOf(typed.use, parser.getContext())))
      return parser.emitError(typed.use.location)
             << "'" << typed.use.name << "' is not a parameter";
  state.addAttribute("terms", encodeParsed(parser.getContext(), terms));
  return success();
}

} // namespace ccc
