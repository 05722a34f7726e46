#include "compiler/codegen/targets/Host.h"

#include "compiler/codegen/movers/HostMovers.h"
#include "compiler/codegen/targets/Backend.h"
#include "compiler/codegen/targets/Linker.h"
#include "compiler/codegen/targets/Lowering.h"
#include "format/Movers.h"
#include "format/Text.h"

#include "llvm/IR/Module.h"

#include <future>

namespace ccc {
namespace {

using Image = tl::expected<std::string, std::string>;

/// Parallel to kHostTargets, whose names are LLVM's names for these CPUs.
constexpr std::array<VectorUnit, kHostTargets.size()> kVectorUnits = {{
    {.bytes = 16},
    {.bytes = 32, .convertsF16 = true},
    {.bytes = 64, .convertsF16 = true, .masksBytes = true},
}};

} // namespace

/// Shares no context with other levels, so they can be compiled at once.
static Image compileLevel(size_t level, CodeForm form, bool reductions,
                          std::span<const Formula> formulas) {
  auto backend = Backend::create({kHostTriple, kHostTargets[level]});
  if (!backend)
    return tl::unexpected(backend.error());
  mlir::MLIRContext mlirContext(mlir::MLIRContext::Threading::DISABLED);
  llvm::LLVMContext llvmContext;
  auto module = lowerToLLVM(
      *buildHostMovers(mlirContext, kVectorUnits[level], reductions, formulas),
      llvmContext);
  if (!module)
    return tl::unexpected(module.error());
  return backend->emit(**module, form);
}

tl::expected<std::vector<CodeObject>, std::string>
compileHostMovers(CodeForm form, bool reductions,
                  std::span<const Formula> formulas) {
  // Deferred is the fallback for a process that may start no more threads.
  std::array<std::future<Image>, kHostTargets.size()> images;
  for (size_t level = 0; level < images.size(); ++level)
    images[level] = std::async(std::launch::async | std::launch::deferred,
                               compileLevel, level, form, reductions, formulas);

  // lld resets options that the code generators read, so they finish first.
  for (std::future<Image> &image : images)
    image.wait();

  std::vector<CodeObject> objects;
  for (size_t level = 0; level < images.size(); ++level) {
    Image image = images[level].get();
    if (image && form == CodeForm::Binary)
      image = linkSharedObject(*image, Undefined::Refused);
    if (!image)
      return tl::unexpected(concat("cannot compile the movers for ",
                                   kHostTargets[level], ": ", image.error()));
    objects.push_back({std::string(kHostTargets[level]), std::move(*image)});
  }
  return objects;
}

} // namespace ccc
