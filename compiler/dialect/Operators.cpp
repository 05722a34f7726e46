// `sched.operator`: its syntax, its rules and its formula.

#include "compiler/dialect/Sched.h"
#include "format/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace ccc::sched {

using Fields = SmallVector<Attribute>;

ParseResult OperatorOp::parse(OpAsmParser &parser, OperationState &state) {
  parser.getContext()->loadDialect<arith::ArithDialect, math::MathDialect>();
  SmallVector<OpAsmParser::Argument> fields;
  auto parseOperand = [&] {
    return parser.parseArgumentList(fields, AsmParser::Delimiter::Paren,
                                    /*allowType=*/true);
  };
  StringAttr name;
  if (parser.parseSymbolName(name, "sym_name", state.attributes) ||
      parseOperand())
    return failure();
  size_t left = fields.size();
  SMLoc at = parser.getCurrentLocation();
  if (failed(parser.parseOptionalComma()))
    return parser.emitError(at) << "expected two operands, each in brackets, "
                                   "such as (%a: f32), (%b: f32)";
  if (parseOperand())
    return failure();
  if (fields.size() != 2 * left)
    return parser.emitError(at)
           << "the left operand has " << counted(left, "field")
           << ", but the right one has " << fields.size() - left;
  if (succeeded(parser.parseOptionalKeyword("commutative")))
    state.addAttribute("commutative", parser.getBuilder().getUnitAttr());
  Region &body = *state.addRegion();
  if (parser.parseRegion(body, fields))
    return failure();
  // The verifier says what is missing.
  if (body.empty())
    body.emplaceBlock();
  return success();
}

void OperatorOp::print(OpAsmPrinter &printer) {
  auto printOperand = [&](ArrayRef<BlockArgument> fields) {
    printer << '(';
    llvm::interleaveComma(fields, printer, [&](BlockArgument field) {
      printer.printRegionArgument(field);
    });
    printer << ')';
  };
  ArrayRef<BlockArgument> fields = getBodyRegion().getArguments();
  printer << ' ';
  printer.printSymbolName(getSymName());
  printOperand(fields.take_front(fields.size() / 2));
  printer << ", ";
  printOperand(fields.drop_front(fields.size() / 2));
  printer << (getCommutative() ? " commutative " : " ");
  printer.printRegion(getBodyRegion(), /*printEntryBlockArgs=*/false);
}

static std::optional<ElementType> fieldTypeOf(Type type) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  for (ElementType field : kFieldTypes)
    if (traitsOf(field).name == name)
      return field;
  return std::nullopt;
}

static std::string listFieldTypes() {
  return commaSeparated(kFieldTypes,
                        [](ElementType type) { return traitsOf(type).name; });
}

static OwnOperator declarationOf(OperatorOp op) {
  OwnOperator declared{op.getSymName().str(), {}, op.getCommutative()};
  ArrayRef<BlockArgument> fields = op.getBodyRegion().getArguments();
  for (BlockArgument field : fields.take_front(fields.size() / 2))
    declared.fields.push_back(
        fieldTypeOf(field.getType()).value_or(kFieldTypes.front()));
  return declared;
}

static LogicalResult verifyStatement(Operation &op) {
  auto [dialect, name] = op.getName().getStringRef().split('.');
  std::span<const std::string_view> allowed;
  if (dialect == "arith")
    allowed = kFormulaArithOps;
  else if (dialect == "math")
    allowed = kFormulaMathOps;
  else
    return op.emitError("an operator has only 'arith' and 'math' ops, and "
                        "then 'yield'");
  if (!llvm::is_contained(allowed, std::string_view(name))) {
    InFlightDiagnostic error = op.emitError()
                               << "an operator cannot use '"
                               << op.getName().getStringRef() << "'";
    error.attachNote() << "of '" << dialect << "' it can use "
                       << commaSeparated(allowed);
    return error;
  }
  if (Type type = op.getResult(0).getType();
      !type.isSignlessInteger(1) && !fieldTypeOf(type))
    return op.emitError() << "an operator cannot compute in " << type
                          << "; the types are i1, " << listFieldTypes();
  if (auto rounding = dyn_cast<arith::TruncFOp>(op);
      rounding && rounding.getRoundingmodeAttr())
    return op.emitError("an operator always rounds to nearest; leave out the "
                        "rounding mode");
  return success();
}

/// Empty if MLIR cannot fold some op.
static Fields evaluate(OperatorOp op, const Fields &left, const Fields &right) {
  // Folding may change an op.
  OwningOpRef<OperatorOp> copy = op.clone();
  Block &body = copy->getBodyRegion().front();
  DenseMap<Value, Attribute> known;
  for (auto [index, field] : llvm::enumerate(body.getArguments()))
    known[field] =
        index < left.size() ? left[index] : right[index - left.size()];
  Fields operands;
  for (Operation &statement : body) {
    operands = llvm::map_to_vector(statement.getOperands(), [&](Value value) {
      return known.lookup(value);
    });
    if (!llvm::all_of(operands,
                      llvm::IsaAndPresentPred<IntegerAttr, FloatAttr>))
      return {};
    if (isa<YieldOp>(statement))
      break;
    SmallVector<OpFoldResult> folded;
    if (failed(statement.fold(operands, folded)) || folded.empty())
      return {};
    auto same = dyn_cast<Value>(folded[0]);
    Attribute result = same ? known.lookup(same) : cast<Attribute>(folded[0]);
    known[statement.getResult(0)] = result;
  }
  return operands;
}

static std::string spell(const Fields &fields) {
  return concat(
      '(',
      commaSeparated(fields,
                     [](Attribute field) {
                       if (auto integer = dyn_cast<IntegerAttr>(field))
                         return concat(integer.getInt());
                       SmallString<16> text;
                       cast<FloatAttr>(field).getValue().toString(text, 4);
                       return std::string(text);
                     }),
      ')');
}

/// By more than rounding can explain.
static bool differ(Attribute one, Attribute other) {
  if (isa<IntegerAttr>(one))
    return one != other;
  double x = cast<FloatAttr>(one).getValueAsDouble();
  double y = cast<FloatAttr>(other).getValueAsDouble();
  return std::abs(x - y) > (1 + std::abs(x)) / 16;
}

/// A test on a few small numbers, which catches most mistakes but proves
/// nothing.
static LogicalResult verifyCommutes(OperatorOp op, TypeRange types) {
  constexpr std::array<int64_t, 7> kSamples = {2, 7, 3, 1, 11, 5, 4};
  auto sample = [&](size_t first) {
    Fields fields;
    for (Type type : types) {
      int64_t number = kSamples[(first + 2 * fields.size()) % kSamples.size()];
      if (isa<FloatType>(type))
        fields.push_back(FloatAttr::get(type, static_cast<double>(number)));
      else
        fields.push_back(IntegerAttr::get(type, number));
    }
    return fields;
  };
  for (size_t first = 0; first < kSamples.size(); ++first) {
    Fields one = sample(first), other = sample(first + 1);
    Fields forwards = evaluate(op, one, other);
    Fields backwards = evaluate(op, other, one);
    for (auto [x, y] : llvm::zip(forwards, backwards))
      if (differ(x, y))
        return op.emitError()
               << "@" << op.getSymName() << " is declared commutative, but "
               << spell(one) << " with " << spell(other) << " gives "
               << spell(forwards) << ", and the other way round "
               << spell(backwards);
  }
  return success();
}

LogicalResult OperatorOp::verifyRegions() {
  Block &body = getBodyRegion().front();
  for (BlockArgument field : body.getArguments())
    if (!fieldTypeOf(field.getType()))
      return mlir::emitError(field.getLoc())
             << "a field cannot be " << field.getType() << "; the types are "
             << listFieldTypes();
  TypeRange both(body.getArguments());
  TypeRange types = both.take_front(both.size() / 2);
  if (types != both.drop_front(types.size()))
    return emitError("the two operands must have fields of the same types");
  OwnOperator declared = declarationOf(*this);
  if (std::string fault = declared.findFault(); !fault.empty())
    return emitError(fault);

  if (body.empty() || !isa<YieldOp>(body.back()))
    return emitError("an operator ends with 'yield' and its result's fields");
  if (body.getOperations().size() > kMostFormulaOps + 1)
    return emitError() << "an operator has at most " << kMostFormulaOps
                       << " ops";
  for (Operation &op : llvm::drop_end(body))
    if (failed(verifyStatement(op)))
      return failure();
  if (TypeRange(body.back().getOperands()) != types)
    return body.back().emitError() << "expected a result like the operands, "
                                   << declared.describeFields();
  return getCommutative() ? verifyCommutes(*this, types) : success();
}

static uint64_t immediateOf(Operation &op) {
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return static_cast<uint64_t>(comparison.getPredicate());
  if (auto comparison = dyn_cast<arith::CmpFOp>(op))
    return static_cast<uint64_t>(comparison.getPredicate());
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (!constant)
    return 0;
  if (auto real = dyn_cast<FloatAttr>(constant.getValue()))
    return real.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(constant.getValue()).getValue().getZExtValue();
}

Formula OperatorOp::toFormula() {
  Block &body = getBodyRegion().front();
  DenseMap<Value, uint32_t> numbers;
  auto define = [&](Value value) {
    numbers.try_emplace(value, static_cast<uint32_t>(numbers.size()));
  };
  auto operandsOf = [&](Operation &op) {
    std::vector<uint32_t> operands;
    for (Value operand : op.getOperands())
      operands.push_back(numbers.lookup(operand));
    return operands;
  };
  llvm::for_each(body.getArguments(), define);
  Formula formula{declarationOf(*this)};
  for (Operation &op : llvm::drop_end(body)) {
    formula.steps.push_back({op.getName().getStringRef().str(),
                             fieldTypeOf(op.getResult(0).getType()),
                             operandsOf(op), immediateOf(op)});
    define(op.getResult(0));
  }
  formula.results = operandsOf(body.back());
  return formula;
}

} // namespace ccc::sched
