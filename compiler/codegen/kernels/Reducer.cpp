#include "compiler/codegen/kernels/Reducer.h"

#include "format/Movers.h"
#include "format/kernel/Wire.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <map>

using namespace mlir;

namespace ccc::kernels {

static constexpr uint32_t kOperators = kOperatorNames.size();
/// An 8-bit float becomes an f32.
static constexpr size_t kMostWidening = 4;

static uint32_t keyOf(Reduction reduction) {
  return static_cast<uint32_t>(reduction.type) * kOperators +
         static_cast<uint32_t>(reduction.op);
}

Int ReductionChoice::keyFor(const Int &type, const Int &op,
                            const Int &isFinal) {
  Int sums = (op == Operator::Average) & !isFinal;
  return type * kOperators + sums.select(Operator::Sum, op);
}

Int ReductionChoice::isAmong(Gpu &gpu, ArrayRef<Reduction> reductions) const {
  Variable found(gpu, 1);
  std::vector<uint32_t> keys;
  llvm::append_range(keys, llvm::map_range(reductions, keyOf));
  gpu.choose(key, {{keys, [&] { found.set(1); }}, {{}, [] {}}});
  return *found;
}

std::vector<Reduction>
reductionsWhere(function_ref<bool(ElementType, Operator)> isWanted) {
  std::vector<Reduction> reductions = portableReductions();
  std::erase_if(reductions,
                [&](Reduction each) { return !isWanted(each.type, each.op); });
  return reductions;
}

PackArithmetic::PackArithmetic(Gpu &gpu, Reduction reduction,
                               const Int &divisor)
    : Arithmetic(gpu.b, reduction, divisor.emit(gpu, 64),
                 gpu.traits.conversions),
      gpu(gpu), elementBytes(traitsOf(reduction.type).bytes) {}

Values PackArithmetic::toBytes(const Packs &packs) {
  auto type = VectorType::get(kernel::kPackBytes, gpu.b.getI8Type());
  Values bytes;
  for (const Pack &pack : packs)
    bytes.push_back(LLVM::BitcastOp::create(gpu.b, type, pack.value()));
  return bytes;
}

Packs PackArithmetic::toPacks(ValueRange bytes) {
  Packs packs;
  for (Value vector : bytes)
    packs.emplace_back(
        gpu, LLVM::BitcastOp::create(gpu.b, Pack::typeIn(gpu), vector));
  return packs;
}

Values PackArithmetic::widenPacks(const Packs &packs) {
  return widen(toBytes(packs));
}

Values PackArithmetic::loadFactors(const Pointer &repeated) {
  // Words that are known to be equal share a register.
  Int word = repeated.load(32).to(64);
  Int bits = elementBytes > 4 ? repeated.load(64) : word | word << 32;
  return widenPacks({Pack::ofHalves(gpu, bits, bits)});
}

Packs PackArithmetic::narrowToPacks(ValueRange accumulators) {
  return toPacks(narrow(accumulators));
}

bool PackArithmetic::addsDirectly(const Gpu &gpu, Reduction reduction) {
  return reduction.op == Operator::Sum &&
         ((reduction.type == ElementType::F16 && gpu.traits.addsF16) ||
          (reduction.type == ElementType::BF16 && gpu.traits.addsBF16));
}

Packs PackArithmetic::addPacks(const Packs &left, const Packs &right) {
  Values first = toBytes(left);
  return toPacks(addPacked(first, toBytes(right)));
}

void Reducer::dispatch(NameOf nameOf, function_ref<void(PackArithmetic &)> body,
                       std::optional<Operator> op) {
  std::map<std::string, Case> byName;
  for (Reduction reduction : reductions) {
    std::string name = nameOf(reduction);
    Case &entry = byName[name];
    entry.values.push_back(keyOf(reduction));
    reduction.op = op.value_or(reduction.op);
    entry.body = [this, body, reduction, isNeeded = !name.empty()] {
      PackArithmetic arithmetic(gpu, reduction, choice.divisor.load(32));
      if (isNeeded)
        body(arithmetic);
    };
  }
  std::vector<Case> cases;
  llvm::append_range(cases, llvm::make_second_range(llvm::reverse(byName)));
  gpu.choose(choice.key, cases);
}

/// An accumulator as a vector of i32.
static VectorType wordsOf(Value accumulator) {
  auto type = cast<VectorType>(accumulator.getType());
  return VectorType::get(type.getNumElements() * type.getElementTypeBitWidth() /
                             32,
                         IntegerType::get(type.getContext(), 32));
}

void Reducer::save(ValueRange accumulators) {
  size_t next = 0;
  for (Value accumulator : accumulators) {
    VectorType type = wordsOf(accumulator);
    Value words = LLVM::BitcastOp::create(gpu.b, type, accumulator);
    for (int32_t i = 0; i < type.getNumElements(); i += 4)
      saved->set(next++, {gpu, LLVM::ShuffleVectorOp::create(
                                   gpu.b, words, words,
                                   ArrayRef({i, i + 1, i + 2, i + 3}))});
  }
}

Values Reducer::restore(PackArithmetic &arithmetic, const Packs &like) {
  Packs packs = **saved;
  const Pack *next = packs.begin();
  // Only the types of these are used.
  Values accumulators = arithmetic.widenPacks(like);
  for (Value &accumulator : accumulators) {
    VectorType type = wordsOf(accumulator);
    Value words = LLVM::PoisonOp::create(gpu.b, type);
    for (uint32_t i = 0; i < type.getNumElements(); ++i) {
      Value word = next[i / 4][i % 4].emit(gpu, 32);
      words = LLVM::InsertElementOp::create(gpu.b, words, word,
                                            Int(i).emit(gpu, 32));
    }
    next += type.getNumElements() / 4;
    accumulator = LLVM::BitcastOp::create(gpu.b, accumulator.getType(), words);
  }
  return accumulators;
}

/// Integers are their own accumulators, so one case serves them all, unless
/// they stand for truths.
static std::string nameOfConversion(Reduction reduction) {
  const ElementTraits &element = traitsOf(reduction.type);
  if (isLogical(reduction.op))
    return "truth" + std::to_string(element.bytes);
  return std::string(element.kind == NumberKind::Float ? element.name : "int");
}

static std::string nameOfCombination(Reduction reduction) {
  return moverName(reduction.type, combinationOf(reduction.op),
                   MoverShape::General);
}

static std::string nameOfMultiplication(Reduction reduction) {
  if (reduction.op != Operator::PreMulSum)
    return "";
  return nameOfCombination({reduction.type, Operator::Product});
}

/// Floats of one size have the same accumulators.
static std::string nameOfDivision(Reduction reduction) {
  const ElementTraits &element = traitsOf(reduction.type);
  if (reduction.op != Operator::Average)
    return "";
  return element.kind == NumberKind::Float ? std::to_string(element.bytes)
                                           : std::string(element.name);
}

/// Rounds to the element's type, as if the input had held the products.
void Reducer::multiply(const PackVariables &packs) {
  dispatch(
      nameOfMultiplication,
      [&](PackArithmetic &arithmetic) {
        Values factors = arithmetic.loadFactors(choice.factor);
        for (auto [index, pack] : llvm::enumerate(*packs))
          packs.set(index, arithmetic.narrowToPacks(arithmetic.combine(
                               arithmetic.widenPacks({pack}), factors))[0]);
      },
      Operator::Product);
}

Packs Reducer::reduce(const Packs &first, const Int &sources,
                      function_ref<Packs(const Int &)> load,
                      function_ref<Int(const Int &)> isMultiplied) {
  saved.emplace(gpu, kMostWidening * first.size());
  PackVariables result(gpu, first.size()), operand(gpu, first.size());
  Label done = gpu.label();

  // The first two loads are in flight together.
  gpu.when(sources > 1, [&] { operand.set(load(gpu.constant(1, 32))); });
  gpu.when(sources == 2, [&] {
    dispatch(
        [&](Reduction reduction) {
          return PackArithmetic::addsDirectly(gpu, reduction)
                     ? nameOfConversion(reduction)
                     : "";
        },
        [&](PackArithmetic &arithmetic) {
          result.set(arithmetic.addPacks(first, *operand));
          gpu.jump(done);
        });
  });

  PackVariables initial(gpu, first.size());
  initial.set(first);
  gpu.when(isMultiplied(gpu.constant(0, 32)), [&] { multiply(initial); });
  dispatch(nameOfConversion, [&](PackArithmetic &arithmetic) {
    save(arithmetic.widenPacks(*initial));
  });
  gpu.forEach(1, sources, 1, [&](const Int &source) {
    gpu.when(source > 1, [&] { operand.set(load(source)); });
    gpu.when(isMultiplied(source), [&] { multiply(operand); });
    dispatch(nameOfCombination, [&](PackArithmetic &arithmetic) {
      Values left = restore(arithmetic, first);
      save(arithmetic.combine(left, arithmetic.widenPacks(*operand)));
    });
  });
  dispatch(nameOfDivision, [&](PackArithmetic &arithmetic) {
    save(arithmetic.divide(restore(arithmetic, first)));
  });
  dispatch(nameOfConversion, [&](PackArithmetic &arithmetic) {
    result.set(arithmetic.narrowToPacks(restore(arithmetic, first)));
  });
  gpu.place(done);
  return *result;
}

} // namespace ccc::kernels
