#include "compiler/codegen/kernels/Memory.h"

#include "format/kernel/Wire.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace ccc::kernels {

static Value vectorOf(Code &code, unsigned bits, ArrayRef<Int> lanes) {
  auto type = VectorType::get(static_cast<int64_t>(lanes.size()),
                              code.b.getIntegerType(bits));
  Value vector = LLVM::PoisonOp::create(code.b, type);
  for (auto [index, lane] : llvm::enumerate(lanes)) {
    Value element = lane.emit(code, bits);
    vector = LLVM::InsertElementOp::create(code.b, vector, element,
                                           Int(index).emit(code, 32));
  }
  return vector;
}

static Value asHalves(Code &code, Value pack) {
  return LLVM::BitcastOp::create(code.b,
                                 VectorType::get(2, code.b.getI64Type()), pack);
}

static Pack asPack(Code &code, Value vector) {
  return {code, LLVM::BitcastOp::create(code.b, Pack::typeIn(code), vector)};
}

Pack::Pack(Code &code, const std::array<Int, 4> &words)
    : Pack(code, vectorOf(code, 32, words)) {}

Pack Pack::ofHalves(Code &code, const Int &low, const Int &high) {
  return asPack(code, vectorOf(code, 64, {low, high}));
}

Type Pack::typeIn(Code &code) {
  return VectorType::get(4, code.b.getI32Type());
}

Int Pack::operator[](unsigned word) const {
  return {*code, LLVM::ExtractElementOp::create(code->b, vector,
                                                Int(word).emit(*code, 32))};
}

Int Pack::half(unsigned index) const {
  Value halves = asHalves(*code, vector);
  return {*code, LLVM::ExtractElementOp::create(code->b, halves,
                                                Int(index).emit(*code, 32))};
}

Pack Pack::unless(const Int &condition, const Pack &other) const {
  return {*code, LLVM::SelectOp::create(code->b, condition.emit(*code, 1),
                                        other.vector, vector)};
}

PackVariables::PackVariables(Code &code, size_t count) : code(&code) {
  Value zeros = LLVM::ZeroOp::create(code.b, Pack::typeIn(code));
  for (size_t i = 0; i < count; ++i)
    cells.emplace_back(code, zeros.getType()).set(zeros);
}

Packs PackVariables::operator*() const {
  Packs packs;
  for (const Cell &cell : cells)
    packs.emplace_back(*code, cell.get());
  return packs;
}

void PackVariables::set(size_t index, const Pack &pack) const {
  cells[index].set(pack.value());
}

void PackVariables::set(const Packs &packs) const {
  for (auto [index, pack] : llvm::enumerate(packs))
    set(index, pack);
}

static LLVM::AtomicOrdering toLLVM(std::memory_order order) {
  switch (order) {
  case std::memory_order_relaxed:
    return LLVM::AtomicOrdering::monotonic;
  case std::memory_order_acquire:
    return LLVM::AtomicOrdering::acquire;
  case std::memory_order_release:
    return LLVM::AtomicOrdering::release;
  default:
    return LLVM::AtomicOrdering::acq_rel;
  }
}

Pointer Pointer::at(Code &code, const Int &address, unsigned addressSpace,
                    bool constant) {
  auto type = code.b.getType<LLVM::LLVMPointerType>(addressSpace);
  return {code, LLVM::IntToPtrOp::create(code.b, type, address.emit(code, 64)),
          constant};
}

Pointer Pointer::operator+(const Int &bytes) const {
  return {*code,
          LLVM::GEPOp::create(code->b, pointer.getType(), code->b.getI8Type(),
                              pointer, ValueRange{bytes.emit(*code, 64)},
                              LLVM::GEPNoWrapFlags::nuw),
          constant};
}

Pointer Pointer::unless(const Int &condition, const Pointer &other) const {
  return {*code,
          LLVM::SelectOp::create(code->b, condition.emit(*code, 1),
                                 other.pointer, pointer),
          constant};
}

Int Pointer::load(unsigned bits) const {
  Value value = LLVM::LoadOp::create(code->b, code->b.getIntegerType(bits),
                                     pointer, bits / 8, /*isVolatile=*/false,
                                     /*isNonTemporal=*/false, constant);
  return Int(*code, value).to(std::max(bits, 32U));
}

void Pointer::store(unsigned bits, const Int &value) const {
  LLVM::StoreOp::create(code->b, value.emit(*code, bits), pointer, bits / 8);
}

Int Pointer::load(unsigned bits, Ordering ordering) const {
  return {*code,
          LLVM::LoadOp::create(code->b, code->b.getIntegerType(bits), pointer,
                               bits / 8, false, false, false, false,
                               toLLVM(ordering.order), ordering.scope)};
}

void Pointer::store(unsigned bits, const Int &value, Ordering ordering) const {
  LLVM::StoreOp::create(code->b, value.emit(*code, bits), pointer, bits / 8,
                        false, false, false, toLLVM(ordering.order),
                        ordering.scope);
}

static Int modify(Code &code, LLVM::AtomicBinOp op, Value pointer,
                  const Int &value, Ordering ordering) {
  auto fenceFor = [&](std::memory_order side) {
    if (ordering.needsFences &&
        (ordering.order == side || ordering.order == std::memory_order_acq_rel))
      LLVM::FenceOp::create(code.b, toLLVM(side), ordering.scope);
  };
  Value operand = value.emit(code, 32);
  fenceFor(std::memory_order_release);
  Value old = LLVM::AtomicRMWOp::create(
      code.b, op, pointer, operand,
      toLLVM(ordering.needsFences ? std::memory_order_relaxed : ordering.order),
      ordering.scope, /*alignment=*/4);
  fenceFor(std::memory_order_acquire);
  return {code, old};
}

Int Pointer::fetchOr(const Int &value, Ordering ordering) const {
  return modify(*code, LLVM::AtomicBinOp::_or, pointer, value, ordering);
}

Int Pointer::fetchAdd(const Int &value, Ordering ordering) const {
  return modify(*code, LLVM::AtomicBinOp::add, pointer, value, ordering);
}

// A volatile pack goes as two 64-bit elements, each of which stays whole.

Pack Pointer::loadPack(bool isVolatile) const {
  Type type = isVolatile ? VectorType::get(2, code->b.getI64Type())
                         : Pack::typeIn(*code);
  return asPack(*code, LLVM::LoadOp::create(code->b, type, pointer,
                                            kernel::kPackBytes, isVolatile));
}

void Pointer::storePack(const Pack &pack, bool isVolatile) const {
  Value value = isVolatile ? asHalves(*code, pack.value()) : pack.value();
  LLVM::StoreOp::create(code->b, value, pointer, kernel::kPackBytes,
                        isVolatile);
}

} // namespace ccc::kernels
