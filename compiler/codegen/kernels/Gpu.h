// One kernel as it is being emitted, and all in it that differs between
// vendors. Every thread of a warp must reach `any`, `syncWarp`, `pause` and the
// line accesses together.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_GPU_H
#define CCC_COMPILER_CODEGEN_KERNELS_GPU_H

#include "compiler/codegen/kernels/Kernels.h"
#include "compiler/codegen/kernels/Memory.h"
#include "compiler/codegen/movers/Arithmetic.h"

#include "mlir/IR/BuiltinOps.h"

#include <memory>

namespace ccc::kernels {

enum class Scope : uint8_t { Block, Device, System };

struct KernelSignature {
  llvm::StringRef symbol;
  uint32_t parameterBytes = 0;
  uint32_t sharedBytes = 0;
};

/// A thread's pack of a 128-byte line.
struct LineAccess {
  Pointer pointer;
  /// Equal for all threads of the line.
  Int isActive;
};

/// The facts about a vendor that need no code.
struct VendorTraits {
  unsigned stackSpace = 0;
  unsigned globalSpace = 0;
  /// For tables in device memory, and for the work wherever it is.
  unsigned tableSpace = 0;
  unsigned workSpace = 0;
  /// By Scope. Empty is the system.
  std::array<llvm::StringRef, 3> scopes;
  /// LLVM drops the ordering of a read-modify-write for this target.
  bool fencesModifications = false;
  bool hasLL128 = false;
  /// Whether pairs of f16 or bf16 can be added as they are.
  bool addsF16 = false;
  bool addsBF16 = false;
  Conversions conversions;
  /// Rounds of a spin between looks at the host's abort flag. A power of two.
  uint32_t spinsBetweenChecks = 0;
};

class Gpu : public Code {
public:
  /// Adds a kernel to `module`.
  static std::unique_ptr<Gpu> begin(Vendor vendor, mlir::ModuleOp module,
                                    const KernelSignature &signature);
  virtual ~Gpu() = default;

  Pointer parameter();
  virtual Pointer shared() = 0;
  Pointer global(const Int &address) {
    return Pointer::at(*this, address, traits.globalSpace);
  }
  template <typename T>
  Record<T> table(const Int &address) {
    return Record<T>(
        Pointer::at(*this, address, traits.tableSpace, /*constant=*/true));
  }

  Ordering relaxed(Scope scope) const {
    return in(std::memory_order_relaxed, scope);
  }
  Ordering acquire(Scope scope) const {
    return in(std::memory_order_acquire, scope);
  }
  Ordering release(Scope scope) const {
    return in(std::memory_order_release, scope);
  }
  Ordering acquireRelease(Scope scope) const {
    return in(std::memory_order_acq_rel, scope);
  }

  virtual Int thread() = 0;
  /// Of the general kernel.
  virtual Int threads() = 0;
  virtual Int block() = 0;
  virtual Int warpSize() = 0;
  /// A thread's position in its warp, and the warp's in its block.
  Int seat() { return thread() & (warpSize() - 1); }
  Int warp() { return uniform(thread() / warpSize()); }
  /// Tells the target that the whole warp has this 32-bit value.
  virtual Int uniform(const Int &value) { return value; }

  /// Both order memory among the threads that they wait for; `any` does not.
  virtual void syncBlock() = 0;
  virtual void syncWarp() = 0;
  virtual Int any(const Int &condition) = 0;
  /// Comes before another warp releases this one's stores.
  virtual void drainStores() {}
  /// Ends the thread. The block sees its writes after the next `syncBlock`.
  virtual void leaveBlock() = 0;
  virtual void pause() = 0;
  virtual Int clock() = 0;

  /// Spreads the indices below `count` over the warp's threads.
  void spread(const Int &count, llvm::function_ref<void(Int index)> body) {
    forEach(seat(), count, warpSize(), body);
  }

  /// Relaxed at system scope, with each half of the pack whole.
  virtual Pack loadHalves(const Pointer &pointer);
  virtual void storeHalves(const Pointer &pointer, const Pack &pack);
  /// Relaxed too. Whoever sees the last pack of a line sees all of it.
  virtual Packs loadLines(llvm::ArrayRef<LineAccess> lines);
  virtual void storeLines(llvm::ArrayRef<LineAccess> lines, const Packs &packs);

  const VendorTraits traits;

protected:
  Gpu(mlir::Block *entry, const VendorTraits &traits)
      : Code(entry, traits.stackSpace), traits(traits),
        arguments(entry->getArguments()) {}

  mlir::ValueRange arguments;

private:
  Ordering in(std::memory_order order, Scope scope) const {
    return {order, traits.scopes[static_cast<size_t>(scope)],
            traits.fencesModifications};
  }
};

std::unique_ptr<Gpu> beginNvidiaKernel(mlir::ModuleOp module,
                                       const KernelSignature &signature);
std::unique_ptr<Gpu> beginAmdKernel(mlir::ModuleOp module,
                                    const KernelSignature &signature);
std::unique_ptr<Gpu> beginEmulatedKernel(mlir::ModuleOp module,
                                         const KernelSignature &signature);

/// The function that an emulated kernel calls for `syncBlock`.
inline constexpr llvm::StringLiteral kEmulatedBarrier = "sync_block";

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_GPU_H
