#include "compiler/codegen/kernels/WidePacks.h"

#include "format/kernel/Wire.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace ccc::kernels {

static constexpr uint32_t kWordsInPack = kernel::kPackBytes / sizeof(float);
static constexpr uint32_t kHalvesInPack = 2 * kWordsInPack;

WidePack::WidePack(Gpu &gpu, const Int &wireType, const Int &address,
                   const Int &index, const Int &held)
    : gpu(gpu), wireType(wireType), address(address),
      start(gpu.global(address) + index * (kHalvesInPack * sizeof(float))),
      held(held) {}

void WidePack::byWireType(llvm::function_ref<void(ElementType)> body) const {
  gpu.when(
      wireType == ElementType::F16, [&] { body(ElementType::F16); },
      [&] { body(ElementType::BF16); });
}

void WidePack::byAlignment(
    Body whole,
    llvm::function_ref<void(uint32_t, const Pointer &)> each) const {
  gpu.when((held == kernel::kPackBytes) &
               !address.to(32).has(kernel::kPackBytes - 1),
           whole, [&] {
             for (uint32_t i = 0; i < kHalvesInPack; ++i)
               gpu.when(held > i * sizeof(uint16_t),
                        [&] { each(i, start + i * sizeof(float)); });
           });
}

Pack WidePack::load() const {
  PackVariables floats(gpu, 2), rounded(gpu, 1);
  byAlignment(
      [&] {
        floats.set({start.loadPack(), (start + kernel::kPackBytes).loadPack()});
      },
      [&](uint32_t element, const Pointer &pointer) {
        Pack old = (*floats)[element / kWordsInPack];
        std::array<Int, 4> words = {old[0], old[1], old[2], old[3]};
        words[element % kWordsInPack] = pointer.load(32);
        floats.set(element / kWordsInPack, {gpu, words});
      });
  byWireType([&](ElementType type) {
    Packs both = *floats;
    mlir::Value words = mlir::vector::ShuffleOp::create(
        gpu.b, both[0].value(), both[1].value(),
        llvm::to_vector(llvm::seq<int64_t>(kHalvesInPack)));
    mlir::Value halves =
        roundToHalves(gpu.b, reinterpret(gpu.b, words, gpu.b.getF32Type()),
                      type, gpu.traits.conversions);
    rounded.set(0, {gpu, reinterpret(gpu.b, halves, gpu.b.getI32Type())});
  });
  return (*rounded)[0];
}

void WidePack::store(const Pack &pack) const {
  PackVariables floats(gpu, 2);
  byWireType([&](ElementType type) {
    mlir::Value widened =
        widenHalves(gpu.b, reinterpret(gpu.b, pack.value(), gpu.b.getI16Type()),
                    type, gpu.traits.conversions);
    mlir::Value words = reinterpret(gpu.b, widened, gpu.b.getI32Type());
    for (int64_t half : {0, 1})
      floats.set(
          half,
          {gpu, mlir::vector::ShuffleOp::create(
                    gpu.b, words, words,
                    llvm::to_vector(llvm::seq(half * kWordsInPack,
                                              (half + 1) * kWordsInPack)))});
  });
  Packs both = *floats;
  byAlignment(
      [&] {
        start.storePack(both[0]);
        (start + kernel::kPackBytes).storePack(both[1]);
      },
      [&](uint32_t element, const Pointer &pointer) {
        pointer.store(32, both[element / kWordsInPack][element % kWordsInPack]);
      });
}

} // namespace ccc::kernels
