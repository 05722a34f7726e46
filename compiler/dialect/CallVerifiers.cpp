#include "compiler/dialect/CallVerifiers.h"

#include "compiler/dialect/Sched.h"
#include "format/Text.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace ccc::sched {

/// A name cannot be looked up until the file's imports have been read.
static bool hasUnresolvedImports(Operation *op) {
  auto module = op->getParentOfType<ModuleOp>();
  return !module.getOps<ImportOp>().empty();
}

template <typename Op>
static Op lookUp(Operation *from, StringAttr name,
                 SymbolTableCollection &symbols) {
  return symbols.lookupSymbolIn<Op>(from->getParentOfType<ModuleOp>(), name);
}

static LogicalResult verifyFunctionCall(Operation *op, const Term &call,
                                        SymbolTableCollection &symbols) {
  auto function = lookUp<FuncOp>(op, call.name, symbols);
  if (!function && hasUnresolvedImports(op))
    return success();
  if (!function)
    return op->emitError() << "no index function is called @"
                           << call.name.getValue();
  auto parameters = function.getParametersAttr();
  if (parameters && parameters.size() != call.arguments.size())
    return op->emitError() << "@" << call.name.getValue() << " takes "
                           << counted(parameters.size(), "argument") << ", not "
                           << call.arguments.size();
  return success();
}

static LogicalResult verifyNamedArguments(CallOp call, AlgorithmOp callee) {
  Terms terms = getTerms(call);
  ArrayRef<Term> named =
      ArrayRef(terms).drop_front(CallOp::kTeam + 1 + call.getBuffers().size());
  llvm::StringSet<> seen;
  for (; !named.empty(); named = named.drop_front(2)) {
    if (named.size() < 2 || named[0].kind != Kind::Name ||
        named[1].sort() != Sort::Index)
      return call.emitError("buffers come before named arguments");
    StringAttr name = named[0].name;
    if (name == "root" ? !callee.getCollective().rooted()
                       : !llvm::is_contained(callee.getParameters(), name))
      return call.emitError()
             << "@" << callee.getSymName() << " has no parameter '"
             << name.getValue() << "'";
    if (!seen.insert(name).second)
      return call.emitError() << "'" << name.getValue() << "' is given twice";
  }
  return success();
}

static LogicalResult verifyAlgorithmCall(CallOp call,
                                         SymbolTableCollection &symbols) {
  StringRef name = call.getCallee().name;
  auto callee = lookUp<AlgorithmOp>(call, call.getCallee().name, symbols);
  if (!callee && hasUnresolvedImports(call))
    return success();
  if (!callee)
    return call.emitError() << "no algorithm is called @" << name;

  const CollectiveTraits &inner = callee.getCollective();
  const CollectiveTraits &outer =
      call->getParentOfType<AlgorithmOp>().getCollective();
  size_t buffers = inner.input == Blocks::None ? 0 : 2;
  if (call.getBuffers().size() != buffers)
    return call.emitError() << "@" << name << " takes " << buffers
                            << " buffers, not " << call.getBuffers().size();
  if (call.getPartial() && !inner.reduces)
    return call.emitError()
           << "'partial' needs a reduction, and @" << name << " has none";
  if (inner.reduces && !outer.reduces)
    return call.emitError() << "@" << name << " reduces, but "
                            << StringRef(outer.name) << " has no operator";
  if (inner.rooted() && !call.getNamedArgument("root") &&
      (!outer.rooted() || call.getTeam().kind != Kind::Team))
    return call.emitError()
           << "@" << name << " needs a root here; add 'root = ...'";
  return verifyNamedArguments(call, callee);
}

LogicalResult verifyCallsIn(Operation *top, SymbolTableCollection &symbols) {
  auto check = [&](Operation *op) -> WalkResult {
    auto isWrongCall = [&](const Term &term) {
      return term.kind == Kind::Call &&
             failed(verifyFunctionCall(op, term, symbols));
    };
    for (const Term &term : getTerms(op))
      if (term.find(isWrongCall))
        return failure();
    auto call = dyn_cast<CallOp>(op);
    return call ? verifyAlgorithmCall(call, symbols) : success();
  };
  return failure(top->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

} // namespace ccc::sched
