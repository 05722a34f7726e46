// What a target's code is wanted as.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_CODEFORM_H
#define CCC_COMPILER_CODEGEN_TARGETS_CODEFORM_H

#include <cstdint>

namespace ccc {

/// `Binary` is what a bundle holds. The others are text.
enum class CodeForm : uint8_t { Binary, LLVM, Assembly };

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_CODEFORM_H
