#include "compiler/codegen/targets/AmdReleases.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"

namespace ccc {

using llvm::AtomicOrdering;

/// vmcnt(0), as gfx9 encodes it.
static constexpr uint32_t kAwaitVectorMemory = 0x0f70;

template <typename Atomic>
static void splitRelease(llvm::Instruction &instruction) {
  auto *atomic = llvm::dyn_cast<Atomic>(&instruction);
  if (!atomic || !llvm::isReleaseOrStronger(atomic->getOrdering()))
    return;
  llvm::SyncScope::ID scope = atomic->getSyncScopeID();
  if (scope != llvm::SyncScope::System &&
      scope != atomic->getContext().getOrInsertSyncScopeID("agent"))
    return;

  llvm::IRBuilder<> builder(atomic);
  builder.CreateFence(AtomicOrdering::Release, scope);
  builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_waitcnt,
                          {builder.getInt32(kAwaitVectorMemory)});
  if (atomic->getOrdering() == AtomicOrdering::AcquireRelease)
    atomic->setOrdering(AtomicOrdering::Acquire);
  else if (atomic->getOrdering() != AtomicOrdering::Release)
    return;
  else if (llvm::isa<llvm::FenceInst>(atomic))
    atomic->eraseFromParent();
  else
    atomic->setOrdering(AtomicOrdering::Monotonic);
}

void awaitWriteBacks(llvm::Function &function) {
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(function))) {
    splitRelease<llvm::StoreInst>(instruction);
    splitRelease<llvm::AtomicRMWInst>(instruction);
    // Last, since it may erase the instruction.
    splitRelease<llvm::FenceInst>(instruction);
  }
}

} // namespace ccc
