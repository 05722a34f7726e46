// Emits the accesses of a call with kernel::kNarrowed to its input and output.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_WIDEPACKS_H
#define CCC_COMPILER_CODEGEN_KERNELS_WIDEPACKS_H

#include "compiler/codegen/kernels/Gpu.h"

namespace ccc::kernels {

/// A pack of the wire type, which lies in memory as twice as many bytes of f32.
class WidePack {
public:
  /// It is number `index` from `address`, and `held` of its bytes exist.
  WidePack(Gpu &gpu, const Int &wireType, const Int &address, const Int &index,
           const Int &held);

  Pack load() const;
  void store(const Pack &pack) const;

private:
  void byWireType(llvm::function_ref<void(ElementType)> body) const;
  /// Calls `whole`, or else `each` for the elements that exist.
  void
  byAlignment(Body whole,
              llvm::function_ref<void(uint32_t, const Pointer &)> each) const;

  Gpu &gpu;
  Int wireType;
  Int address;
  Pointer start;
  Int held;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_WIDEPACKS_H
