#include "compiler/codegen/kernels/Code.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <algorithm>
#include <bit>

using namespace mlir;

namespace ccc::kernels {

unsigned Int::bits() const {
  return value ? value.getType().getIntOrFloatBitWidth() : 0;
}

Value Int::emit(Code &in, unsigned width) const {
  Type type = in.b.getIntegerType(width);
  if (!value)
    return LLVM::ConstantOp::create(in.b, type,
                                    APInt(64, literal).trunc(width));
  if (width > bits())
    return LLVM::ZExtOp::create(in.b, type, value);
  return width == bits() ? value : LLVM::TruncOp::create(in.b, type, value);
}

Int Int::to(unsigned width) const {
  return value ? Int(*code, emit(*code, width)) : *this;
}

Int Int::has(const Int &mask) const { return (*this & mask) != 0; }

Int Int::select(const Int &ifSet, const Int &otherwise) const {
  unsigned width = std::max(ifSet.bits(), otherwise.bits());
  if (!value)
    return (literal ? ifSet : otherwise).to(width);
  width = width ? width : 32;
  Value first = ifSet.emit(*code, width);
  Value second = otherwise.emit(*code, width);
  return {*code, LLVM::SelectOp::create(code->b, value, first, second)};
}

/// `fold` is the same operation, for two literals.
template <typename Op, typename Fold, typename... Leading>
static Int apply(const Int &x, const Int &y, Fold fold, Leading... leading) {
  if (!x.owner() && !y.owner())
    return fold(x.asLiteral(), y.asLiteral());
  Code &code = *(x.owner() ? x : y).owner();
  unsigned width = std::max(x.bits(), y.bits());
  Value left = x.emit(code, width);
  Value right = y.emit(code, width);
  return {code, Op::create(code.b, leading..., left, right)};
}

using Predicate = LLVM::ICmpPredicate;

Int operator+(const Int &x, const Int &y) {
  return apply<LLVM::AddOp>(x, y, std::plus());
}
Int operator-(const Int &x, const Int &y) {
  return apply<LLVM::SubOp>(x, y, std::minus());
}
Int operator*(const Int &x, const Int &y) {
  return apply<LLVM::MulOp>(x, y, std::multiplies());
}
Int operator/(const Int &x, const Int &y) {
  return apply<LLVM::UDivOp>(x, y, std::divides());
}
Int operator&(const Int &x, const Int &y) {
  return apply<LLVM::AndOp>(x, y, std::bit_and());
}
Int operator|(const Int &x, const Int &y) {
  return apply<LLVM::OrOp>(x, y, std::bit_or());
}
Int operator^(const Int &x, const Int &y) {
  return apply<LLVM::XOrOp>(x, y, std::bit_xor());
}
Int operator<<(const Int &x, const Int &y) {
  return apply<LLVM::ShlOp>(x, y,
                            [](uint64_t a, uint64_t b) { return a << b; });
}
Int operator>>(const Int &x, const Int &y) {
  return apply<LLVM::LShrOp>(x, y,
                             [](uint64_t a, uint64_t b) { return a >> b; });
}
Int operator==(const Int &x, const Int &y) {
  return apply<LLVM::ICmpOp>(x, y, std::equal_to(), Predicate::eq);
}
Int operator!=(const Int &x, const Int &y) {
  return apply<LLVM::ICmpOp>(x, y, std::not_equal_to(), Predicate::ne);
}
Int operator<(const Int &x, const Int &y) {
  return apply<LLVM::ICmpOp>(x, y, std::less(), Predicate::ult);
}
Int operator<=(const Int &x, const Int &y) {
  return apply<LLVM::ICmpOp>(x, y, std::less_equal(), Predicate::ule);
}
Int operator>(const Int &x, const Int &y) { return y < x; }
Int operator>=(const Int &x, const Int &y) { return y <= x; }
Int operator!(const Int &x) { return x == 0; }
Int min(const Int &x, const Int &y) {
  return apply<LLVM::UMinOp>(x, y, std::ranges::min);
}

Cell::Cell(Code &code, Type type) : code(&code), type(type) {
  OpBuilder::InsertionGuard guard(code.b);
  code.b.setInsertionPointToStart(code.entry);
  auto pointer = code.b.getType<LLVM::LLVMPointerType>(code.stackAddressSpace);
  address =
      LLVM::AllocaOp::create(code.b, pointer, type, Int(1).emit(code, 32));
}

Value Cell::get() const { return LLVM::LoadOp::create(code->b, type, address); }

void Cell::set(Value value) const {
  LLVM::StoreOp::create(code->b, value, address);
}

Variable::Variable(Code &code, unsigned bits, const Int &initial)
    : code(&code), bits(bits), cell(code, code.b.getIntegerType(bits)) {
  set(initial);
}

Code::Code(Block *entry, unsigned stackAddressSpace)
    : b(ImplicitLocOpBuilder::atBlockEnd(entry->getParentOp()->getLoc(),
                                         entry)),
      entry(entry), stackAddressSpace(stackAddressSpace) {}

Int Code::constant(uint64_t value, unsigned bits) {
  return {*this, Int(value).emit(*this, bits)};
}

Int Code::lookUp(ArrayRef<uint32_t> table, const Int &index) {
  if (llvm::all_equal(table))
    return constant(table.front(), 32);
  uint64_t bits =
      std::bit_ceil<uint32_t>(std::bit_width(*llvm::max_element(table)));
  uint64_t inWord = 64 / bits;
  Int chosen;
  for (size_t first = 0; first < table.size(); first += inWord) {
    uint64_t word = 0;
    for (auto [i, entry] :
         llvm::enumerate(table.drop_front(first).take_front(inWord)))
      word |= uint64_t{entry} << i * bits;
    chosen =
        first == 0 ? constant(word, 64) : (index >= first).select(word, chosen);
  }
  return (chosen >> (index & inWord - 1) * bits).to(32) &
         ((uint64_t{1} << bits) - 1);
}

bool Code::isOpen() const { return !b.getBlock()->mightHaveTerminator(); }

Label Code::label() { return &entry->getParent()->emplaceBlock(); }

void Code::place(Label label) {
  if (isOpen())
    jump(label);
  label->moveBefore(entry->getParent(), entry->getParent()->end());
  b.setInsertionPointToEnd(label);
}

void Code::jump(Label label) { LLVM::BrOp::create(b, label); }

void Code::exit() { LLVM::ReturnOp::create(b, ValueRange{}); }

void Code::jumpIf(const Int &condition, Label label) {
  Label next = this->label();
  LLVM::CondBrOp::create(b, condition.emit(*this, 1), label, next);
  place(next);
}

void Code::when(const Int &condition, Body body) {
  Label end = label();
  jumpIf(!condition, end);
  body();
  place(end);
}

void Code::when(const Int &condition, Body body, Body otherwise) {
  Label end = label();
  when(condition, [&] {
    body();
    if (isOpen())
      jump(end);
  });
  otherwise();
  place(end);
}

void Code::choose(const Int &key, const std::vector<Case> &cases) {
  SmallVector<Label> bodies, targets;
  SmallVector<int32_t> values;
  for (const Case &each : cases) {
    bodies.push_back(label());
    // The last case is the default.
    if (&each != &cases.back()) {
      llvm::append_range(values, each.values);
      targets.resize(values.size(), bodies.back());
    }
  }
  LLVM::SwitchOp::create(b, key.emit(*this, 32), bodies.back(), ValueRange{},
                         values, targets,
                         SmallVector<ValueRange>(targets.size()));
  Label end = label();
  for (auto [each, body] : llvm::zip_equal(cases, bodies)) {
    place(body);
    each.body();
    if (isOpen())
      jump(end);
  }
  place(end);
}

void Code::loop(function_ref<void(Label)> body) {
  Label start = label(), end = label();
  place(start);
  body(end);
  jump(start);
  place(end);
}

void Code::forEach(const Int &first, const Int &end, const Int &stride,
                   function_ref<void(Int)> body) {
  Variable next(*this, end.bits() ? end.bits() : 32, first);
  loop([&](Label done) {
    Int index = *next;
    jumpIf(index >= end, done);
    body(index);
    next.set(index + stride);
  });
}

} // namespace ccc::kernels
