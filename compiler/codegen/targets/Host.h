// Compiles the host movers of format/Movers.h. The result depends only on the
// arguments and on the version of LLVM, not on the machine that compiles.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_HOST_H
#define CCC_COMPILER_CODEGEN_TARGETS_HOST_H

#include "compiler/codegen/targets/CodeForm.h"
#include "compiler/dialect/Formula.h"
#include "format/Bundle.h"

#include <tl/expected.hpp>

#include <span>
#include <string>
#include <vector>

namespace ccc {

/// One object for each of kHostTargets, in that order. Without `reductions` it
/// has only the copies and the formulas.
tl::expected<std::vector<CodeObject>, std::string>
compileHostMovers(CodeForm form, bool reductions,
                  std::span<const Formula> formulas = {});

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_HOST_H
