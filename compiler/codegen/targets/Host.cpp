#include "compiler/codegen/targets/Host.h"

#include "compiler/codegen/movers/HostMovers.h"
#include "compiler/codegen/targets/Linker.h"
#include "compiler/codegen/targets/Lowering.h"
#include "format/Movers.h"
#include "format/Text.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <future>
#include <mutex>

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

static tl::expected<std::unique_ptr<llvm::TargetMachine>, std::string>
createMachine(std::string_view cpu) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return tl::unexpected(error);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, cpu, /*Features=*/"", llvm::TargetOptions(), llvm::Reloc::PIC_));
}

static Image emitMachineCode(llvm::Module &module, llvm::TargetMachine &machine,
                             llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
    return tl::unexpected<std::string>("LLVM cannot emit this kind of file");
  passes.run(module);
  return std::string(bytes);
}

static Image emit(llvm::Module &module, llvm::TargetMachine &machine,
                  HostOutput output) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  if (output == HostOutput::SharedObject)
    return emitMachineCode(module, machine, llvm::CodeGenFileType::ObjectFile)
        .and_then(linkSharedObject);
  if (output == HostOutput::Assembly)
    return emitMachineCode(module, machine,
                           llvm::CodeGenFileType::AssemblyFile);
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

/// Shares no context with other levels, so they can be compiled at once.
static Image compileLevel(size_t level, HostOutput output, bool reductions) {
  auto machine = createMachine(kHostTargets[level]);
  if (!machine)
    return tl::unexpected(machine.error());
  mlir::MLIRContext mlirContext(mlir::MLIRContext::Threading::DISABLED);
  llvm::LLVMContext llvmContext;
  auto module = lowerToLLVM(
      *buildHostMovers(mlirContext, kVectorUnits[level], reductions),
      llvmContext);
  if (!module)
    return tl::unexpected(module.error());
  return emit(**module, **machine, output);
}

tl::expected<std::vector<CodeObject>, std::string>
compileHostMovers(HostOutput output, bool reductions) {
  // Deferred is the fallback for a process that may start no more threads.
  std::array<std::future<Image>, kHostTargets.size()> images;
  for (size_t level = 0; level < images.size(); ++level)
    images[level] = std::async(std::launch::async | std::launch::deferred,
                               compileLevel, level, output, reductions);

  std::vector<CodeObject> objects;
  for (size_t level = 0; level < images.size(); ++level) {
    Image image = images[level].get();
    if (!image)
      return tl::unexpected(concat("cannot compile the movers for ",
                                   kHostTargets[level], ": ", image.error()));
    objects.push_back({std::string(kHostTargets[level]), std::move(*image)});
  }
  return objects;
}

} // namespace ccc
