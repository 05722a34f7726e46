// Generates a bundle's GPU kernels, whose contract is in format/kernel/. Any
// thread may call, with a context of its own.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_KERNELS_H
#define CCC_COMPILER_CODEGEN_KERNELS_KERNELS_H

#include "compiler/dialect/Formula.h"
#include "format/Rows.h"

#include <tl/expected.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace ccc {

enum class Vendor : uint8_t { Nvidia, Amd, Emulator };

/// One rank's part of a straight-line kernel.
struct StraightRank {
  /// All its links are `ll`, and it has one slice and no guard.
  Plan plan;
  /// Every row, in an order that its steps, waits and `after` allow. All that
  /// the rows of a round receive is sent by rows of earlier rounds.
  std::vector<std::vector<uint32_t>> rounds;
};

struct StraightSchedule {
  std::string symbol;
  bool reduces = false;
  std::vector<StraightRank> ranks;
};

struct KernelRequest {
  /// Whether any of the bundle's schedules reduces.
  bool reduces = true;
  std::vector<StraightSchedule> straight;
  /// Only if it reduces.
  std::vector<Formula> formulas;
};

/// The general kernel and the straight-line ones, not yet optimised, for any of
/// the vendor's chips. The module has no triple and no data layout.
tl::expected<std::unique_ptr<llvm::Module>, std::string>
buildKernels(Vendor vendor, const KernelRequest &request,
             llvm::LLVMContext &context);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_KERNELS_KERNELS_H
