// `ccc lsp`: what `ccc check` finds, for the files that an editor has open.
//
// It is built on the transport and the protocol types of MLIR's language
// servers. Their stock server would parse a file alone, and so take every call
// of an imported algorithm for an error.

#ifndef CCC_TOOLS_CCC_COMPILER_LSP_SERVER_H
#define CCC_TOOLS_CCC_COMPILER_LSP_SERVER_H

#include "compiler/driver/Check.h"

namespace ccc::lsp {

/// On stdin and stdout, until the editor says to exit. Returns the exit status.
int serve(const std::vector<std::string> &importFolders,
          const CheckOptions &options);

} // namespace ccc::lsp

#endif // CCC_TOOLS_CCC_COMPILER_LSP_SERVER_H
