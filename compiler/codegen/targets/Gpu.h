// Compiles kernels for GPUs and for the emulator. The result depends only on
// the arguments and on the versions of LLVM and ptxas.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_GPU_H
#define CCC_COMPILER_CODEGEN_TARGETS_GPU_H

#include "compiler/codegen/kernels/Kernels.h"
#include "compiler/codegen/targets/CodeForm.h"
#include "format/Bundle.h"

#include <array>
#include <functional>
#include <span>

namespace ccc {

struct GpuTarget {
  /// For a chip, also LLVM's name for it.
  std::string_view name;
  Vendor vendor = Vendor::Emulator;
  /// LLVM's.
  std::string_view features;
  /// Instrumented for ThreadSanitizer, so only such a process can load it.
  bool sanitized = false;
};

// Each PTX version is the lowest that will do, so that old drivers load it: the
// first that knows the chip, or 7.7, the first that can take the address of a
// kernel's parameter. AMD's xnack and sramecc are left unsaid, which means any.
inline constexpr std::array<GpuTarget, 8> kGpuTargets = {{
    {"sm_80", Vendor::Nvidia, "+ptx77"},
    {"sm_90", Vendor::Nvidia, "+ptx78"},
    {"sm_100", Vendor::Nvidia, "+ptx86"},
    {"gfx908", Vendor::Amd, "+wavefrontsize64"},
    {"gfx90a", Vendor::Amd, "+wavefrontsize64"},
    {"gfx942", Vendor::Amd, "+wavefrontsize64"},
    {"emulator", Vendor::Emulator},
    {"emulator-tsan", Vendor::Emulator, "", /*sanitized=*/true},
}};

struct GpuCode {
  /// In the order of the targets. As a binary, an NVIDIA chip has its PTX and
  /// then, if ptxas can make one, its cubin.
  std::vector<CodeObject> objects;
  std::vector<std::string> warnings;
};

/// Lets a test break the kernels, before they are optimised.
using KernelEdit = std::function<void(llvm::Module &)>;

/// Compiles several targets at once, at most one for each core.
tl::expected<GpuCode, std::string>
compileKernels(std::span<const GpuTarget> targets, const KernelRequest &request,
               CodeForm form, const KernelEdit &edit = {});

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_GPU_H
