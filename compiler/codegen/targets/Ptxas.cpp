#include "compiler/codegen/targets/Ptxas.h"

#include "compiler/codegen/targets/TemporaryFolder.h"
#include "format/Bundle.h"
#include "format/Files.h"

#include "llvm/Support/Program.h"

#include <cstdlib>

namespace ccc {

static std::string toolkitFolder() {
  const char *home = std::getenv("CUDA_HOME");
  return concat(home && *home ? home : "/usr/local/cuda", "/bin");
}

static Assembled withoutCubin(std::string_view chip, std::string_view reason) {
  return {.warning = concat(chip,
                            " gets PTX alone, which the driver compiles when "
                            "it loads the bundle: ",
                            reason)};
}

static bool saysTooOld(llvm::StringRef messages) {
  return messages.contains("is not defined for option 'gpu-name'") ||
         messages.contains("Unsupported .version");
}

static tl::expected<Assembled, std::string>
run(const std::string &ptxas, const std::string &input, std::string_view chip) {
  std::string output = input + ".cubin";
  std::string log = input + ".log";
  std::string failure;
  int status = llvm::sys::ExecuteAndWait(
      ptxas,
      {ptxas, "--gpu-name", chip, "--warn-on-spills", input, "-o", output},
      /*Env=*/std::nullopt, /*Redirects=*/{"", log, log}, /*SecondsToWait=*/0,
      /*MemoryLimit=*/0, &failure);
  std::string messages(
      llvm::StringRef(readFile(log, kBundleBytesLimit).value_or("")).rtrim());
  if (status != 0 && saysTooOld(messages))
    return withoutCubin(chip, ptxas + " is too old for it");
  if (status != 0)
    return tl::unexpected(concat(
        ptxas, " failed (", status < 0 ? failure : concat("status ", status),
        messages.empty() ? ")" : "): ", messages));
  return readFile(output, kBundleBytesLimit).map([&](std::string &&cubin) {
    return Assembled{std::move(cubin),
                     messages.empty() ? "" : concat(chip, ": ", messages)};
  });
}

tl::expected<Assembled, std::string> assemblePtx(std::string_view ptx,
                                                 std::string_view chip) {
  llvm::ErrorOr<std::string> ptxas = llvm::sys::findProgramByName("ptxas");
  if (!ptxas)
    ptxas = llvm::sys::findProgramByName("ptxas", {toolkitFolder()});
  if (!ptxas)
    return withoutCubin(chip, concat("there is no ptxas on PATH or in ",
                                     toolkitFolder(), "; see CUDA_HOME"));
  return withTemporaryFolder([&](const std::string &folder) {
    std::string input = folder + "/kernels.ptx";
    return writeFileAtomically(input, ptx).and_then([&] {
      return run(*ptxas, input, chip);
    });
  });
}

} // namespace ccc
