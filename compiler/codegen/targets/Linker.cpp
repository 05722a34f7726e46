#include "compiler/codegen/targets/Linker.h"

#include "compiler/codegen/targets/TemporaryFolder.h"
#include "format/Bundle.h"
#include "format/Files.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/raw_ostream.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace ccc {

static tl::expected<void, std::string> runLinker(const std::string &input,
                                                 const std::string &output,
                                                 Undefined undefined) {
  // lld keeps its state in globals.
  static std::mutex turn;
  std::scoped_lock lock(turn);

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  lld::Result result = lld::lldMain(
      {"ld.lld", "-shared", "-z",
       undefined == Undefined::Refused ? "defs" : "undefs", "--eh-frame-hdr",
       "--threads=1", input.c_str(), "-o", output.c_str()},
      stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return tl::unexpected(llvm::StringRef(messages).rtrim().str());
  return {};
}

tl::expected<std::string, std::string> linkSharedObject(std::string_view object,
                                                        Undefined undefined) {
  return withTemporaryFolder([&](const std::string &folder) {
    std::string input = folder + "/code.o";
    std::string output = folder + "/code.so";
    return writeFileAtomically(input, object)
        .and_then([&] { return runLinker(input, output, undefined); })
        .and_then([&] { return readFile(output, kBundleBytesLimit); });
  });
}

} // namespace ccc
