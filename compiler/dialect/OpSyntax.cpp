#include "compiler/dialect/OpSyntax.h"

#include "compiler/dialect/Sched.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace ccc {
namespace {

/// A literal, a term, or an optional keyword with its term.
struct Element {
  StringRef literal;
  StringRef placeholder;
  bool optional = false;

  bool hasTerm() const { return optional || !placeholder.empty(); }
  bool isChoice() const { return placeholder.contains('|'); }
  SmallVector<StringRef> choices() const {
    return llvm::to_vector(llvm::split(placeholder, '|'));
  }
  Term absent() const { return placeholder == "$team" ? Kind::Team : Term(); }

  /// The sorts that the term may have.
  StringRef sorts() const {
    return llvm::StringSwitch<StringRef>(placeholder)
        .Case("$team", "t")
        .Case("$buffer", "b")
        .Case("$chunks", "c")
        .Case("$row", "r")
        .Case("$data", "cv")
        .Cases({"$name", "$text", "$result"}, "n")
        .Default("i");
  }
};

SmallVector<Element> elementsOf(StringRef syntax) {
  SmallVector<Element> elements;
  bool inGroup = false;
  for (StringRef word : llvm::split(syntax, ' ')) {
    if (word == "[" || word == "]") {
      inGroup = word == "[";
      if (inGroup)
        elements.push_back({.optional = true});
      continue;
    }
    if (word.empty())
      continue;
    Element &element = inGroup ? elements.back() : elements.emplace_back();
    bool isTerm = word.starts_with("$") || word.contains('|');
    (isTerm ? element.placeholder : element.literal) = word;
  }
  return elements;
}

ParseResult parseLiteral(OpAsmParser &parser, StringRef literal) {
  if (literal == "(")
    return parser.parseLParen();
  if (literal == ")")
    return parser.parseRParen();
  if (literal == ",")
    return parser.parseComma();
  if (literal == "<=")
    return failure(parser.parseLess() || parser.parseEqual());
  return parser.parseKeyword(literal);
}

ParseResult parsePlaceholder(TermParser &terms, const Element &element,
                             Term &term) {
  OpAsmParser &parser = terms.parser;
  Builder &builder = parser.getBuilder();
  if (element.placeholder.empty()) {
    term = 1;
  } else if (element.placeholder == "$result") {
    term = builder.getStringAttr(parser.getResultName(0).first);
  } else if (element.placeholder == "$text") {
    std::string text;
    if (parser.parseString(&text))
      return failure();
    term = builder.getStringAttr(text);
  } else if (element.isChoice()) {
    SmallVector<StringRef> choices = element.choices();
    StringRef word;
    if (parser.parseOptionalKeyword(&word, choices))
      return parser.emitError(parser.getCurrentLocation())
             << "expected one of " << llvm::join(choices, ", ");
    term = llvm::find(choices, word) - choices.begin();
  } else if (element.placeholder == "$data") {
    return terms.parseChunksOr(Sort::Value, term);
  } else {
    return terms.parse(static_cast<Sort>(element.sorts().front()), term);
  }
  return success();
}

} // namespace

ParseResult parseSyntax(TermParser &parser, StringRef syntax, Terms &terms) {
  for (const Element &element : elementsOf(syntax)) {
    if (!element.hasTerm()) {
      if (parseLiteral(parser.parser, element.literal))
        return failure();
    } else if (element.optional &&
               parser.parser.parseOptionalKeyword(element.literal)) {
      terms.push_back(element.absent());
    } else if (parsePlaceholder(parser, element, terms.emplace_back())) {
      return failure();
    }
  }
  return success();
}

void printTerm(OpAsmPrinter &printer, const Term &term) {
  term.print(printer.getStream(), [&](Value value) { printer << value; });
}

void printSyntax(OpAsmPrinter &printer, StringRef syntax,
                 ArrayRef<Term> terms) {
  bool wantsSpace = false;
  auto begin = [&](StringRef word) {
    if (wantsSpace && word != ")" && word != ",")
      printer << ' ';
    printer << word;
    wantsSpace = word != "(" && word != "bytes";
  };
  for (const Element &element : elementsOf(syntax)) {
    if (!element.hasTerm()) {
      begin(element.literal);
      continue;
    }
    const Term &term = terms.consume_front();
    if (element.placeholder == "$result" ||
        (element.optional && term == element.absent()))
      continue;
    if (element.optional)
      begin(element.literal);
    if (element.placeholder.empty())
      continue;
    begin("");
    if (element.isChoice())
      printer << element.choices()[term.number];
    else if (element.placeholder == "$text")
      printer.printString(term.name.getValue());
    else
      printTerm(printer, term);
  }
}

ParseResult parseTerms(OpAsmParser &parser, ArrayAttr &terms,
                       SmallVectorImpl<TermParser::Use> &operands,
                       SmallVectorImpl<Type> &types, StringRef syntax) {
  TermParser termParser(parser);
  Terms parsed;
  if (parseSyntax(termParser, syntax, parsed))
    return failure();
  terms = termParser.finish(parsed, operands, types);
  return success();
}

void printTerms(OpAsmPrinter &printer, Operation *op, ArrayAttr, OperandRange,
                TypeRange, StringRef syntax) {
  printSyntax(printer, syntax, getTerms(op));
}

static LogicalResult verifySort(Operation *op, const Term &term,
                                StringRef sorts) {
  if (std::optional<std::string> flaw = term.findFlaw())
    return op->emitOpError(*flaw);
  if (!sorts.contains(static_cast<char>(term.sort())))
    return op->emitOpError()
           << "has " << describe(term.sort()) << " where it needs "
           << describe(static_cast<Sort>(sorts.front()));
  return success();
}

LogicalResult verifyTerms(Operation *op, StringRef syntax, StringRef rest) {
  Terms terms = getTerms(op);
  SmallVector<Element> elements = elementsOf(syntax);
  llvm::erase_if(elements, [](const Element &each) { return !each.hasTerm(); });
  if (terms.size() < elements.size() ||
      (rest.empty() && terms.size() > elements.size()))
    return op->emitOpError()
           << "has " << terms.size() << " terms, but its syntax has "
           << elements.size();
  for (auto [index, term] : llvm::enumerate(terms)) {
    const Element *element =
        index < elements.size() ? &elements[index] : nullptr;
    if (element && element->optional && term == element->absent())
      continue;
    if (failed(verifySort(op, term, element ? element->sorts() : rest)))
      return failure();
    if (element && element->isChoice() &&
        (term.kind != Kind::Constant ||
         static_cast<uint64_t>(term.number) >= element->choices().size()))
      return op->emitOpError() << "needs one of " << element->placeholder;
  }
  return sched::verifyScope(op, terms);
}

} // namespace ccc
