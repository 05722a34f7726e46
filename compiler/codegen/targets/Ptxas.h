// Runs NVIDIA's assembler, which is optional. Any thread may call.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_PTXAS_H
#define CCC_COMPILER_CODEGEN_TARGETS_PTXAS_H

#include <tl/expected.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace ccc {

struct Assembled {
  /// Absent if there is no ptxas, or only one that is older than the chip.
  std::optional<std::string> cubin;
  /// Says why there is no cubin, or what ptxas warned of. May be empty.
  std::string warning;
};

/// Looks for ptxas on PATH, then in CUDA_HOME or, if that is not set, in
/// /usr/local/cuda. `chip` is such as "sm_90".
tl::expected<Assembled, std::string> assemblePtx(std::string_view ptx,
                                                 std::string_view chip);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_PTXAS_H
