#include "compiler/codegen/kernels/Gpu.h"

namespace ccc::kernels {

std::unique_ptr<Gpu> Gpu::begin(Vendor vendor, mlir::ModuleOp module,
                                const KernelSignature &signature) {
  if (vendor == Vendor::Emulator)
    return beginEmulatedKernel(module, signature);
  return vendor == Vendor::Nvidia ? beginNvidiaKernel(module, signature)
                                  : beginAmdKernel(module, signature);
}

Pointer Gpu::parameter() { return {*this, arguments[0]}; }

Pack Gpu::loadHalves(const Pointer &pointer) {
  Int low = pointer.load(64, relaxed(Scope::System));
  Int high = (pointer + 8).load(64, relaxed(Scope::System));
  return Pack::ofHalves(*this, low, high);
}

void Gpu::storeHalves(const Pointer &pointer, const Pack &pack) {
  pointer.store(64, pack.half(0), relaxed(Scope::System));
  (pointer + 8).store(64, pack.half(1), relaxed(Scope::System));
}

// A line stays whole only if its threads run the one instruction together.

Packs Gpu::loadLines(llvm::ArrayRef<LineAccess> lines) {
  PackVariables packs(*this, lines.size());
  syncWarp();
  for (size_t i = 0; i < lines.size(); ++i)
    when(lines[i].isActive,
         [&] { packs.set(i, loadHalves(lines[i].pointer)); });
  return *packs;
}

void Gpu::storeLines(llvm::ArrayRef<LineAccess> lines, const Packs &packs) {
  syncWarp();
  for (size_t i = 0; i < lines.size(); ++i)
    when(lines[i].isActive, [&] { storeHalves(lines[i].pointer, packs[i]); });
}

} // namespace ccc::kernels
