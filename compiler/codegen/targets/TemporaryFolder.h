// A folder for tools that read and write only files.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_TEMPORARYFOLDER_H
#define CCC_COMPILER_CODEGEN_TARGETS_TEMPORARYFOLDER_H

#include "format/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <tl/expected.hpp>

#include <string>

namespace ccc {

/// Returns `use(folder)`, an expected value whose error is a string, and then
/// removes the folder with all that is in it.
template <typename Use>
std::invoke_result_t<Use, std::string> withTemporaryFolder(Use use) {
  llvm::SmallString<128> folder;
  if (std::error_code error =
          llvm::sys::fs::createUniqueDirectory("ccc", folder)) {
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
    return tl::unexpected(concat("cannot make a temporary folder in ",
                                 folder.c_str(), ": ", error.message(),
                                 "; set TMPDIR to one that can be written"));
  }
  llvm::scope_exit removeFolder(
      [&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  return use(std::string(folder));
}

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_TEMPORARYFOLDER_H
