// Gives a bundle "emulator-tsan" code, without proving its schedules again:
//
//   instrument-bundle INPUT OUTPUT [FAULT]
//
// A fault takes one kind of synchronisation out of the kernels.

#include "compiler/codegen/kernels/Gpu.h"
#include "compiler/codegen/targets/Gpu.h"
#include "compiler/driver/Straight.h"
#include "format/Files.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <iostream>

namespace ccc {
namespace {

using llvm::AtomicOrdering;
using Outcome = tl::expected<void, std::string>;

template <typename Access>
bool relax(llvm::Instruction &instruction, AtomicOrdering ordering) {
  auto *access = llvm::dyn_cast<Access>(&instruction);
  if (!access || access->getOrdering() != ordering)
    return false;
  access->setOrdering(AtomicOrdering::Monotonic);
  return true;
}

/// False if the fault does not concern this instruction.
bool inject(std::string_view fault, llvm::Instruction &instruction) {
  if (fault == "release")
    return relax<llvm::StoreInst>(instruction, AtomicOrdering::Release);
  if (fault == "acquire")
    return relax<llvm::LoadInst>(instruction, AtomicOrdering::Acquire);
  auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (fault != "barrier" || !call ||
      call->getCalledOperand()->getName() != kernels::kEmulatedBarrier)
    return false;
  instruction.eraseFromParent();
  return true;
}

Outcome instrument(Bundle &bundle, std::string_view fault) {
  auto request = requestKernels(bundle.schedules);
  if (!request)
    return tl::unexpected(request.error());
  size_t injected = 0;
  auto edit = [&](llvm::Module &module) {
    for (llvm::Function &function : module)
      for (llvm::Instruction &instruction :
           llvm::make_early_inc_range(llvm::instructions(function)))
        injected += inject(fault, instruction);
  };
  auto target = *std::ranges::find(kGpuTargets, true, &GpuTarget::sanitized);
  auto code = compileKernels({&target, 1}, *request, CodeForm::Binary, edit);
  if (!code)
    return tl::unexpected(code.error());
  if (!fault.empty() && injected == 0)
    return tl::unexpected("the kernels have no " + std::string(fault));

  std::erase_if(bundle.codeObjects, [&](const CodeObject &object) {
    return object.target == target.name;
  });
  bundle.codeObjects.push_back(std::move(code->objects.front()));
  return {};
}

} // namespace
} // namespace ccc

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: instrument-bundle INPUT OUTPUT "
                 "[release|acquire|barrier]\n";
    return 2;
  }
  auto written = ccc::readBundle(argv[1]).and_then([&](ccc::Bundle &&bundle) {
    return ccc::instrument(bundle, argc == 4 ? argv[3] : "").and_then([&] {
      return ccc::writeFileAtomically(argv[2], ccc::encodeBundle(bundle));
    });
  });
  if (!written)
    std::cerr << "instrument-bundle: " << written.error() << '\n';
  return written ? 0 : 1;
}
