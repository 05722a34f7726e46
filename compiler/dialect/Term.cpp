#include "compiler/dialect/Term.h"

#include "compiler/dialect/Sched.h"

#include <array>

using namespace mlir;

namespace ccc {

static constexpr std::array kKinds = {
#define CCC_TERM_OPCODE(name) Opcode::name
#define CCC_TERM_TRAITS(kind, spelling, form, precedence, sort, arguments,     \
                        opcode)                                                \
  KindTraits{Kind::kind, spelling,  Form::form, precedence,                    \
             Sort::sort, arguments, opcode},
    CCC_TERM_KINDS(CCC_TERM_TRAITS, CCC_TERM_OPCODE)
#undef CCC_TERM_TRAITS
#undef CCC_TERM_OPCODE
};

const KindTraits &traitsOf(Kind kind) {
  return kKinds[static_cast<size_t>(kind)];
}

const KindTraits *findKind(StringRef spelling) {
  const auto *found = llvm::find_if(kKinds, [&](const KindTraits &each) {
    return each.spelling == spelling;
  });
  return found == kKinds.end() ? nullptr : found;
}

StringRef describe(Sort sort) {
  switch (sort) {
  case Sort::Index:
    return "an index";
  case Sort::Team:
    return "a team";
  case Sort::Buffer:
    return "a buffer";
  case Sort::Chunks:
    return "chunks of a buffer";
  case Sort::Value:
    return "a value";
  case Sort::Row:
    return "a row";
  case Sort::Name:
    return "a name";
  case Sort::None:
    break;
  }
  return "nothing";
}

Type typeOf(Sort sort, MLIRContext *context) {
  switch (sort) {
  case Sort::Index:
    return IndexType::get(context);
  case Sort::Team:
    return sched::TeamType::get(context);
  case Sort::Buffer:
    return sched::BufferType::get(context);
  case Sort::Value:
    return sched::ValueType::get(context);
  case Sort::Row:
    return sched::RowType::get(context);
  default:
    return {};
  }
}

Sort Term::sort() const {
  if (kind != Kind::Operand || !value)
    return traitsOf(kind).sort;
  for (Sort each :
       {Sort::Index, Sort::Team, Sort::Buffer, Sort::Value, Sort::Row})
    if (value.getType() == typeOf(each, value.getContext()))
      return each;
  return Sort::None;
}

bool Term::isCondition() const {
  if (kind == Kind::And || kind == Kind::Or)
    return arguments[0].isCondition() || arguments[1].isCondition();
  return kind == Kind::Not || kind == Kind::Uniform ||
         traitsOf(kind).precedence == kComparison;
}

const Term *Term::find(function_ref<bool(const Term &)> predicate) const {
  if (predicate(*this))
    return this;
  for (const Term &argument : arguments)
    if (const Term *found = argument.find(predicate))
      return found;
  return nullptr;
}

bool Term::mentions(std::initializer_list<Kind> kinds) const {
  return find([&](const Term &each) {
           return llvm::is_contained(kinds, each.kind);
         }) != nullptr;
}

void Term::rewrite(function_ref<void(Term &)> visit) {
  for (Term &argument : arguments)
    argument.rewrite(visit);
  visit(*this);
}

void Term::rewriteFree(function_ref<void(Term &)> visit) {
  if (kind == Kind::Bound)
    return visit(*this);
  for (size_t i = 0; i < arguments.size(); ++i) {
    bool binds =
        kind == Kind::Gather && (i == kGatherIndex || i == kGatherFilter);
    arguments[i].rewriteFree([&](Term &bound) {
      if (!binds || bound.name != name)
        visit(bound);
    });
  }
}

std::optional<std::string> Term::findFlaw() const {
  const KindTraits &traits = traitsOf(kind);
  if (kind == Kind::Operand && !value)
    return "refers to an operand that it does not have";
  if (!name && llvm::is_contained(
                   {Kind::Bound, Kind::Name, Kind::Call, Kind::Gather}, kind))
    return ("has a '" + traits.spelling + "' term without a name").str();
  if (kind != Kind::Call && arguments.size() != traits.arguments.size())
    return ("gives '" + traits.spelling + "' the wrong number of arguments")
        .str();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (auto flaw = arguments[i].findFlaw())
      return flaw;
    Sort wanted = kind == Kind::Call ? Sort::Index
                                     : static_cast<Sort>(traits.arguments[i]);
    if (arguments[i].sort() != wanted)
      return ("gives '" + traits.spelling + "' " +
              describe(arguments[i].sort()) + " where it needs " +
              describe(wanted))
          .str();
  }
  if (kind == Kind::Uniform && arguments[0].kind != Kind::Node)
    return "may only ask for 'uniform(node)'";
  return std::nullopt;
}

static sched::TermAttr encode(MLIRContext *context, const Term &term,
                              SmallVectorImpl<Value> &operands) {
  int64_t number = term.number;
  if (term.kind == Kind::Operand && term.value) {
    number = llvm::find(operands, term.value) - operands.begin();
    if (static_cast<size_t>(number) == operands.size())
      operands.push_back(term.value);
  }
  SmallVector<sched::TermAttr> arguments;
  for (const Term &argument : term.arguments)
    arguments.push_back(encode(context, argument, operands));
  return sched::TermAttr::get(context, static_cast<unsigned>(term.kind), number,
                              term.name, arguments);
}

ArrayAttr encodeTerms(MLIRContext *context, ArrayRef<Term> terms,
                      SmallVectorImpl<Value> &operands) {
  SmallVector<Attribute> attributes;
  for (const Term &term : terms)
    attributes.push_back(encode(context, term, operands));
  return ArrayAttr::get(context, attributes);
}

Term decodeTerm(Attribute attribute, ValueRange operands) {
  auto encoded = cast<sched::TermAttr>(attribute);
  Term term(static_cast<Kind>(encoded.getKind()));
  term.name = encoded.getLabel();
  if (term.kind != Kind::Operand)
    term.number = encoded.getNumber();
  else if (static_cast<uint64_t>(encoded.getNumber()) < operands.size())
    term.value = operands[encoded.getNumber()];
  for (sched::TermAttr argument : encoded.getArguments())
    term.arguments.push_back(decodeTerm(argument, operands));
  return term;
}

static constexpr StringLiteral kTermsAttribute = "terms";

Terms getTerms(Operation *op) {
  Terms terms;
  if (auto encoded = op->getAttrOfType<ArrayAttr>(kTermsAttribute))
    for (Attribute each : encoded)
      terms.push_back(decodeTerm(each, op->getOperands()));
  return terms;
}

void setTerms(Operation *op, ArrayRef<Term> terms) {
  SmallVector<Value> operands;
  op->setAttr(kTermsAttribute, encodeTerms(op->getContext(), terms, operands));
  op->setOperands(operands);
}

void setTerm(Operation *op, unsigned index, const Term &term) {
  Terms terms = getTerms(op);
  terms[index] = term;
  setTerms(op, terms);
}

void addTerms(OperationState &state, ArrayRef<Term> terms) {
  state.addAttribute(kTermsAttribute,
                     encodeTerms(state.getContext(), terms, state.operands));
}

void rewriteTerms(Region &region, function_ref<void(Term &)> visit) {
  region.walk([&](Operation *op) {
    Terms terms = getTerms(op);
    for (Term &term : terms)
      term.rewrite(visit);
    if (!terms.empty())
      setTerms(op, terms);
  });
}

} // namespace ccc
