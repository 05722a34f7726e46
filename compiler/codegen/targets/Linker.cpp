#include "compiler/codegen/targets/Linker.h"

#include "format/Bundle.h"
#include "format/Files.h"
#include "format/Text.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace ccc {

static tl::expected<void, std::string> runLinker(const std::string &input,
                                                 const std::string &output) {
  // lld keeps its state in globals.
  static std::mutex turn;
  std::scoped_lock lock(turn);

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  lld::Result result =
      lld::lldMain({"ld.lld", "-shared", "-z", "defs", "--eh-frame-hdr",
                    "--threads=1", input.c_str(), "-o", output.c_str()},
                   stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return tl::unexpected(llvm::StringRef(messages).rtrim().str());
  return {};
}

tl::expected<std::string, std::string>
linkSharedObject(std::string_view object) {
  // lld reads and writes only files.
  llvm::SmallString<128> folder;
  if (std::error_code error =
          llvm::sys::fs::createUniqueDirectory("ccc-link", folder)) {
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
    return tl::unexpected(concat("cannot make a temporary folder in ",
                                 folder.c_str(), ": ", error.message(),
                                 "; set TMPDIR to one that can be written"));
  }
  llvm::scope_exit removeFolder(
      [&] { std::ignore = llvm::sys::fs::remove_directories(folder); });

  std::string input = concat(folder.c_str(), "/movers.o");
  std::string output = concat(folder.c_str(), "/movers.so");
  return writeFileAtomically(input, object)
      .and_then([&] { return runLinker(input, output); })
      .and_then([&] { return readFile(output, kBundleBytesLimit); });
}

} // namespace ccc
