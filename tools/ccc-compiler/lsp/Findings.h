// The compiler's diagnostics, as an editor shows them in one document.

#ifndef CCC_TOOLS_CCC_COMPILER_LSP_FINDINGS_H
#define CCC_TOOLS_CCC_COMPILER_LSP_FINDINGS_H

#include "compiler/driver/Check.h"

#include "llvm/Support/LSP/Protocol.h"

namespace ccc::lsp {

namespace wire = llvm::lsp;

/// In both, `path` is the document's. What lies in another file is shown at the
/// place in this one that leads there.
std::vector<wire::Diagnostic> toFindings(const Diagnostic &error,
                                         const Sources &sources,
                                         const std::string &path);
/// Unless `isWhole`, more rank counts are still to be tried.
std::vector<wire::Diagnostic> toFindings(const std::vector<Verdict> &verdicts,
                                         bool isWhole, const Sources &sources,
                                         const std::string &path);

} // namespace ccc::lsp

#endif // CCC_TOOLS_CCC_COMPILER_LSP_FINDINGS_H
