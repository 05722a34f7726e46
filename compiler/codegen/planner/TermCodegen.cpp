#include "compiler/codegen/planner/TermCodegen.h"

#include "compiler/dialect/Sched.h"

using namespace mlir;

namespace ccc {

Register TermCodegen::input(PlannerInput which) {
  return out.compute(Opcode::Input, {}, static_cast<uint32_t>(which));
}

void TermCodegen::evaluateInto(Register target, const Term &term) {
  Assembler::Scope scope(out);
  out.emit(Opcode::Move, {target, evaluate(term)});
}

/// Only the chosen side runs, so it can guard a division or end a recursion.
Register TermCodegen::select(const Term &condition, const Term &then,
                             const Term &otherwise) {
  Register result = out.allocate();
  Assembler::Scope scope(out);
  out.branch(
      evaluate(condition), [&] { evaluateInto(result, then); },
      [&] { evaluateInto(result, otherwise); });
  return result;
}

Register TermCodegen::call(const Term &term) {
  Register result = out.allocate();
  Assembler::Scope scope(out);
  for (const Term &argument : term.arguments)
    evaluateInto(out.allocate(), argument);
  auto count = static_cast<Register>(term.arguments.size());
  calls.emplace_back(
      out.emit(Opcode::Call, {result, count == 0 ? 0 : result + 1, count}),
      term.name);
  return result;
}

/// For a term that one instruction computes from its arguments.
Register TermCodegen::compute(const Term &term) {
  Register result = out.allocate();
  Assembler::Scope scope(out);
  Register x = evaluate(term.arguments[0]);
  Register y = term.arguments.size() > 1 ? evaluate(term.arguments[1]) : 0;
  out.emit(*traitsOf(term.kind).opcode, {result, x, y});
  return result;
}

static Term asCondition(const Term &term) {
  return term.isCondition() ? term : Term(Kind::NotEqual, {term, 0});
}

Register TermCodegen::evaluate(const Term &term) {
  const std::vector<Term> &of = term.arguments;
  switch (term.kind) {
  case Kind::Constant:
    return out.constant(term.number);
  case Kind::Operand:
    return values.at(term.value);
  case Kind::Bound:
    return llvm::find_if(
               llvm::reverse(bound),
               [&](const auto &each) { return each.first == term.name; })
        ->second;
  case Kind::Call:
    return call(term);
  case Kind::Select:
    return select(of[0], of[1], of[2]);
  case Kind::And:
    return term.isCondition() ? select(of[0], asCondition(of[1]), 0)
                              : compute(term);
  case Kind::Or:
    return term.isCondition() ? select(of[0], 1, asCondition(of[1]))
                              : compute(term);
  case Kind::Negate:
    return compute({Kind::Subtract, {0, of[0]}});
  case Kind::Greater:
    return compute({Kind::Less, {of[1], of[0]}});
  case Kind::GreaterEqual:
    return compute({Kind::LessEqual, {of[1], of[0]}});
  case Kind::Log2:
    return compute({Kind::Log, {2, of[0]}});
  case Kind::Team:
    return out.constant(0);
  case Kind::Uniform:
    return out.compute(Opcode::Uniform, {evaluate(of[0].arguments[0])});
  case Kind::Seated: {
    Register result = out.compute(Opcode::Move, {evaluate(of[2])});
    out.emit(Opcode::Seated, {result, evaluate(of[0]), evaluate(of[1])});
    return result;
  }
  case Kind::Remote:
    return out.compute(
        Opcode::Remote,
        {out.compute(Opcode::Member, {evaluate(of[0]), evaluate(of[1])})});
  case Kind::Offers:
    return out.compute(
        Opcode::Offers,
        {out.compute(Opcode::Member, {evaluate(of[0]), evaluate(of[1])}),
         evaluate(of[2])});
  case Kind::Bytes:
    return input(PlannerInput::Bytes);
  case Kind::Channel:
    return input(PlannerInput::Channel);
  case Kind::Channels:
    return input(PlannerInput::Channels);
  case Kind::Slices:
    return input(PlannerInput::Slices);
  case Kind::Wanted:
    return input(PlannerInput::Protocol);
  case Kind::Simple:
    return out.constant(static_cast<int64_t>(Protocol::Simple));
  case Kind::LL:
    return out.constant(static_cast<int64_t>(Protocol::LL));
  default:
    return compute(term);
  }
}

void TermCodegen::pick(const Term &chunks) {
  Assembler::Scope scope(out);
  const std::vector<Term> &of = chunks.arguments;
  Register view = evaluate(of[0]);
  if (chunks.kind == Kind::All) {
    out.emit(Opcode::PickAll, {view});
    return;
  }
  if (chunks.kind == Kind::Pick) {
    out.emit(Opcode::Pick, {view, evaluate(of[1])});
    return;
  }
  loop({of[kGatherFirst], of[kGatherEnd], of[kGatherStride]},
       [&](Register variable) {
         bound.emplace_back(chunks.name, variable);
         uint32_t skip =
             out.emit(Opcode::JumpIfZero, {evaluate(of[kGatherFilter])});
         out.emit(Opcode::Pick, {view, evaluate(of[kGatherIndex])});
         out.land(skip);
         bound.pop_back();
       });
}

/// Counts its trips before the first, so an endless or huge loop fails at once.
void TermCodegen::loop(const LoopBounds &bounds,
                       function_ref<void(Register)> body) {
  Assembler::Scope scope(out);
  bool geometric = static_cast<bool>(bounds.factor);
  Register first = evaluate(bounds.first);
  Register one = out.constant(1);
  const Term &increment = geometric ? bounds.factor : bounds.stride;
  Register stride = increment ? evaluate(increment) : one;
  Register trips = out.compute(Opcode::Move, {first});
  out.emit(Opcode::Trips, {trips, evaluate(bounds.end), stride}, geometric);
  Register left = out.compute(Opcode::Move, {trips});

  uint32_t top = out.emit(Opcode::JumpIfZero, {left});
  Register trip = bounds.reversed
                      ? out.compute(Opcode::Subtract, {left, one})
                      : out.compute(Opcode::Subtract, {trips, left});
  if (increment)
    trip = out.compute(geometric ? Opcode::Power : Opcode::Multiply,
                       {stride, trip});
  body(out.compute(geometric ? Opcode::Multiply : Opcode::Add, {first, trip}));
  out.emit(Opcode::Subtract, {left, left, one});
  out.emit(Opcode::Jump, {}, top);
  out.land(top);
}

uint32_t TermCodegen::emitCondition(const Term &term, ArrayAttr parameters) {
  Assembler::Scope scope(out);
  uint32_t entry = out.here();
  for (auto [index, name] :
       llvm::enumerate(parameters.getAsRange<StringAttr>()))
    bound.emplace_back(name, out.compute(Opcode::Parameter, {}, index));
  out.emit(Opcode::Return, {evaluate(term)});
  bound.clear();
  return entry;
}

LogicalResult TermCodegen::emitFunctions(ModuleOp module) {
  DenseMap<StringAttr, uint32_t> entries;
  SymbolTableCollection symbols;
  while (!calls.empty()) {
    auto [address, name] = calls.back();
    calls.pop_back();
    auto [entry, isNew] = entries.try_emplace(name, out.here());
    out.program.code[address].immediate = entry->second;
    if (!isNew)
      continue;
    auto function = symbols.lookupSymbolIn<sched::FuncOp>(module, name);
    if (!function)
      return module.emitError()
             << "no index function is called @" << name.getValue();
    Assembler::Scope scope(out);
    out.locate(function.getLoc());
    for (auto parameter : function.getParameters().getAsRange<StringAttr>())
      bound.emplace_back(parameter, out.allocate());
    out.emit(Opcode::Return, {evaluate(function.getDefinition())});
    bound.clear();
  }
  return success();
}

} // namespace ccc
