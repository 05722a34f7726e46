#include "compiler/codegen/targets/Backend.h"

#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

namespace ccc {
namespace {

/// Keeps the first error, on which LLVM would otherwise end the process.
struct ErrorKeeper : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    if (info.getSeverity() == llvm::DS_Error && error.empty()) {
      llvm::raw_string_ostream stream(error);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

  std::string error;
};

} // namespace

static tl::expected<void, std::string> verify(const llvm::Module &module) {
  std::string complaints;
  llvm::raw_string_ostream stream(complaints);
  if (llvm::verifyModule(module, &stream))
    return tl::unexpected("invalid LLVM IR: " + complaints);
  return {};
}

Backend::Backend(llvm::TargetMachine *machine) : machine(machine) {}
Backend::Backend(Backend &&) noexcept = default;
Backend::~Backend() = default;

tl::expected<Backend, std::string> Backend::create(const Processor &processor) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    // For inline assembly.
    llvm::InitializeAllAsmParsers();
  });
  llvm::Triple triple{llvm::StringRef(processor.triple)};
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return tl::unexpected(error);
  llvm::TargetOptions options;
  options.UseInitArray = true;
  // Fusing would change the bits of a result.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return Backend(target->createTargetMachine(
      triple, processor.name, processor.features, options, llvm::Reloc::PIC_));
}

void Backend::adopt(llvm::Module &module) const {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
}

tl::expected<void, std::string> Backend::optimise(llvm::Module &module,
                                                  std::string_view pipeline) {
  if (auto valid = verify(module); !valid)
    return valid;
  adopt(module);
  // The C interface spares this file PassBuilder.h, which is slow to compile.
  std::unique_ptr<LLVMOpaquePassBuilderOptions,
                  decltype(&LLVMDisposePassBuilderOptions)>
      options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  if (LLVMErrorRef error = LLVMRunPasses(
          llvm::wrap(&module), std::string(pipeline).c_str(),
          reinterpret_cast<LLVMTargetMachineRef>(machine.get()), options.get()))
    return tl::unexpected(llvm::toString(llvm::unwrap(error)));
  return verify(module);
}

tl::expected<std::string, std::string> Backend::emit(llvm::Module &module,
                                                     CodeForm form) {
  adopt(module);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (form == CodeForm::LLVM) {
    stream << module;
    return std::string(bytes);
  }

  auto keeper = std::make_unique<ErrorKeeper>();
  const std::string &error = keeper->error;
  module.getContext().setDiagnosticHandler(std::move(keeper));
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   form == CodeForm::Binary
                                       ? llvm::CodeGenFileType::ObjectFile
                                       : llvm::CodeGenFileType::AssemblyFile))
    return tl::unexpected<std::string>("LLVM cannot emit this kind of file");
  passes.run(module);
  if (!error.empty())
    return tl::unexpected(error);
  return std::string(bytes);
}

} // namespace ccc
