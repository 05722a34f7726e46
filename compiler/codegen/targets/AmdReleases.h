// Works round a fault in LLVM 22's AMD back end (llvm-project pull request
// 178316). A release must write the L2 cache back and wait for that to finish,
// but the back end drops the wait unless some other access is in flight. A peer
// could then see a flag before the data that it stands for.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_AMDRELEASES_H
#define CCC_COMPILER_CODEGEN_TARGETS_AMDRELEASES_H

namespace llvm {
class Function;
} // namespace llvm

namespace ccc {

/// Turns each release that reaches beyond the block into a fence, a wait that
/// the back end must keep, and the access itself.
void awaitWriteBacks(llvm::Function &function);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_AMDRELEASES_H
