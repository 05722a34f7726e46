// Reads NCCL's variables where NCCL does: in the environment, and then in its
// files. What they mean is in Defaults.h.

#ifndef CCC_INTEGRATIONS_NCCL_VARIABLES_H
#define CCC_INTEGRATIONS_NCCL_VARIABLES_H

#include <optional>
#include <string>

namespace ccc::nccl {

/// Empty if it is not set.
std::string readVariable(const char *name);
/// Nothing unless all of `text` is a number, written as in C.
std::optional<long> toNumber(const std::string &text);
std::string toLowerCase(std::string text);

/// The values of NCCL_DEBUG.
enum class Verbosity { None, Version, Warn, Info, Trace };
Verbosity readVerbosity();

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_VARIABLES_H
