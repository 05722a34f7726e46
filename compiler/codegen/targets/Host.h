// Compiles the host movers of format/Movers.h. The result depends only on the
// arguments and on the version of LLVM, not on the machine that compiles.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_HOST_H
#define CCC_COMPILER_CODEGEN_TARGETS_HOST_H

#include "format/Bundle.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ccc {

enum class HostOutput : uint8_t { SharedObject, LLVM, Assembly };

/// One object for each of kHostTargets, in that order. Its image is text unless
/// `output` is SharedObject. Without `reductions` it has only the copies.
tl::expected<std::vector<CodeObject>, std::string>
compileHostMovers(HostOutput output, bool reductions);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_HOST_H
