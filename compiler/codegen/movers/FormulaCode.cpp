// Every value of the formula becomes a vector with a lane for each element.
// Whatever MLIR leaves undefined gets a meaning here, since ranks on different
// targets must agree on it.

#include "compiler/codegen/movers/FormulaCode.h"

#include "compiler/codegen/movers/Elementary.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <limits>

using namespace mlir;

namespace ccc {
namespace {

using ScalarType = std::optional<ElementType>;

bool isHalf(ScalarType type) {
  return type == ElementType::F16 || type == ElementType::BF16;
}

/// f16 and bf16 are held as their bits, and computed in f32.
struct Lanes {
  Value vector;
  ScalarType type;
};

using Element = SmallVector<Lanes>;

class FormulaEmitter {
public:
  FormulaEmitter(ImplicitLocOpBuilder &builder, const Formula &formula,
                 Conversions conversions, VectorType packed)
      : b(builder), formula(formula), declared(formula.declared),
        conversions(conversions), packed(packed),
        lanes(packed.getNumElements() * packed.getElementTypeBitWidth() / 8 /
              declared.bytes()) {}

  Value emit(Value packedLeft, Value packedRight) {
    Element left = unpack(packedLeft), right = unpack(packedRight);
    if (declared.commutative)
      sortByBits(left, right);
    Element values = left;
    values.append(right);
    auto lookUp = [&](const std::vector<uint32_t> &numbers) {
      return Element(llvm::map_range(
          numbers, [&](uint32_t number) { return values[number]; }));
    };
    for (const Formula::Step &step : formula.steps)
      values.push_back({emitStep(step, lookUp(step.operands)), step.type});
    return pack(lookUp(formula.results));
  }

private:
  IntegerType bitsTypeOf(ScalarType type) {
    return b.getIntegerType(type ? 8 * traitsOf(*type).bytes : 1);
  }
  Type heldTypeOf(ScalarType type) {
    if (type == ElementType::F32)
      return b.getF32Type();
    return type == ElementType::F64 ? Type(b.getF64Type()) : bitsTypeOf(type);
  }
  VectorType vectorOf(Type lane) const { return VectorType::get(lanes, lane); }
  Value fromBits(Value bits, ScalarType type) {
    return reinterpret(b, bits, heldTypeOf(type));
  }
  Value bitsOf(Lanes value) {
    return reinterpret(b, value.vector, bitsTypeOf(value.type));
  }
  Value integers(Type vector, int64_t number) {
    auto type = cast<VectorType>(vector);
    APInt lane = APInt(64, number).trunc(type.getElementTypeBitWidth());
    return arith::ConstantOp::create(b, DenseElementsAttr::get(type, lane));
  }
  Value reals(Value like, double number) {
    auto type = cast<VectorType>(like.getType());
    Attribute lane = b.getFloatAttr(type.getElementType(), number);
    return arith::ConstantOp::create(b, DenseElementsAttr::get(type, lane));
  }
  Value select(Value condition, Value ifSet, Value otherwise) {
    return arith::SelectOp::create(b, condition, ifSet, otherwise);
  }
  Value equals(Value vector, int64_t number) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, vector,
                                 integers(vector.getType(), number));
  }
  Value isNaN(Value vector) {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, vector, vector);
  }
  Value create(StringRef op, ValueRange operands, Type result) {
    return b
        .OpBuilder::create(b.getLoc(), b.getStringAttr(op), operands, result)
        ->getResult(0);
  }

  /// Where a field is, among lanes as wide as it.
  int64_t positionOf(size_t field, int64_t element) const {
    return (element * declared.bytes() + declared.offsetOf(field)) /
           traitsOf(declared.fields[field]).bytes;
  }

  Element unpack(Value vector) {
    Element element;
    for (auto [field, type] : llvm::enumerate(declared.fields)) {
      Value all = reinterpret(b, vector, bitsTypeOf(type));
      SmallVector<int64_t> positions;
      for (int64_t lane = 0; lane < lanes; ++lane)
        positions.push_back(positionOf(field, lane));
      Value bits = vector::ShuffleOp::create(b, all, all, positions);
      element.push_back({fromBits(bits, type), type});
    }
    return element;
  }

  /// Padding becomes 0.
  Value pack(const Element &element) {
    Value result = integers(packed, 0);
    for (auto [field, value] : llvm::enumerate(element)) {
      Value bits = canonicalBitsOf(value);
      SmallVector<int64_t> origins(lanes * declared.bytes() /
                                       traitsOf(declared.fields[field]).bytes,
                                   lanes);
      for (int64_t lane = 0; lane < lanes; ++lane)
        origins[positionOf(field, lane)] = lane;
      Value spread = vector::ShuffleOp::create(
          b, bits, integers(bits.getType(), 0), origins);
      result = arith::OrIOp::create(
          b, result, reinterpret(b, spread, packed.getElementType()));
    }
    return result;
  }

  /// The prover lets two ranks take the first two operands in either order. So
  /// the formula always gets them in the same, and commutes bit for bit
  /// whatever it does with ties, zeros or NaNs.
  void sortByBits(Element &left, Element &right) {
    Value swaps = integers(vectorOf(b.getI1Type()), 0);
    for (auto [one, other] : llvm::zip_equal(left, right)) {
      auto compare = [&, x = bitsOf(one),
                      y = bitsOf(other)](arith::CmpIPredicate predicate) {
        return arith::CmpIOp::create(b, predicate, x, y);
      };
      Value isGreater = compare(arith::CmpIPredicate::sgt);
      swaps = select(compare(arith::CmpIPredicate::eq), swaps, isGreater);
    }
    for (auto [one, other] : llvm::zip_equal(left, right)) {
      Value first = select(swaps, other.vector, one.vector);
      other.vector = select(swaps, one.vector, other.vector);
      one.vector = first;
    }
  }

  Value widen(Lanes value) {
    if (!value.type || !isHalf(value.type))
      return value.vector;
    return widenHalves(b, value.vector, *value.type, conversions);
  }
  Value narrow(Value vector, ScalarType type) {
    return type && isHalf(type) ? roundToHalves(b, vector, *type, conversions)
                                : vector;
  }
  /// Targets differ in the NaNs that they make.
  Value canonicalBitsOf(Lanes value) {
    if (isHalf(value.type))
      return narrow(widen(value), value.type);
    if (isa<FloatType>(heldTypeOf(value.type)))
      value.vector = canonicaliseNaNs(b, value.vector);
    return bitsOf(value);
  }

  Value emitStep(const Formula::Step &step, const Element &operands) {
    if (step.op == "arith.constant")
      return fromBits(integers(vectorOf(bitsTypeOf(step.type)),
                               static_cast<int64_t>(step.immediate)),
                      step.type);
    if (step.op == "arith.select")
      return select(operands[0].vector, operands[1].vector, operands[2].vector);
    if (step.op == "arith.bitcast")
      return fromBits(canonicalBitsOf(operands[0]), step.type);
    Values wide;
    for (Lanes operand : operands)
      wide.push_back(widen(operand));
    Type result =
        vectorOf(isHalf(step.type) ? b.getF32Type() : heldTypeOf(step.type));
    return narrow(StringRef(step.op).starts_with("math.")
                      ? emitMath(step.op, wide)
                      : emitArith(step, wide, result),
                  step.type);
  }

  Value emitDivision(StringRef op, Value dividend, Value divisor) {
    Type type = dividend.getType();
    bool isQuotient = op.starts_with("arith.div");
    Value byZero = equals(divisor, 0);
    Value byMinusOne = op.ends_with("si") ? equals(divisor, -1) : byZero;
    Value safe = select(arith::OrIOp::create(b, byZero, byMinusOne),
                        integers(type, 1), divisor);
    Value result = create(op, {dividend, safe}, type);
    if (!isQuotient)
      return select(byZero, dividend, result);
    // A product with 0 or with -1, which wraps.
    Value product = arith::MulIOp::create(b, dividend, divisor);
    return select(arith::OrIOp::create(b, byZero, byMinusOne), product, result);
  }

  Value emitArith(const Formula::Step &step, Values &x, Type result) {
    StringRef op = step.op, name = op.split('.').second;
    if (name == "cmpi")
      return arith::CmpIOp::create(
          b, static_cast<arith::CmpIPredicate>(step.immediate), x[0], x[1]);
    if (name == "cmpf")
      return arith::CmpFOp::create(
          b, static_cast<arith::CmpFPredicate>(step.immediate), x[0], x[1]);
    if (name != "divf" && (name.starts_with("div") || name.starts_with("rem")))
      return emitDivision(op, x[0], x[1]);
    if (name == "fptosi" || name == "fptoui")
      return LLVM::CallIntrinsicOp::create(
                 b, result, b.getStringAttr("llvm." + name + ".sat"), x)
          .getResult(0);
    if (name == "minnumf" || name == "maxnumf") {
      Value first = select(isNaN(x[0]), x[1], x[0]);
      return create(name == "minnumf" ? "arith.minimumf" : "arith.maximumf",
                    {first, select(isNaN(x[1]), x[0], x[1])}, result);
    }
    if ((name == "extf" || name == "truncf") && x[0].getType() == result)
      return x[0];
    if (name.starts_with("sh"))
      x[1] = arith::AndIOp::create(
          b, x[1], integers(result, bitsTypeOf(step.type).getWidth() - 1));
    return create(op, x, result);
  }

  Value emitMath(StringRef op, Values &x) {
    if (Value elementary = emitElementary(b, op, x[0]))
      return elementary;
    StringRef name = op.split('.').second;
    Type type = x[0].getType();
    if (name == "isnan")
      return isNaN(x[0]);
    if (name == "isinf" || name == "isfinite") {
      Value magnitude = LLVM::FAbsOp::create(b, x[0]);
      return arith::CmpFOp::create(
          b,
          name == "isinf" ? arith::CmpFPredicate::OEQ
                          : arith::CmpFPredicate::OLT,
          magnitude, reals(x[0], std::numeric_limits<double>::infinity()));
    }
    if (name == "rsqrt") {
      Value root = LLVM::SqrtOp::create(b, x[0]);
      return arith::DivFOp::create(b, reals(x[0], 1), root);
    }
    if (name == "absi")
      return LLVM::AbsOp::create(b, type, x[0], /*is_int_min_poison=*/false);
    if (name == "ctlz")
      return LLVM::CountLeadingZerosOp::create(b, type, x[0],
                                               /*is_zero_poison=*/false);
    if (name == "cttz")
      return LLVM::CountTrailingZerosOp::create(b, type, x[0],
                                                /*is_zero_poison=*/false);
    if (name == "copysign")
      x[1] = canonicaliseNaNs(b, x[1]);
    return create(("llvm.intr." + (name == "absf" ? "fabs" : name)).str(), x,
                  type);
  }

  ImplicitLocOpBuilder &b;
  const Formula &formula;
  const OwnOperator &declared;
  Conversions conversions;
  VectorType packed;
  int64_t lanes;
};

} // namespace

Value emitFormula(ImplicitLocOpBuilder &b, const Formula &formula,
                  Conversions conversions, Value left, Value right) {
  return FormulaEmitter(b, formula, conversions,
                        cast<VectorType>(left.getType()))
      .emit(left, right);
}

} // namespace ccc
